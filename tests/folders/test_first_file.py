"""Readers take a folder's columns and codes from its first file, and must read the same after."""

import os
import random

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.folders import data_files
from support.frames import cities, read_by_each
from support.rows import bag

SEEDS = range(int(os.environ.get("DESILT_SEEDS", "2")))


def write(path, first, count, **attrs):
    frame = cities(first, count)
    frame.attrs = attrs
    path.parent.mkdir(parents=True, exist_ok=True)
    frame.to_parquet(path)


@pytest.fixture(params=["auto", "plan", "where", "copy"])
def compact(request, desilt, tmp_path):
    """Compacts in one of the ways that do not widen every file's codes, and returns the folder."""

    def run(root):
        if request.param == "copy":
            desilt("compact", root, "--out", tmp_path / "out", "--where", "day <= 2")
            return tmp_path / "out"
        if request.param == "auto":
            desilt("auto", root, "--once", "--settle-after", "0s", "--in-place", root)
        elif request.param == "where":
            desilt("compact", root, "--in-place", "--where", "day <= 2")
        else:
            plan = tmp_path / "plan"
            report = tmp_path / "report.json"
            desilt("plan", root, plan, "--in-place")
            report.write_text(desilt.run("task", plan, "--json").stdout)
            desilt("commit", plan, report)
        return root

    return run


@pytest.mark.parametrize("seed", SEEDS)
def test_every_reader_reads_the_same(compact, tmp_path, seed):
    rng = random.Random(seed)
    root = tmp_path / "in"
    # PyArrow reads the folder only if the first file's codes are as wide as any.
    counts = [2, 30, 60, 126] + [200, 300] * (seed % 2)
    write(root / "day=1" / "0.parquet", 0, max(counts))
    for day in (1, 2, 3):
        for n in range(1, rng.randint(4, 7)):
            name = f"{rng.choice('1apz')}{n}.parquet"
            write(root / f"day={day}" / name, 10_000 * day + 1000 * n, rng.choice(counts))
    before = read_by_each(root)
    files = data_files(root)

    out = compact(root)

    assert read_by_each(out) == before
    assert len(data_files(out)) < len(files)


def test_a_narrow_file_does_not_become_the_first(compact, tmp_path):
    root = tmp_path / "in"
    for day in (1, 2):
        for n in range(3):
            write(root / f"day={day}" / f"{n}.parquet", 10_000 * day + 1000 * n, 200)
    write(root / "day=1" / "3.parquet", 0, 2, draft=True)
    before = read_by_each(root)

    out = compact(root)

    assert read_by_each(out) == before
    assert len(data_files(out)) == 3


@pytest.mark.parametrize(
    "wide, narrow",
    [
        (["0", "1", "2"], ["3"]),
        (["0-0a", "0-0b", "0-0c"], ["0-0d"]),
        (["sales"], ["sales1", "sales2", "sales3"]),
        (["zürich"], ["zürich1", "zürich2", "zürich3"]),
        (["売" * 72], ["販1", "販2", "販3"]),
        (["a", "b"], ["c", "d"]),
    ],
    ids=["replaced", "low-names", "stays", "high-name", "long-name", "newer-group"],
)
def test_the_columns_of_the_first_file_stay_in_sight(compact, tmp_path, wide, narrow):
    root = tmp_path / "in"
    (root / "day=1").mkdir(parents=True)
    for n, name in enumerate(narrow + wide):
        frame = pd.DataFrame({"id": [n], "price": [1.5]} if name in wide else {"id": [n]})
        frame.attrs = {"priced": name in wide}
        frame.to_parquet(root / "day=1" / f"{name}.parquet")
        os.utime(root / "day=1" / f"{name}.parquet", (n + 1, n + 1))
    before = bag(pq.read_table(root).to_pylist())

    out = compact(root)

    assert len(data_files(out)) == 2
    assert bag(pq.read_table(out).to_pylist()) == before


def test_a_file_behind_a_sorted_one_is_not_taken_for_sorted(desilt, tmp_path):
    rng = random.Random(0)
    root = tmp_path / "in"
    root.mkdir()
    in_place = ["compact", root, "--in-place", "--target-size", "1MB"]
    for count, rows, order in [(4, 50_000, ["--sort", "id"]), (2, 1000, [])]:
        for n in range(count):
            ids = [rng.getrandbits(60) for _ in range(rows)]
            pq.write_table(pa.table({"id": ids}), root / f"x{n}.parquet")
        assert desilt(*in_place, *order)["files_removed"] == count

    desilt(*in_place, "--sort", "id")

    for file in data_files(root):
        ids = pq.read_table(file)["id"].to_pylist()
        assert ids == sorted(ids)
