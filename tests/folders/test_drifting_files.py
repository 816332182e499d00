"""Files whose differences lie beside their types: in annotations, ids, dictionaries and order."""

import datetime as dt

import duckdb
import fastparquet
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.folders import data_files

ORDERS = pytest.mark.parametrize("order", [[], ["--sort", "id"]], ids=["plain", "sorted"])


def columns_of(root):
    return sorted(pq.read_schema(path).names for path in data_files(root))


def write_with_fastparquet(frame, path):
    fastparquet.write(str(path), frame)


def read_with_fastparquet(path):
    with open(path, "rb") as file:
        return fastparquet.ParquetFile(file).to_pandas()


@ORDERS
@pytest.mark.parametrize("empty", [(0, 1), (1, 3)], ids=["first", "later"])
def test_the_files_of_empty_dataframes_merge_away(desilt, tmp_path, order, empty):
    for n in range(5):
        pd.DataFrame({} if n in empty else {"id": [n]}).to_parquet(tmp_path / f"{n}.parquet")

    assert desilt("compact", tmp_path, "--in-place", *order)["files_removed"] == 5

    assert list(pd.read_parquet(tmp_path)["id"]) == [n for n in range(5) if n not in empty]


def test_files_without_columns_stay_if_no_others_are_there(desilt, tmp_path):
    for n in range(2):
        pd.DataFrame().to_parquet(tmp_path / f"{n}.parquet")

    result = desilt("compact", tmp_path, "--in-place")

    assert result["files_removed"] == 0 and "it has no columns" in result["notes"][0]


def test_files_merge_only_if_all_of_them_share_a_column(desilt, tmp_path):
    root = tmp_path / "in"
    root.mkdir()
    for n, names in enumerate(["a", "ab", "b"]):
        pq.write_table(pa.table({name: [n] for name in names}), root / f"{n}.parquet")

    desilt("compact", root, "--out", tmp_path / "out")

    assert columns_of(tmp_path / "out") == [["a", "b"], ["b"]]


def test_unnamed_row_labels_are_no_column_in_common(desilt, tmp_path):
    for n, name in enumerate("abab"):
        pd.DataFrame({name: [n, n, n]}, index=[5, 1, 2]).to_parquet(tmp_path / f"{n}.parquet")

    desilt("compact", tmp_path, "--in-place")

    assert columns_of(tmp_path) == [[name, "__index_level_0__"] for name in "ab"]


def test_two_columns_with_one_field_id_stay_apart(desilt, tmp_path):
    for n, name in enumerate(["old", "new"] * 2):
        ids = {"id": "1", name: "2"}
        fields = [pa.field(key, pa.int64(), metadata={"PARQUET:field_id": ids[key]}) for key in ids]
        pq.write_table(pa.table([[n], [7]], schema=pa.schema(fields)), tmp_path / f"{n}.parquet")

    result = desilt("compact", tmp_path, "--in-place")

    assert columns_of(tmp_path) == [["id", "new"], ["id", "old"]]
    assert "field id 2" in result["notes"][0]


def test_times_keep_the_annotations_that_they_have(desilt, tmp_path):
    for n in (0, 2):
        pq.write_table(pa.table({"at": [dt.time(n)]}), tmp_path / f"{n}.parquet")
        duckdb.execute(f"copy (select time '{n + 1}:00:00' \"at\") to '{tmp_path}/{n + 1}.parquet'")

    def read():
        return sorted(
            repr(v) for path in data_files(tmp_path) for v in read_with_fastparquet(path)["at"]
        )

    before = read()

    assert desilt("compact", tmp_path, "--in-place")["files_removed"] == 4

    assert read() == before


@ORDERS
@pytest.mark.parametrize("engine", ["pyarrow", "fastparquet"])
def test_a_column_of_nulls_keeps_its_categories(desilt, tmp_path, order, engine):
    grades = pd.Categorical([None, None], ["low", "high"], ordered=True)
    for n in range(2):
        frame = pd.DataFrame({"id": [n, 5], "grade": grades})
        write = pd.DataFrame.to_parquet if engine == "pyarrow" else write_with_fastparquet
        write(frame, tmp_path / f"{n}.parquet")

    desilt("compact", tmp_path, "--in-place", *order)

    [output] = data_files(tmp_path)
    read = pd.read_parquet if engine == "pyarrow" else read_with_fastparquet
    assert read(output)["grade"].dtype == grades.dtype


def test_a_shredded_variant_keeps_the_order_of_its_parts(desilt, tmp_path):
    for n, parts in enumerate(["z integer, a varchar", "a varchar, z integer"]):
        rows = f"select {{'z': {n + 1}, 'a': '{'xy'[n]}'}}::variant v"
        duckdb.execute(
            f"copy ({rows}) to '{tmp_path}/{n}.parquet' (shredding {{v: 'struct({parts})'}})"
        )
    first, second = (pq.read_schema(path) for path in data_files(tmp_path))
    assert first != second
    query = f"select v.a::varchar, v.z::int from '{tmp_path}/*.parquet' order by all"

    desilt("compact", tmp_path, "--in-place")

    [output] = data_files(tmp_path)
    assert pq.read_schema(output) == first
    assert duckdb.sql(query).fetchall() == [("x", 1), ("y", 2)]


def test_a_named_range_counts_only_in_the_files_that_it_fits(desilt, tmp_path):
    frame = pd.DataFrame({"id": [7, 8, 9]}, pd.RangeIndex(7, 10, name="key"))
    whole = pa.Table.from_pandas(frame)
    for n, rows in enumerate([whole.slice(0, 1), whole, whole.slice(0, 2)]):
        pq.write_table(rows, tmp_path / f"{n}.parquet")

    assert desilt("compact", tmp_path, "--in-place")["files_removed"] == 2

    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "1.parquet"), frame)
