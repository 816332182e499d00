"""Which files an ordered compaction rewrites."""

import itertools

import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake
from support.rows import delta_rs_rows
from support.tables import delta_of, live_files, noise, version


def test_full_size_files_that_overlap_are_sorted(desilt, tmp_path):
    table = delta_of(tmp_path / "t", [noise(n * 4000, 4000) for n in range(4)])
    before = delta_rs_rows(table)
    target = ["--target-size", "200KB"]
    assert desilt("compact", table, *target)["files_removed"] == 0
    assert desilt("compact", table, *target, "--sort", "id")["files_removed"] == 0
    assert desilt("compact", table, *target, "--sort", "X desc")["files_removed"] == 4
    keys = sorted(
        (pq.read_table(path)["x"].to_pylist() for path in live_files(table)), reverse=True
    )
    assert len(keys) > 1
    assert all(a >= b for a, b in itertools.pairwise(itertools.chain(*keys)))
    assert delta_rs_rows(table) == before


@pytest.mark.parametrize("target", ["100KB", "256MB"])
@pytest.mark.parametrize("order", [["--sort", "x"], ["--zorder", "x,y"], ["--sort", "auto"]])
def test_new_data_does_not_rewrite_the_old(desilt, tmp_path, order, target):
    table = delta_of(tmp_path / "t", [noise(n * 1000, 1000) for n in range(10)])
    command = ["compact", table, "--target-size", target, *order]
    assert desilt(*command)["rows"] == 10_000
    settled = version(table)
    old = set(live_files(table))
    assert desilt(*command)["files_removed"] == 0 and version(table) == settled

    for first in (10_000, 10_050):
        write_deltalake(table, noise(first, 50), mode="append")
    before = delta_rs_rows(table)
    assert desilt(*command)["rows"] == 100 and old < set(live_files(table))
    assert desilt(*command)["files_removed"] == 0
    assert delta_rs_rows(table) == before


def test_enough_overlapping_data_is_merged_in(desilt, tmp_path):
    table = delta_of(tmp_path / "t", [noise(0, 8000)])
    command = ["compact", table, "--target-size", "100KB", "--zorder", "x,y"]
    desilt(*command)
    write_deltalake(table, noise(8000, 4000), mode="append")
    assert desilt(*command)["rows"] == 12_000
    assert desilt("compact", table, "--zorder", "y,id")["rows"] == 12_000
