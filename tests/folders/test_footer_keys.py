"""What happens to each kind of footer key, and to the physical forms that some readers need."""

import json
import struct
from decimal import Decimal

import duckdb
import fastparquet
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.folders import data_files
from support.rows import bag

SORTED = pytest.mark.parametrize("order", [[], ["--sort", "id DESC"]], ids=["plain", "sorted"])


@pytest.fixture
def root(tmp_path):
    (tmp_path / "in").mkdir()
    return tmp_path / "in"


@pytest.fixture
def compact(desilt, root):
    """Compacts into a copy, and returns its files. The result's notes are left in `notes`."""

    def run(*flags):
        result = desilt("compact", root, "--out", root.parent / "out", *flags)
        run.notes = " ".join(result.get("notes") or [])
        return data_files(root.parent / "out")

    return run


def write_with_keys(path, table, keys, **options):
    with pq.ParquetWriter(path, table.schema, store_schema=False, **options) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata(keys)


def keys_of(path):
    return {
        key.decode(): value.decode()
        for key, value in (pq.read_metadata(path).metadata or {}).items()
    }


def test_an_unknown_key_must_be_equal_and_is_kept(root, compact):
    for n, keys in enumerate([{"unit": "EUR"}, {"unit": "USD"}, {}] * 2):
        write_with_keys(root / f"{n}.parquet", pa.table({"id": [n]}), keys)

    found = {keys_of(path).get("unit"): pq.read_table(path)["id"].to_pylist() for path in compact()}

    assert found == {"EUR": [0, 3], "USD": [1, 4], None: [2, 5]}
    assert 'the key "unit"' in compact.notes


def test_keys_about_one_write_keep_no_files_apart(root, compact):
    for n in range(3):
        keys = {"writer.model.name": f"3.1.{n}", "com.databricks.spark.jobGroupId": str(n)}
        write_with_keys(root / f"{n}.parquet", pa.table({"id": [n]}), keys)

    [output] = compact()

    assert keys_of(output) == {}


def test_files_of_different_writers_merge_where_no_hint_matters(root, compact):
    duckdb.execute(
        f"copy (select 0::bigint id, 'a' as name, [1.5::double] l) to '{root}/0.parquet'"
    )
    pd.DataFrame({"id": [1], "name": ["b"], "l": [[2.5]]}).to_parquet(root / "1.parquet")
    zoned = pl.Series([0], dtype=pl.Datetime("us", "Asia/Tokyo"))
    pl.DataFrame({"id": [2], "name": ["c"], "at": zoned}).write_parquet(root / "2.parquet")

    [output] = compact()

    assert pl.read_parquet(output)["name", "l"].rows() == [("a", [1.5]), ("b", [2.5]), ("c", None)]
    assert pl.read_parquet(output)["at"].dtype == zoned.dtype
    assert pq.read_schema(output).field("at").type == pa.timestamp("us", "Asia/Tokyo")


def test_signed_and_unsigned_128_bit_integers_stay_apart(root, compact):
    for n, kind in enumerate([pl.Int128, pl.UInt128] * 2):
        pl.DataFrame({"id": pl.Series([n], dtype=kind)}).write_parquet(root / f"{n}.parquet")

    columns = [pl.read_parquet(path)["id"] for path in compact()]

    assert {c.dtype: c.to_list() for c in columns} == {pl.Int128: [0, 2], pl.UInt128: [1, 3]}


def test_files_with_no_column_in_common_stay_apart(root, compact):
    for n, name in enumerate("abab"):
        pq.write_table(pa.table({name: [n]}), root / f"{n}.parquet")

    assert sorted(pq.read_schema(path).names for path in compact()) == [["a"], ["b"]]


@pytest.mark.parametrize("order", [["--sort", "n"], ["--zorder", "n, id"]], ids=["sort", "zorder"])
def test_an_order_may_name_a_column_that_older_files_lack(root, compact, order):
    for n in range(2):
        pq.write_table(pa.table({"id": [n]}, metadata={"era": "old"}), root / f"a{n}.parquet")
    for n, columns in enumerate([{"id": [2]}, {"id": [3, 4], "n": [9, 8]}]):
        pq.write_table(pa.table(columns), root / f"b{n}.parquet")

    found = sorted(pq.read_table(path)["id"].to_pylist() for path in compact(*order))

    assert list(map(sorted, found)) == [[0, 1], [2, 3, 4]]
    assert order[0] != "--sort" or found[1] == [2, 4, 3]


