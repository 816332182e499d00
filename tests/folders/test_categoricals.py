"""Categorical columns keep their categories, in codes that every reader of the folder takes."""

import fastparquet
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.folders import data_files
from support.frames import SORTED, cities, read_by_each, read_with_both_engines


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
