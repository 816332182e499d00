"""ORC folders, rewritten by Spark and judged by PyArrow."""

from datetime import date
from decimal import Decimal

import desilt
import pyarrow as pa
import pytest
from pyarrow import orc
from support.rows import bag


def part(n, nanoseconds=0):
    moment = pa.array([1_700_000_000_123_456_000 + nanoseconds], pa.timestamp("ns"))
    return pa.table(
        {
            "id": [n],
            "a name": pa.array([None if n % 2 else "é"], pa.string()),
            "price": pa.array([Decimal("123456789012345679.25")], pa.decimal128(20, 2)),
            "day": [date(2026, 1, 1 + n)],
            "tags": pa.array([[("k", [n, None])]], pa.map_(pa.string(), pa.list_(pa.int32()))),
            "event": pa.StructArray.from_arrays([moment], ["at"]),
        }
    )


def write(folder, parts, **options):
    folder.mkdir(parents=True)
    for n, rows in enumerate(parts):
        orc.write_table(rows, folder / f"{n}.orc", **options)


def rows(folder):
    return bag(
        (path.parent.name, {name: value for name, value in row.items() if value is not None})
        for path in folder.rglob("*.orc")
        if "_desilt" not in path.parts
        for row in orc.read_table(path).to_pylist()
    )


def test_in_place_with_odd_names_and_a_new_column(session, tmp_path):
    folder = tmp_path / "t [1]"
    write(folder / "p=a%3Ab {c}", map(part, range(3)), compression="zlib")
    write(folder / "p=2", [part(3), part(4).append_column("new", [[1.5]])])
    expected = rows(folder)
    with pytest.raises(desilt.RefusedError, match="--in-place"):
        desilt.spark.compact(session, folder)
    done = desilt.spark.compact(session, folder, in_place=True)
    assert (done.files_removed, done.files_added, done.rows) == (5, 2, 5)
    assert rows(folder) == expected and len(list(folder.rglob("*.orc"))) == 2
    assert orc.ORCFile(next(folder.glob("p=a*/*.orc"))).compression == "ZLIB"
    assert desilt.spark.compact(session, folder, in_place=True).commits == 0


def test_a_copy_of_a_table_that_spark_knows_by_name(session, tmp_path):
    source, out = tmp_path / "my table", tmp_path / "out"
    session.range(0, 9, 1, 3).write.option("path", str(source)).saveAsTable("orc_sales", "orc")
    try:
        desilt.spark.compact(session, "orc_sales", out=out, codec="gzip")
        [copy] = out.glob("*.orc")
        assert sorted(orc.read_table(copy)["id"].to_pylist()) == list(range(9))
        assert orc.ORCFile(copy).compression == "ZLIB" and session.table("orc_sales").count() == 9
        assert desilt.spark.compact(session, "default.orc_sales", in_place=True).files_added == 1
        assert sorted(row.id for row in session.table("orc_sales").collect()) == list(range(9))
    finally:
        session.sql("drop table orc_sales")


def test_what_spark_would_change_stays_as_it_is(session, tmp_path):
    folder, ids = tmp_path / "t", pa.table({"id": [1]})
    write(folder / "p=good", [ids, ids])
    write(folder / "p=empty", [ids[:0], ids[:0]])
    write(folder / "p=nanos", [part(0), part(1, nanoseconds=789)])
    write(folder / "p=renamed", [ids, ids.rename_columns(["key"])])
    write(folder / "p=retyped", [ids, pa.table({"id": ["x"]})])
    write(folder / "p=torn", [ids, ids, ids])
    torn = folder / "p=torn" / "1.orc"
    torn.write_bytes(torn.read_bytes()[:-20])
    before = set(folder.rglob("*.orc"))
    session.conf.set("spark.sql.files.ignoreCorruptFiles", "true")
    with pytest.raises(desilt.PartialError) as raised:
        desilt.spark.compact(session, folder, in_place=True)
    message = str(raised.value)
    assert "nanoseconds" in message and "lacks the column id" in message and "1.orc" in message
    assert {path.parent.name for path in before - set(folder.rglob("*.orc"))} == {"p=good"}
    assert len(raised.value.result.tasks_missing) == 4
    with pytest.raises(desilt.DesiltError, match="(?i)order"):
        desilt.spark.compact(session, folder, in_place=True, sort="auto")
