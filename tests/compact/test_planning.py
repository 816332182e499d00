"""What compact selects, how large its output is, and that it settles."""

import json
import signal
import subprocess
import time

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake
from support.rows import delta_rs_rows
from support.tables import delta_of, last_commit, live_files, noise, version

KB = 1024


def test_filtering_on_day_never_mixes_regions(desilt, tmp_path):
    for n in range(3):
        rows = [
            {"region": region, "day": day, "id": f"{region} {day} {n}"}
            for region in ("eu", "us", None)
            for day in (9, 10)
        ]
        batch = pa.Table.from_pylist(rows)
        write_deltalake(tmp_path, batch, partition_by=["region", "day"], mode="append")
    before = delta_rs_rows(tmp_path)
    result = desilt("compact", tmp_path, "--where", "day > 9")
    assert (result["files_removed"], result["files_added"], result["rows"]) == (9, 3, 9)
    for add in (action["add"] for action in last_commit(tmp_path) if "add" in action):
        values = add["partitionValues"]
        ids = pq.ParquetFile(tmp_path / add["path"]).read()["id"].to_pylist()
        assert ids == [f"{values['region']} 10 {n}" for n in range(3)] and values["day"] == "10"
    assert delta_rs_rows(tmp_path) == before


@pytest.mark.parametrize(("share", "outputs"), [(1.05, 1), (1.5, 2)])
def test_an_input_over_the_target_keeps_every_row_once(desilt, tmp_path, share, outputs):
    table = delta_of(tmp_path / "t", [noise(0, 20_000)], use_dictionary=False)
    before = delta_rs_rows(table)
    size = live_files(table)[0].stat().st_size
    result = desilt("compact", table, "--full", "--target-size", int(size / share))
    assert (result["files_added"], result["rows"]) == (outputs, 20_000)
    assert delta_rs_rows(table) == before


@pytest.mark.parametrize("target", [100 * KB, 128 * KB, 150 * KB, 400 * KB])
def test_shrinking_inputs_settle_in_one_run(desilt, tmp_path, target):
    table = delta_of(tmp_path / "t", [noise(n * 50, 50) for n in range(600)])
    DeltaTable(table).create_checkpoint()
    before = delta_rs_rows(table)
    first = desilt("compact", table, "--target-size", target)
    sizes = sorted(path.stat().st_size for path in live_files(table))
    assert first["bytes_added"] < 0.65 * first["bytes_removed"]
    assert (first["files_removed"], first["files_added"]) == (600, len(sizes))
    assert (first["rows"], first["bytes_added"]) == (30_000, sum(sizes))
    assert sizes[1] >= target / 2 and sizes[-1] <= 1.4 * target
    assert sum(sizes) / len(sizes) >= 0.75 * target
    settled = version(table)
    for _ in range(2):
        assert desilt("compact", table, "--target-size", target)["files_removed"] == 0
    assert version(table) == settled and delta_rs_rows(table) == before


def test_dry_run_changes_nothing_and_foretells_the_run(desilt, tmp_path):
    table = delta_of(tmp_path / "t", [noise(n * 10, 10) for n in range(5)])
    listing = sorted(table.rglob("*"))
    plan = desilt("compact", table, "--dry-run")
    assert sorted(table.rglob("*")) == listing
    done = desilt("compact", table)
    for key in ("files_removed", "files_added", "bytes_removed", "rows", "target"):
        assert plan[key] == done[key]


def test_frequent_merges_lower_the_target(desilt, tmp_path):
    table = delta_of(tmp_path / "t", [noise(n * 10, 10) for n in range(5)])
    assert desilt("compact", table, "--dry-run")["target"]["size"] == 256 << 20
    for n in range(4):
        DeltaTable(table).delete(f"id = {n * 10}")
    target = desilt("compact", table, "--dry-run")["target"]
    assert target["size"] == 32 << 20 and "merges" in target["reason"]


def test_v_order_is_never_lost_silently(desilt, tmp_path):
    marked = {"com.microsoft.parquet.vorder.enabled": "true"}
    table = delta_of(
        tmp_path / "t", [noise(n, 1).replace_schema_metadata(marked) for n in range(3)]
    )
    for flags in (["--dry-run"], []):
        done = desilt.run("compact", table, "--json", "--quiet", *flags)
        assert "V-Order" in done.stderr and "V-Order" in json.loads(done.stdout)["warnings"][0]


@pytest.mark.parametrize("damage", ["missing", "truncated"])
def test_a_bad_file_fails_only_its_own_task(desilt, tmp_path, damage):
    for n in range(2):
        batch = pa.table({"part": ["a", "b"], "id": [n, n]})
        write_deltalake(tmp_path, batch, partition_by=["part"], mode="append")
    before = delta_rs_rows(tmp_path)
    bad = live_files(tmp_path)[0]
    good = bad.read_bytes()
    bad.unlink()
    if damage == "truncated":
        bad.write_bytes(good[:-20])
    partial = desilt("compact", tmp_path, code=5)
    assert partial["files_removed"] == 2 and bad.name in partial["error"]["message"]
    assert desilt("compact", tmp_path, code=1)["files_removed"] == 0
    bad.write_bytes(good)
    assert len(list(bad.parent.iterdir())) == 2 and delta_rs_rows(tmp_path) == before


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_keeps_what_is_done_and_leaves_no_litter(desilt, tmp_path, stop):
    batch = pa.table({"part": range(400), "id": range(400)})
    for _ in range(2):
        write_deltalake(tmp_path, batch, partition_by=["part"], mode="append")
    before = delta_rs_rows(tmp_path)
    command = [desilt.binary, "compact", tmp_path, "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        while process.poll() is None and len(list((tmp_path / "part=100").iterdir())) == 2:
            time.sleep(0.0005)
        process.send_signal(stop)
        result = json.loads(process.stdout.read())
    done = result["files_added"]
    assert process.returncode == (1 if done == 0 else 5 if "error" in result else 0)
    assert len(list(tmp_path.glob("part=*/*"))) == 800 + done
    assert desilt("compact", tmp_path)["files_added"] == 400 - done
    assert delta_rs_rows(tmp_path) == before