def test_files_without_rows_leave_their_schema(root, compact):
    empty = pa.table({"id": pa.array([], pa.duration("s"))})
    for n in range(3):
        pq.write_table(empty, root / f"{n}.parquet")

    [output] = compact()

    assert pq.read_table(output).equals(empty)
    assert duckdb.sql(f"from '{output}'").columns == ["id"]


def cities(first, count):
    names = [f"city {n}" for n in range(first, first + count)]
    return pd.DataFrame({"id": range(first, first + count), "city": pd.Categorical(names, names)})


def read_with_both_engines(path):
    with open(path, "rb") as file:
        return [pd.read_parquet(path), fastparquet.ParquetFile(file).to_pandas()]


@SORTED
def test_categorical_codes_widen_to_fit(root, compact, order):
    for n in range(3):
        cities(100 * n, 100).to_parquet(root / f"{n}.parquet")
    before = pd.read_parquet(root)

    [output] = compact(*order)

    assert pq.read_schema(output).field("city").type.index_type == pa.int16()
    for frame in read_with_both_engines(output):
        assert list(frame["city"].cat.categories) == list(before["city"].cat.categories)
        assert list(frame.sort_values("id")["city"]) == list(before["city"])
    assert pl.read_parquet(output).sort("id")["city"].to_list() == list(before["city"])


def write_days(root):
    """The first file, whose schema PyArrow takes, is alone and has few categories."""
    for day, files, count in [(1, 1, 2), (2, 4, 60), (3, 4, 100)]:
        (root / f"day={day}").mkdir()
        for n in range(files):
            frame = cities(1000 * day + 100 * n, count)
            frame["size"] = pd.Categorical(["S"] * count)
            frame.to_parquet(root / f"day={day}" / f"{n}.parquet")


def read_by_each(folder):
    return [
        bag(pq.read_table(folder).to_pylist()),
        bag(pd.read_parquet(folder).to_dict("records")),
        bag(pl.read_parquet(folder).to_dicts()),
        duckdb.sql(f"from '{folder}/*/*.parquet' order by id").fetchall(),
    ]


def code_types(folder, column):
    return [pq.read_schema(path).field(column).type.index_type for path in data_files(folder)]


@SORTED
@pytest.mark.parametrize("in_place", [False, True], ids=["copy", "in-place"])
def test_codes_widen_in_every_partition(desilt, root, order, in_place):
    write_days(root)
    before = read_by_each(root)
    out = root if in_place else root.parent / "out"

    result = desilt("compact", root, *(["--in-place"] if in_place else ["--out", out]), *order)

    assert code_types(out, "city") == [pa.int32()] * 3
    assert code_types(out, "size") == [pa.int8()] * 3
    assert "wider codes" not in str(result.get("notes"))
    assert read_by_each(out) == before
    for path in data_files(out):
        with open(path, "rb") as file:
            frame = fastparquet.ParquetFile(file).to_pandas()
        assert list(frame["city"]) == [f"city {n}" for n in frame["id"]]
    assert desilt("compact", out, "--in-place", *order)["files_removed"] == 0
    if in_place:
        desilt("undo", root)
        assert code_types(root, "city") == [pa.int8()] * 9


def test_codes_do_not_widen_in_some_partitions_only(root, compact):
    write_days(root)

    outputs = compact("--where", "day = 2")

    assert len(outputs) == 7 and "wider codes" in compact.notes
    assert read_by_each(root.parent / "out") == read_by_each(root)


def test_codes_do_not_widen_beside_a_file_that_cannot_be_rewritten(desilt, root):
    write_days(root)
    first = root / "day=1" / "0.parquet"
    first.symlink_to(first.rename(root.parent / "elsewhere.parquet"))
    before = read_by_each(root)

    desilt("compact", root, "--in-place")

    assert set(code_types(root, "city")) == {pa.int8()}
    assert read_by_each(root) == before


