"""What a swap in place sets aside, who can read it and the outputs, and how it comes back."""

import os
import shutil
import stat
import subprocess
import tempfile
import time
from pathlib import Path

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from support.faults import VACUUM_ALL, faulty_binary
from support.folders import data_files, folder_rows, write_folder

NOBODY = 65534


@pytest.fixture
def root(tmp_path):
    return write_folder(tmp_path / "t")


def contents(root):
    return {file: file.read_bytes() for file in data_files(root)}


def aside(root):
    return list(root.parent.rglob("*.aside"))


def mode(file):
    return stat.S_IMODE(file.stat().st_mode)


def test_no_reader_sees_what_is_set_aside(desilt, spark, root):
    expected = sorted(pq.read_table(root)["id"].to_pylist())
    desilt("compact", root, "--in-place")
    assert len(aside(root)) == 6

    def in_duckdb(source):
        return [n for (n,) in duckdb.execute("from read_parquet(?) select id", [source]).fetchall()]

    def in_spark(source, **options):
        return [row.id for row in spark.read.options(**options).parquet(source).collect()]

    everywhere = f"{root}/**/*.parquet"
    found = {
        "DuckDB, glob": in_duckdb(everywhere),
        "DuckDB, loose glob": in_duckdb(f"{root}/**/*.parquet*"),
        "DuckDB, partitions": in_duckdb(f"{root}/day=*/*"),
        "DuckDB, folder": in_duckdb(str(root)),
        "Polars, folder": pl.read_parquet(root)["id"],
        "Polars, every file": pl.read_parquet(f"{root}/**/*")["id"],
        "Polars, glob": pl.read_parquet(everywhere)["id"],
        "PyArrow": ds.dataset(root).to_table()["id"].to_pylist(),
        "pandas": pd.read_parquet(root)["id"],
        "Spark, folder": in_spark(str(root)),
        "Spark, recursive": in_spark(str(root), recursiveFileLookup=True),
        "Spark, glob": in_spark(everywhere),
        "Spark, subfolders": in_spark(f"{root}/*"),
    }
    assert {name: sorted(ids) for name, ids in found.items()} == dict.fromkeys(found, expected)


def test_polars_scans_a_table_of_which_one_partition_was_swapped(desilt, root):
    desilt("compact", root / "day=2026-01-01", "--in-place")
    assert (len(aside(root)), pl.read_parquet(root).height) == (3, 60)


def test_what_is_set_aside_is_as_private_as_the_folder(desilt, root):
    root.chmod(0o750)
    desilt("compact", root, "--in-place")
    assert mode(root.with_name(".t.desilt")) == 0o750
    assert all(".t.desilt" in file.parts for file in aside(root))


@pytest.mark.parametrize("way", ["vacuum", "undo", "--no-undo", "--out"])
def test_polars_scans_the_folder_once_nothing_is_kept(desilt, root, tmp_path, way):
    if way == "--out":
        desilt("compact", root, "--out", tmp_path / "copy")
        root = tmp_path / "copy"
    elif way == "--no-undo":
        desilt("compact", root, "--in-place", "--no-undo")
    else:
        desilt("compact", root, "--in-place")
        desilt(way, root, *(VACUUM_ALL if way == "vacuum" else []))
    assert pl.read_parquet(root).height == 60


def test_undo_puts_back_the_same_files_and_keeps_later_ones(desilt, root):
    before = contents(root)
    assert desilt("undo", root)["undone"] == []
    desilt("compact", root, "--in-place")
    later = root / "day=2026-01-01" / "later.parquet"
    later.write_bytes(next(iter(before.values())))
    compacted = contents(root)
    preview = desilt("undo", root, "--dry-run")
    assert contents(root) == compacted
    done = desilt("undo", root)
    assert done == preview | {"dry_run": False}
    assert (done["files_restored"], done["files_removed"]) == (6, 2)
    assert contents(root) == before | {later: later.read_bytes()}
    assert desilt("undo", root)["undone"] == []


def test_vacuum_ends_undo_a_week_after_the_swap(desilt, root):
    def age(days):
        for file in root.parent.rglob("*"):
            os.utime(file, (time.time() - days * 86400,) * 2)

    age(30)
    before = folder_rows(root)
    desilt("compact", root, "--in-place")
    assert desilt("vacuum", root)["files_deleted"] == 0
    age(8)
    desilt("vacuum", root)
    assert (aside(root), folder_rows(root)) == ([], before)
    assert "vacuumed" in desilt.run("undo", root, code=3).stderr


