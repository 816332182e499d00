"""PyArrow writes, and it and DuckDB judge."""

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.delta_log import contents
from support.rows import bag

ROWS = pa.table(
    {
        "id": range(48),
        "day": [f"2026-01-0{1 + n % 2}" for n in range(48)],
        "store": [["007", "a/b", None][n % 3] for n in range(48)],
        "till": pa.array([n // 24 for n in range(48)], pa.int32()),
        "kind": ["xy"[n // 6 % 2] for n in range(48)],
        "wait": pa.array(range(48), pa.duration("s")),
    }
)


@pytest.fixture
def folder(tmp_path):
    pq.write_to_dataset(ROWS, tmp_path / "t", partition_cols=["day", "store", "till"])
    return tmp_path / "t"


def duckdb_rows(folder):
    columns = ", ".join(f"{name}::varchar" for name in ROWS.column_names)
    query = f"select {columns} from read_parquet('{folder}/**/*.parquet')"
    return bag(duckdb.sql(query).fetchall())


@pytest.mark.parametrize(
    ("flag", "folders"),
    [
        ("day", {"day=2026-01-01", "day=2026-01-02"}),
        ("kind", {"kind=x", "kind=y"}),
        ("none", {"."}),
    ],
)
def test_the_copy_has_other_folders_and_the_same_rows(desilt, folder, tmp_path, flag, folders):
    out, stored = tmp_path / "out", contents(folder)
    result = desilt("compact", folder, "--partition-by", flag, "--out", out)
    assert (result["files_removed"], result["files_added"]) == (12, len(folders))
    files = list(out.rglob("*.parquet"))
    assert {str(file.parent.relative_to(out)) for file in files} == folders
    assert duckdb_rows(out) == duckdb_rows(folder)
    schema = pq.read_schema(files[0])
    assert flag not in schema.names
    assert schema.field("wait").type == pa.duration("s")
    assert schema.field("till").type == pa.int32() and not schema.field("till").metadata
    assert contents(folder) == stored


@pytest.mark.parametrize(
    ("flag", "message"),
    [("id", "more files"), ("month(day)", "transform"), ("shop", "no top-level column")],
)
def test_a_bad_partitioning_writes_no_copy(desilt, folder, tmp_path, flag, message):
    done = desilt.run("compact", folder, "--partition-by", flag, "--out", tmp_path / "out", code=2)
    assert message in done.stderr and not list((tmp_path / "out").rglob("*.parquet*"))


def test_partitions_do_not_change_in_place(desilt, folder):
    done = desilt.run("compact", folder, "--partition-by", "day", "--in-place", code=3)
    assert "--out" in done.stderr


@pytest.mark.parametrize("column", ["day", "till", "open", "price", "at"])
def test_files_may_repeat_their_folders_value(desilt, tmp_path, column):
    rows = duckdb.sql(
        "select n as id, date '2026-01-01' + k as day, k as till, k = 1 as open, k / 10 as price,"
        " timestamp '2026-01-01 10:00:00' + to_hours(k) as at"
        " from (select range as n, nullif(range % 3, 2)::int as k from range(6))"
    ).pl()
    rows.write_parquet(tmp_path / "t", partition_by=column)
    desilt("compact", tmp_path / "t", "--partition-by", "none", "--out", tmp_path / "out")
    assert pq.read_table(tmp_path / "out").sort_by("id").to_pylist() == rows.to_dicts()


@pytest.mark.parametrize("own", [[1, 101], [1, None]])
def test_a_file_that_contradicts_its_folder_stops_the_copy(desilt, tmp_path, own):
    (tmp_path / "t" / "till=1").mkdir(parents=True)
    pq.write_table(pa.table({"id": [1, 2], "till": own}), tmp_path / "t" / "till=1" / "a.parquet")
    out = tmp_path / "out"
    done = desilt.run("compact", tmp_path / "t", "--partition-by", "none", "--out", out, code=3)
    assert "other values than its folder" in done.stderr and not list(out.rglob("*.parquet*"))


def as_readers_see(folder, column):
    """DuckDB's and PyArrow's values as text, in the order of the ids."""
    by_duckdb = [row[1] for row in sorted(duckdb.sql(f"from '{folder}/**/*.parquet'").fetchall())]
    by_arrow = sorted(pq.read_table(folder).to_pylist(), key=lambda row: row["id"])
    seen = [by_duckdb, [row[column] for row in by_arrow]]
    return [[None if value is None else str(value) for value in values] for values in seen]


def write_folders(root, column, values):
    for n, value in enumerate(values):
        (root / f"{column}={value}").mkdir(parents=True)
        pq.write_table(pa.table({"id": [n]}), root / f"{column}={value}" / "a.parquet")


@pytest.mark.parametrize(
    ("column", "values", "named"),
    [
        ("c", ["007", "7"], '"007"'),
        ("c", ["0x10", "7"], '"0x10"'),
        ("c", ["NULL", "7"], '"NULL"'),
        ("c", ["null", "2024-01-31"], '"null"'),
        ("c", ["2024-1-1", "2024-01-31"], '"2024-1-1"'),
        ("_c", ["a", "b"], "_c"),
        ("c", ["007", "7", "a"], None),
        ("c", ["NULL", "a"], None),
        ("c", ["-7", "0", "10"], None),
    ],
)
def test_a_copy_is_refused_if_readers_would_misread_it(desilt, tmp_path, column, values, named):
    write_folders(tmp_path / "by_hand", column, values)
    assert (as_readers_see(tmp_path / "by_hand", column) == [values, values]) == (not named)
    source, out = tmp_path / "t", tmp_path / "out"
    source.mkdir()
    for n, value in enumerate(values):
        pq.write_table(pa.table({"id": [n], column: [value]}), source / f"{n}.parquet")
    command = ["compact", source, "--partition-by", column, "--out", out]
    if named:
        for flags in (["--dry-run"], []):
            done = desilt.run(*command, *flags, code=2 if column == "_c" else 3)
            assert named in done.stderr and not list(out.rglob("*.parquet*"))
    else:
        desilt(*command)
        assert as_readers_see(out, column) == [values, values]


def test_a_folder_that_only_some_readers_take_for_null_stays_a_folder(desilt, tmp_path):
    source, out = tmp_path / "t", tmp_path / "out"
    write_folders(source, "k", ["1", "NULL"])
    assert as_readers_see(source, "k") == [["1", None], ["1", "NULL"]]
    done = desilt.run("compact", source, "--partition-by", "none", "--out", out, code=3)
    assert "k=NULL" in done.stderr and not list(out.rglob("*.parquet*"))
    desilt("compact", source, "--partition-by", "k", "--out", out)
    assert as_readers_see(out, "k") == as_readers_see(source, "k")