def test_a_widening_that_stopped_halfway_stays_readable_and_is_finished(desilt, root):
    write_days(root)
    before = read_by_each(root)
    # Damage in the first page, of the column id, fails the first partition's task only.
    first = root / "day=1" / "0.parquet"
    sound = first.read_bytes()
    first.write_bytes(sound[:4] + b"\xff" * 12 + sound[16:])
    desilt.run("compact", root, "--in-place", code=5)
    first.write_bytes(sound)

    assert code_types(root, "city") == [pa.int8()] + [pa.int32()] * 6
    assert read_by_each(root) == before
    desilt("compact", root, "--in-place", "--where", "day = 3")
    assert read_by_each(root) == before
    desilt("compact", root, "--in-place")

    assert code_types(root, "city") == [pa.int32()] * 3
    assert read_by_each(root) == before


def test_codes_do_not_widen_beside_a_file_that_stays_apart(root, compact):
    for n in range(3):
        frame = cities(100 * n, 100)
        frame.attrs = {"draft": n == 0}
        frame.to_parquet(root / f"{n}.parquet")

    outputs = compact()

    assert {pq.read_schema(path).field("city").type.index_type for path in outputs} == {pa.int8()}
    assert pq.read_table(root.parent / "out").num_rows == 300


def test_categories_too_long_for_each_row_group_keep_their_values(root, compact):
    for n in range(3):
        frame = cities(3000 * n, 3000)
        frame["city"] = frame["city"].cat.rename_categories(lambda name: name + "." * 200)
        frame.to_parquet(root / f"{n}.parquet")
    before = pd.read_parquet(root)

    [output] = compact()

    for frame in read_with_both_engines(output):
        assert list(frame["city"]) == list(before["city"])


@SORTED
def test_ordered_categories_keep_their_order_in_every_file(root, compact, order):
    orders = [["low", "mid", "high"], ["high", "mid", "low"], ["low", "mid", "high", "top"]]
    for n, categories in enumerate(orders * 2):
        grades = pd.Categorical(["high", "low"] * 3000, categories, ordered=True)
        noise = pd.util.hash_array(pd.RangeIndex(6000 * n, 6000 * n + 6000).to_numpy())
        pd.DataFrame({"id": noise, "grade": grades}).to_parquet(root / f"{n}.parquet")

    rows = {}
    for path in compact("--full", "--target-size", "128KB", *order):
        for frame in read_with_both_engines(path):
            assert frame["grade"].cat.ordered
            key = tuple(frame["grade"].cat.categories)
            rows[key] = rows.get(key, 0) + (frame["grade"] == "high").sum()

    assert rows[tuple(orders[1])] == 2 * 6000 and sum(rows.values()) == 2 * 18000
    assert set(rows) <= set(map(tuple, orders))


def numbered(first):
    index = pd.RangeIndex(first, first + 3, name="order_id")
    return pd.DataFrame({"id": range(first, first + 3)}, index)


@SORTED
def test_a_named_range_index_stays_with_its_rows(root, compact, order):
    for n, first in enumerate([100, 103, 106, 500, 500]):
        numbered(first).to_parquet(root / f"{n}.parquet")

    frames = [pd.read_parquet(path) for path in compact(*order)]

    assert sorted(map(len, frames)) == ([3] * 5 if order else [3, 3, 9])
    for frame in frames:
        assert frame.index.name == "order_id" and list(frame.index) == list(frame["id"])


def test_unnamed_range_indexes_merge(root, compact):
    for n, rows in enumerate([range(3), range(5), range(40, 42)]):
        pd.DataFrame({"id": rows}, pd.RangeIndex(rows)).to_parquet(root / f"{n}.parquet")

    [output] = compact()

    pd.testing.assert_frame_equal(pd.read_parquet(output), pd.read_parquet(root))


def test_pandas_columns_that_gain_nulls_stay_readable(root, compact):
    pd.DataFrame({"id": [0], "count": [7], "ok": [True], "late": [None]}).to_parquet(
        root / "0.parquet"
    )
    pd.DataFrame({"id": [1], "late": pd.array([2**60 + 1], "Int64")}).to_parquet(root / "1.parquet")

    [output] = compact()

    for frame in read_with_both_engines(output):
        assert [frame[name].dropna().tolist() for name in ["count", "ok", "late"]] == [
            [7],
            [True],
            [2**60 + 1],
        ]