def test_a_vacuum_of_the_parent_finds_what_a_deleted_table_left(desilt, root):
    desilt("compact", root, "--in-place")
    shutil.rmtree(root)
    desilt("vacuum", root.parent, *VACUUM_ALL)
    assert [file for file in root.parent.rglob("*") if file.is_file()] == []


def test_a_plan_carries_no_undo_to_its_commit(desilt, root, tmp_path):
    plan = tmp_path / "plan"
    report = tmp_path / "report.json"
    desilt("plan", root, plan, "--in-place", "--no-undo")
    report.write_text(desilt.run("task", plan, "--json").stdout)
    assert desilt("commit", plan, report)["files_removed"] == 6
    assert aside(root) == []
    assert "--no-undo" in desilt.run("undo", root, code=3).stderr
    assert "--in-place" in desilt.run("compact", root, "--no-undo", code=2).stderr


def test_a_folder_without_rows_keeps_its_columns(desilt, tmp_path):
    schema = pa.schema({"id": pa.int64(), "tags": pa.list_(pa.string())})
    pq.write_table(schema.empty_table().select(["id"]), tmp_path / "0.parquet")
    pq.write_table(schema.empty_table(), tmp_path / "1.parquet")
    desilt("compact", tmp_path, "--in-place")
    [merged] = data_files(tmp_path)
    assert pq.read_table(merged).equals(schema.empty_table())
    assert duckdb.read_parquet(str(merged)).shape == (0, 2)
    assert desilt("compact", tmp_path, "--in-place")["files_removed"] == 0


def test_links_and_their_targets_stay_and_the_rest_is_merged(desilt, tmp_path):
    root = write_folder(tmp_path / "t", ["d=1", "d=2"], files=4)
    (root / "d=2" / "link.parquet").symlink_to("../d=1/part-0.parquet")
    (root / "_latest").symlink_to(root / "d=1" / "part-1.parquet")
    before = folder_rows(root)
    result = desilt("compact", root, "--in-place")
    assert result["files_removed"] == 6
    assert "symbolic link" in result["notes"][0]
    assert (folder_rows(root), (root / "_latest").exists()) == (before, True)


def test_outputs_are_as_private_as_their_inputs(desilt, root, tmp_path):
    private, sheltered = sorted(root.iterdir())
    write_folder(root, ["day=2026-01-03"], files=1)
    for file in data_files(root):
        file.chmod(0o644)
    (private / "part-0.parquet").chmod(0o640)
    (root / "day=2026-01-03" / "part-0.parquet").chmod(0o600)
    sheltered.chmod(0o700)

    desilt("compact", root, "--out", tmp_path / "copy")
    assert [mode(file) for file in data_files(tmp_path / "copy")] == [0o640, 0o600, 0o600]

    killed = [faulty_binary(), "swap", root, "1", "crash", "Clone"]
    subprocess.run(killed, capture_output=True, check=False)
    assert sorted(mode(file) for file in root.rglob("*.staged")) == [0o600, 0o640]

    desilt("compact", root, "--in-place")
    assert [mode(file) for file in data_files(root)] == [0o640, 0o644, 0o600]
    assert [mode(file.parent) for file in aside(root)].count(0o700) == 3


@pytest.fixture
def shared_folder():
    """One that other users can reach, unlike pytest's own."""
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o755)
        yield Path(name)


def test_a_user_who_may_not_remove_the_inputs_doubles_no_row(desilt, shared_folder):
    root = write_folder(shared_folder / "t", ["d=1", "d=2"])
    locked, writable = sorted(root.iterdir())
    before = folder_rows(root)
    as_user = {}
    if os.geteuid() == 0:
        as_user = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        for folder in (root, writable):
            folder.chmod(0o777)
    locked.chmod(0o1777 if as_user else 0o555)
    binary = shutil.copy(desilt.binary, shared_folder)

    def run(*args):
        return subprocess.run(
            [binary, *args], cwd=root, capture_output=True, text=True, check=False, **as_user
        )

    done = run("compact", root, "--in-place")
    assert (done.returncode, "cannot be removed" in done.stderr) == (5, True), done.stderr
    assert (folder_rows(root), len(data_files(root))) == (before, 3 + 1)
    assert run("undo", root).returncode == 0
    assert (folder_rows(root), len(data_files(root))) == (before, 6)
