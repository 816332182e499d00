"""Spark must find the same rows and lineage after an undo."""

import pyarrow as pa
import pytest
from support.faults import fragment, original_names
from support.iceberg import IcebergSubject, sqlite_properties, with_ids


def fragmented(lake, version, **properties):
    table = lake.create("id bigint, part string", "part", version=version, **properties)
    for low in (0, 10):
        insert(table, low, low + 10)
    return table


def insert(table, low, high):
    table.sql(f"insert into $t select id, if(id % 2 = 0, 'a', 'b') from range({low}, {high}, 1, 1)")


def keys(*ids):
    return with_ids(id=(1, pa.array(ids, pa.int64())))


@pytest.mark.parametrize("version", [1, 2, 3])
def test_deletes_and_lineage_return_and_outlive_the_compactions_snapshot(run, lake, version):
    table = fragmented(lake, version, **{"write.delete.granularity": "partition"})
    table.sql("delete from $t where id in (1, 2, 12)")
    query = "select *, _row_id, _last_updated_sequence_number from $t"
    query = query if version == 3 else "select * from $t"
    start = table.load().current_snapshot().snapshot_id
    files = len(table.files())
    run("compact", table.name, "--full")
    insert(table, 20, 21)
    before = table.rows(query)

    assert run("undo", table.name)["files_restored"] == files

    assert table.rows(query) == before and len(table.files()) == files + 1
    ids = sorted(table.load().scan().to_arrow()["id"].to_pylist())
    assert ids == sorted({*range(21)} - {1, 2, 12})
    appended = lake.spark.read.option("start-snapshot-id", start).table(table.name)
    assert [row.id for row in appended.collect()] == [20]
    # Unlike Spark's procedure, this call deletes whatever the expired snapshots removed.
    table.java().expireSnapshots().expireOlderThan(2**62).commit()
    assert table.rows(query) == before
    table.sql("delete from $t where id = 4")
    assert table.ids() == [one for one in ids if one != 4]


def test_equality_deletes_from_before_and_since_still_apply(run, lake):
    table = fragmented(lake, 2)
    table.delete_keys(keys(2, 4), [1], "part=a")
    insert(table, 4, 5)
    run("compact", table.name)
    assert table.files(2) == []
    table.delete_keys(keys(6), [1], "part=a")

    run("undo", table.name)

    assert table.ids() == sorted({*range(20)} - {2, 6}) and len(table.files(2)) == 2


def test_a_running_stream_sees_nothing(run, lake, tmp_path):
    table = fragmented(lake, 2)
    stream = lake.spark.readStream.format("iceberg").load(table.name).writeStream.format("memory")
    query = stream.queryName("restored").start(checkpointLocation=str(tmp_path / "progress"))
    try:
        query.processAllAvailable()
        run("compact", table.name)
        run("undo", table.name)
        insert(table, 20, 21)
        query.processAllAvailable()
    finally:
        query.stop()
    assert sorted(row.id for row in lake.spark.table("restored").collect()) == list(range(21))


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ("delete from $t where id = 3", "deleted or updated"),
        ("alter table $t set tblproperties ('format-version' = '3')", "given ids"),
    ],
)
def test_changed_outputs_are_a_refusal(run, lake, change, reason):
    table = fragmented(lake, 2)
    run("compact", table.name)
    table.sql(change)
    insert(table, 20, 21)
    assert reason in run("undo", table.name, code=3)["error"]["message"]


def test_files_are_copied_within_a_bucket(desilt, s3, tmp_path):
    properties = sqlite_properties(tmp_path) | s3.iceberg_properties
    subject = IcebergSubject(tmp_path, properties | {"warehouse": "s3://lake/undone"})
    rows = fragment(subject)
    old = subject.live_files()
    desilt("compact", subject.name, env=subject.env)
    desilt("undo", subject.name, env=subject.env)
    assert original_names(subject) == old and subject.rows() == rows