def test_geoparquet_boxes_and_types_are_united(root, compact):
    files = [(0, "Point", None), (10, "Point Z", None), (20, "Point", {"id": "other"})]
    for n, kind, crs in files:
        column = {"encoding": "WKB", "geometry_types": [kind], "bbox": [n, -n, n, -n], "crs": crs}
        geo = {"version": "1.1.0", "primary_column": "g", "columns": {"g": column}}
        table = pa.table(
            {"g": [struct.pack("<BIdd", 1, 1, n, -n)]}, metadata={"geo": json.dumps(geo)}
        )
        pq.write_table(table, root / f"{n:02}.parquet")

    apart, merged = sorted(compact(), key=lambda path: pq.read_metadata(path).num_rows)

    for text in [keys_of(merged)["geo"], pq.read_schema(merged).metadata[b"geo"]]:
        column = json.loads(text)["columns"]["g"]
        assert (column["bbox"], column["geometry_types"]) == ([0, -10, 10, 0], ["Point", "Point Z"])
    assert "other" in keys_of(apart)["geo"]


def test_int96_of_each_hive_zone_stays_in_that_zone(root, compact):
    zones = ["America/Los_Angeles", "UTC"]
    for n, zone in enumerate(zones * 2):
        table = pa.table({"id": [n], "at": pa.array([10**18], pa.timestamp("ns"))})
        keys = {"writer.time.zone": zone}
        write_with_keys(root / f"{n}.parquet", table, keys, use_deprecated_int96_timestamps=True)

    outputs = compact()

    found = {keys_of(p)["writer.time.zone"]: pq.read_table(p)["id"].to_pylist() for p in outputs}
    assert found == {zones[0]: [0, 2], zones[1]: [1, 3]}
    assert all(pq.read_metadata(path).created_by.startswith("desilt ") for path in outputs)


def test_times_with_only_the_older_annotation_gain_no_zone(root, compact):
    for n in range(4):
        wait = pd.to_timedelta([n], "s").as_unit("us")
        if n % 2:
            fastparquet.write(str(root / f"{n}.parquet"), pd.DataFrame({"wait": wait}))
            fastparquet.update_file_custom_metadata(str(root / f"{n}.parquet"), {"pandas": None})
        else:
            duckdb.execute(f"copy (select timetz '00:00:0{n}+00' wait) to '{root}/{n}.parquet'")

    types = [str(duckdb.sql(f"from '{path}'").types[0]) for path in compact()]

    assert sorted(types) == ["TIME", "TIME WITH TIME ZONE"]


def test_a_column_with_a_spark_default_is_not_filled_with_null(root, compact):
    def field(name, kind, **metadata):
        return {"name": name, "type": kind, "nullable": True, "metadata": metadata}

    for n in range(4):
        columns = {"id": [n]}
        fields = [field("id", "long")]
        if n >= 2:
            columns["country"] = ["DE"]
            fields.append(field("country", "string", EXISTS_DEFAULT="'US'"))
        hint = json.dumps({"type": "struct", "fields": fields})
        keys = {"org.apache.spark.sql.parquet.row.metadata": hint}
        write_with_keys(root / f"{n}.parquet", pa.table(columns), keys)

    assert sorted(pq.read_schema(path).names for path in compact()) == [["id"], ["id", "country"]]


@SORTED
@pytest.mark.parametrize("precision", [2, 3, 9, 10, 18])
def test_decimals_stored_as_bytes_stay_bytes(root, compact, order, precision):
    most = 10**precision - 1
    unique = [Decimal(n * (most // 99)).scaleb(-1) for n in range(-99, 99)]
    repeated = [Decimal(most).scaleb(-1), None, Decimal(-most).scaleb(-1)] * 66
    kind = pa.decimal128(precision, 1)
    for n, as_integer in enumerate([True, False]):
        part = slice(99 * n, 99 * n + 99)
        table = pa.table({"id": pa.array(unique[part], kind), "r": pa.array(repeated[part], kind)})
        filters = {"id": {"ndv": 100}}
        options = {"store_decimal_as_integer": as_integer, "bloom_filter_options": filters}
        pq.write_table(table, root / f"{n}.parquet", **options)

    [output] = compact(*order)

    assert pq.read_table(output).sort_by("id").to_pydict() == {"id": unique, "r": repeated}
    chunk = pq.read_metadata(output).row_group(0).column(0)
    assert chunk.physical_type == "FIXED_LEN_BYTE_ARRAY"
    assert pq.ParquetFile(output).schema.column(0).length == (
        pq.ParquetFile(root / "1.parquet").schema.column(0).length
    )
    assert (chunk.statistics.min, chunk.statistics.max) == (unique[0], unique[-1])
