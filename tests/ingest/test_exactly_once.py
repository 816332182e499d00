import json
import os
import random
import shutil
import time

import pytest
from deltalake import DeltaTable
from support.landing import lines


def drop_numbered(landing, numbers, rows=1, folder="."):
    for n in numbers:
        records = ({"id": n * rows + i, "part": i % 3, "tags": [str(n)]} for i in range(rows))
        landing.drop(f"{folder}/{n}.json", lines(records))


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def test_kills_at_random_points_leave_every_row_once(either, spark):
    chance, flags = random.Random(7), ("--partition-by", "part", "--batch-size", "3KB")
    kills = files = 0
    while kills < 25:
        drop_numbered(either, range(files, files + 5), rows=20)
        files += 5
        before = len(either.data_files())
        with either.start(*flags) as process:
            # Starting the clock at the first output aims the kill at writes and commits.
            wait_for(lambda: process.poll() is not None or len(either.data_files()) != before)  # noqa: B023
            time.sleep(chance.random() ** 2 * 0.03)
            process.kill()
            assert process.wait() in (0, -9), process.stderr.read()
        kills += process.returncode == -9
        assert files < 1000
    either.ingest(*flags)
    assert either.ids() == list(range(files * 20))
    assert sorted(row.id for row in either.in_spark(spark).collect()) == either.ids()
    assert either.ingest()["files_read"] == 0


def test_reruns_and_late_arrivals(either):
    drop_numbered(either, range(5, 10))
    first = either.ingest()
    assert (first["files_read"], first["files_added"], first["rows"]) == (5, 1, 5)
    assert either.ingest()["commits"] == 0
    either.drop("0-late.json", lines([{"id": 0}]), age=10**8)
    assert either.ingest()["files_read"] == 1
    assert either.ids() == [0, 5, 6, 7, 8, 9]
    assert len(list(either.source.iterdir())) == 6


def test_ingests_at_once_with_overlapping_sources(either):
    drop_numbered(either, range(30), folder="a")
    drop_numbered(either, range(30, 60), folder="b")
    sources = [either.source, either.source, either.source / "a", either.source / "b"]
    runs = [either.start("--batch-size", "250B", source=source) for source in sources]
    outputs = [run.communicate() for run in runs]
    assert [run.returncode for run in runs] == [0] * 4, outputs
    results = [json.loads(stdout) for stdout, _ in outputs]
    assert sum(result["rows"] for result in results) == 60
    assert either.ids() == list(range(60))
    assert len(either.data_files()) == sum(result["files_added"] for result in results)


def test_progress_survives_delta_maintenance(delta, desilt):
    for n in range(3):
        drop_numbered(delta, [n])
        delta.ingest()
    table = DeltaTable(str(delta.table))
    table.alter.set_table_properties({"delta.logRetentionDuration": "interval 0 seconds"})
    table.optimize.compact()
    table.create_checkpoint()
    table.cleanup_metadata()
    table.vacuum(0, dry_run=False, enforce_retention_duration=False, full=True)
    desilt("vacuum", delta.table, "--retain", "0s", "--allow-short-retention")
    assert not (delta.table / "_delta_log" / f"{2:020}.json").exists()
    drop_numbered(delta, [3])
    assert delta.ingest()["files_read"] == 1
    assert delta.ids() == [0, 1, 2, 3]


def test_progress_survives_iceberg_maintenance(iceberg, desilt):
    for n in range(3):
        drop_numbered(iceberg, [n])
        iceberg.ingest()
    desilt("compact", iceberg.table, env=iceberg.env)
    desilt("vacuum", iceberg.table, "--retain", "0s", "--allow-short-retention", env=iceberg.env)
    assert len(iceberg.load().snapshots()) == 1
    drop_numbered(iceberg, [3])
    assert iceberg.ingest()["files_read"] == 1
    assert iceberg.ids() == [0, 1, 2, 3]


def test_a_lost_ledger_is_refused(delta):
    drop_numbered(delta, [1])
    delta.ingest()
    shutil.rmtree(delta.table / "_desilt")
    assert "loaded twice" in delta.error(code=3)
    assert delta.ids() == [1]


def test_a_moved_source_keeps_its_name(delta):
    drop_numbered(delta, [1])
    delta.ingest()
    name, delta.source = delta.source, delta.source.rename(delta.folder / "moved")
    assert delta.ingest("--source-name", name)["files_read"] == 0


@pytest.mark.parametrize(
    ("name", "first", "more"),
    [("a.json", '{"id":1}', '\n{"id":2}\n'), ("a.csv", "id,x\n1,a\n", "2,b")],
)
def test_a_touched_file_is_skipped_and_a_grown_one_continued(delta, name, first, more):
    delta.drop(name, first)
    delta.ingest()
    delta.drop(name, first, age=1800)
    assert delta.ingest()["files_read"] == 0
    assert delta.ingest()["commits"] == 0
    delta.drop(name, first + more)
    assert delta.ingest()["rows"] == 1
    assert delta.ids() == [1, 2]


@pytest.mark.parametrize(("content", "ids"), [("x,id\na,2", [1, 2]), ("x,id\na,12\n", [1, 12])])
def test_a_rewritten_file_is_refused_until_told(delta, content, ids):
    delta.drop("a.csv", "x,id\na,1")
    delta.ingest()
    path = delta.drop("a.csv", content, age=1800)
    assert f"{path} was rewritten" in delta.error(code=3)
    assert delta.ingest("--changed", "skip")["changed"] == [str(path)]
    delta.ingest("--changed", "load")
    assert delta.ids() == ids


def test_files_still_being_written_wait(delta):
    delta.drop("done.json", '{"id":0}')
    for name in ("a.json.tmp", ".b.json", "_temporary/c.json", "d.json._COPYING_"):
        delta.drop(name, '{"id":9}')
    # The second is large enough for its first rows to be written before the cut is seen.
    cut = {"cut.json": 2, "large.json": 60_000}
    whole = {name: lines([{"id": 1, "pad": "x" * 50}] * count) for name, count in cut.items()}
    for name, content in whole.items():
        delta.drop(name, content[:-5], age=10)
    with (delta.source / "open.json").open("w") as writer:
        print('{"id":2}', file=writer, flush=True)
        result = delta.ingest("--settle", "0s")
        assert sorted(map(os.path.basename, result["waiting"])) == [*cut, "open.json"]
        assert delta.ids() == [0]
    for name, content in whole.items():
        delta.drop(name, content)
    delta.ingest("--settle", "0s")
    assert delta.ids() == [0, *[1] * 60_002, 2]


@pytest.mark.parametrize("trigger", [("--every", "0.05s"), ("--every", "5s", "--batch-size", "1B")])
def test_watch_commits_until_it_is_stopped(delta, trigger):
    with delta.start("--watch", *trigger) as process:
        for n in range(2):
            drop_numbered(delta, [n])
            assert f"committed version {n}" in process.stderr.readline()
        process.terminate()
        assert json.load(process.stdout)["rows"] == 2
        assert process.wait() == 0
    assert delta.ids() == [0, 1]
