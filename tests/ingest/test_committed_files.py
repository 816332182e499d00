"""Files that a Spark stream or a Databricks job never committed are not data."""

import json
import shutil
import signal
import time

import pyarrow as pa
import pyarrow.parquet as pq
from support.landing import DeltaLanding, lines
from support.streams import crash, stream


def ids_in(folder):
    return sorted(pq.read_table(list(folder.rglob("*.parquet")))["id"].to_pylist())


def holds(folder, ids):
    try:
        return ids_in(folder) == ids
    except pa.ArrowInvalid:  # A file is still being written.
        return False


def job(folder, number, ids, *, committed, removed=()):
    name = f"part-00000-tid-{number}-5f1e-1-c000.snappy.parquet"
    folder.mkdir(exist_ok=True)
    (folder / f"_started_{number}").touch()
    pq.write_table(pa.table({"id": ids}), folder / name)
    if committed:
        (folder / f"_committed_{number}").write_text(
            json.dumps({"added": [name], "removed": removed})
        )
    return name


def test_databricks_markers_say_which_files_count(delta, desilt, tmp_path):
    first = delta.source / "d=1"
    job(first, 11, [1], committed=False)
    job(first, 22, [1], committed=True)
    shutil.copy(first / job(first, 23, [2], committed=True), first / "part-1-tid-23-retry.parquet")
    second = delta.source / "d=2"
    overwritten = job(second, 33, [-1], committed=True)
    job(second, 44, [3], committed=True, removed=[overwritten])
    job(second, 55, [4], committed=False)
    (second / "_started_55").unlink()
    assert delta.ingest("--settle", "0s", "--exclude", "_*")["uncommitted"] == 3
    assert delta.ids() == [1, 2, 3, 4]
    desilt("compact", delta.source, "--out", tmp_path / "copy")
    assert ids_in(tmp_path / "copy") == [1, 2, 3, 4]
    assert "--out" in desilt("compact", delta.source, "--in-place", code=3)["error"]["message"]
    (first / "_committed_22").write_text('{"added": [')
    assert "_committed_22" in delta.error(code=3)


def test_markers_as_the_vacuum_of_databricks_leaves_them(delta):
    # A start marker goes soon after the commit. Other markers are first listed as removed.
    job(delta.source, 11, [1], committed=True)
    (delta.source / "_started_11").unlink()
    job(delta.source, 22, [2], committed=True)
    removed = ["_committed_22", "_committed_vacuum77"]
    (delta.source / "_committed_vacuum77").write_text(json.dumps({"added": [], "removed": removed}))
    # A cancelled job can leave an empty commit marker.
    job(delta.source, 33, [3], committed=False)
    (delta.source / "_committed_33").touch()
    assert delta.ingest("--settle", "0s")["uncommitted"] == 1
    assert delta.ids() == [1, 2]


def test_a_sink_has_no_data_before_its_first_batch_is_committed(delta):
    delta.drop("part-00000-5f1e-c000.json", lines([{"id": 1}]))
    (delta.source / "_spark_metadata").mkdir()
    assert delta.ingest()["uncommitted"] == 1
    assert not delta.table.exists()


def test_a_stream_that_crashed_and_restarted(delta, desilt, spark, tmp_path):
    events = DeltaLanding(desilt, tmp_path / "events")
    sink = delta.source
    folders = events.source, sink, tmp_path / "checkpoint"

    def arrive(*ids):
        for i in ids:
            events.drop(f"{i}.json", lines([{"id": i, "k": "a b%"}]), age=100 - i)

    def run(*ids):
        arrive(*ids)
        stream(spark, *folders)

    spark.conf.set("spark.sql.streaming.fileSink.log.compactInterval", "3")
    try:
        run(0)
        arrive(1, 2)
        crash(*folders, stall_at=2, once=lambda: holds(sink, [0, 1]))
        assert delta.ingest("--settle", "0s")["uncommitted"] == 1
        assert delta.ids() == [0]
        watch = delta.start("--watch", "--every", "1s", "--exclude", "_spark_metadata/**")
        try:
            run(3, 4, 5)
            deadline = time.monotonic() + 60
            while len(delta.ids()) < 6 and time.monotonic() < deadline:
                time.sleep(0.2)
        finally:
            watch.send_signal(signal.SIGTERM)
            watch.communicate()
    finally:
        spark.conf.unset("spark.sql.streaming.fileSink.log.compactInterval")
    for superseded in "01":
        (sink / "_spark_metadata" / superseded).unlink()
    in_spark = spark.read.parquet(str(sink))
    assert ids_in(sink) == [0, 1, 1, 2, 3, 4, 5]
    assert delta.ids() == sorted(row.id for row in in_spark.collect()) == list(range(6))

    assert desilt("health", sink)["tables"][0]["files"] == len(in_spark.inputFiles())
    assert "Spark stream" in json.dumps(desilt("why", sink))
    (partition,) = sink.glob("k=*")
    for number, folder in enumerate([sink, partition]):
        desilt("compact", folder, "--out", tmp_path / f"copy{number}")
        assert ids_in(tmp_path / f"copy{number}") == list(range(6))
    refusal = desilt("compact", sink, "--in-place", code=3)["error"]["message"]
    assert "--out" in refusal and "ingest" in refusal
    desilt("compact", tmp_path / "copy0", "--out", sink / "k=c", code=3)

    (sink / "_spark_metadata" / "2.compact").unlink()
    assert "batch is missing" in delta.error(code=3)
    desilt("health", sink, code=3)


def test_another_tools_file_is_not_taken_for_a_marker(delta):
    delta.drop("a.json", '{"id":1}')
    delta.drop("_committed_offsets", "12 13\n")
    delta.ingest()
    assert delta.ids() == [1]
