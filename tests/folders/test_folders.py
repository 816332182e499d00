"""Plain folders, judged by DuckDB."""

import itertools
import json
import shutil
import subprocess

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import orc
from support.faults import MODES, faulty_binary
from support.folders import data_files, folder_rows, write_folder


def tree(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


@pytest.fixture
def root(tmp_path):
    return write_folder(tmp_path / "t")


def test_health_reads_parquet_and_orc_folders(desilt, root, tmp_path):
    (tmp_path / "hive" / "n=1").mkdir(parents=True)
    for name in ("000000_0", "000001_0"):
        orc.write_table(pa.table({"id": [1]}), tmp_path / "hive" / "n=1" / name)
    (root / "_SUCCESS").touch()
    tables = {t["format"]: t for t in desilt("health", tmp_path, "--partitions")["tables"]}
    assert tables["orc"]["files"] == 2
    assert tables["parquet"]["bytes"] == sum(file.stat().st_size for file in data_files(root))
    assert [partition["files"] for partition in tables["parquet"]["partitions"]] == [3, 3]


def test_without_a_destination_or_in_a_dry_run_nothing_changes(desilt, root, tmp_path):
    before = tree(tmp_path)
    assert "atomic" in desilt.run("compact", root, code=3).stderr
    assert desilt("compact", root, "--in-place", "--dry-run")["files_removed"] == 6
    assert desilt("compact", root, "--out", tmp_path / "copy", "--dry-run")["files_removed"] == 6
    assert desilt("vacuum", root)["files_deleted"] == 0
    assert tree(tmp_path) == before


def test_in_place_compacts_once(desilt, root):
    before = folder_rows(root)
    (root / "day=2026-01-01" / ".part-0.parquet.crc").write_bytes(b"crc")
    result = desilt("compact", root, "--in-place")
    assert (result["files_removed"], result["files_added"], result["rows"]) == (6, 2, 60)
    assert folder_rows(root) == before
    assert pq.read_table(root).num_rows == 60
    assert not list(root.rglob("*.crc"))
    assert desilt("compact", root, "--in-place")["files_removed"] == 0


def test_where_compares_typed_values(desilt, tmp_path):
    root = write_folder(tmp_path / "t", ["n=9", "n=10", "n=__HIVE_DEFAULT_PARTITION__"])
    desilt("compact", root, "--in-place", "--where", "n > 9 or n is null")
    assert [len(data_files(folder)) for folder in sorted(root.glob("n=*"))] == [1, 3, 1]


def test_values_that_need_escaping_stay_apart(desilt, tmp_path):
    root = write_folder(tmp_path / "t", ["k=a b", "k=a+b", "k=a%3Ab", "k=a%25b"])
    before = folder_rows(root)
    assert desilt("compact", root, "--in-place", "--where", "k = 'a:b'")["files_removed"] == 3
    assert desilt("compact", root, "--in-place")["files_added"] == 3
    assert folder_rows(root) == before


def test_a_copy_holds_every_row_and_leaves_the_source(desilt, root, tmp_path):
    write_folder(root, ["day=2026-01-03"], files=1)
    before = tree(root)
    copy = tmp_path / "copy"
    desilt("compact", root, "--out", copy, "--where", "day <> '2026-01-02'")
    assert folder_rows(copy) == folder_rows(root)
    assert len(data_files(copy)) == 1 + 3 + 1
    assert tree(root) == before
    assert "already holds" in desilt.run("compact", root, "--out", copy, code=3).stderr


def test_schemas_merge_by_name_or_stay_apart(desilt, tmp_path):
    parts = [{"a": [1], "b": ["x"]}, {"b": ["y"], "a": [2]}, {"a": [3], "c": [1.5]}, {"a": ["007"]}]
    for n, part in enumerate(parts):
        pq.write_table(pa.table(part), tmp_path / f"{n}.parquet")
    before = folder_rows(tmp_path)
    result = desilt("compact", tmp_path, "--in-place")
    assert (result["files_removed"], len(data_files(tmp_path))) == (3, 2)
    assert "3.parquet" in json.dumps(result["notes"])
    assert folder_rows(tmp_path) == before


def test_sorting_a_folder_is_done_once(desilt, root):
    desilt("compact", root, "--in-place", "--sort", "id desc")
    for file in data_files(root):
        ids = pq.ParquetFile(file).read()["id"].to_pylist()
        assert ids == sorted(ids, reverse=True)
    assert desilt("compact", root, "--in-place", "--sort", "id desc")["files_removed"] == 0


def test_a_corrupt_file_costs_only_its_partition(desilt, root, tmp_path):
    corrupt = root / "day=2026-01-02" / "part-1.parquet"
    corrupt.write_bytes(corrupt.read_bytes()[:-20])
    desilt.run("compact", root, "--out", tmp_path / "copy", code=1)
    assert not data_files(tmp_path / "copy")
    assert str(corrupt) in desilt.run("compact", root, "--in-place", code=5).stderr
    assert len(data_files(root)) == 1 + 3


def test_runs_at_once_leave_one_copy(desilt, tmp_path):
    root = write_folder(tmp_path / "t", files=100)
    before = folder_rows(root)
    command = [desilt.binary, "compact", root, "--in-place", "--quiet"]
    runs = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(4)]
    for run in runs:
        run.wait()
    assert folder_rows(root) == before
    desilt("compact", root, "--in-place")
    assert (folder_rows(root), len(data_files(root))) == (before, 2)


@pytest.mark.parametrize("mode", MODES)
def test_each_storage_call_of_a_swap_fails_in_turn(desilt, tmp_path, mode):
    saved = write_folder(tmp_path / "saved", files=2)
    before = folder_rows(saved)
    failed = {}
    for nth in itertools.count(1):
        root = shutil.copytree(saved, tmp_path / str(nth))
        command = [faulty_binary(), "swap", root, str(nth), mode]
        call = subprocess.run(command, capture_output=True, text=True, check=False).stdout
        if not call:
            break
        failed[root] = call
        assert set(folder_rows(root)) == set(before), call
    # Together, because each waits a moment in case the run that it finds open is alive.
    quiet = {"stdout": subprocess.DEVNULL}
    runs = [subprocess.Popen([desilt.binary, "compact", r, "--in-place"], **quiet) for r in failed]
    for run, (root, call) in zip(runs, failed.items(), strict=True):
        assert run.wait() == 0, call
        assert (folder_rows(root), len(data_files(root))) == (before, 2), call
    kinds = {call.split()[0] for call in failed.values()}
    assert kinds >= {"ReadAt", "Write", "Close", "CreateIfAbsent", "Clone", "Move", "Delete"}
