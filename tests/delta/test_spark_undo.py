"""Spark must find the same rows, row ids and changes after an undo."""

from support.delta_log import actions, commits, replay
from support.rows import spark_rows

TRACKED = "select *, _metadata.row_id, _metadata.row_commit_version from $T"


def test_vectors_and_row_ids_return_and_a_stream_sees_nothing(desilt, spark, tmp_path):
    path = tmp_path / "t"

    def sql(statement):
        return spark.sql(statement.replace("$T", f"delta.`{path}`"))

    features = ["DeletionVectors", "RowTracking", "ChangeDataFeed", "InCommitTimestamps"]
    settings = ", ".join(f"'delta.enable{feature}' = 'true'" for feature in features)
    sql(
        "create table $T (id bigint, old string, p string) using delta partitioned by (p)"
        f" tblproperties ({settings}, 'delta.columnMapping.mode' = 'name')"
    )
    sql("insert into $T select id, id, id % 2 from range(0, 40, 1, 2)")
    sql("delete from $T where id in (3, 4)")
    old = replay(path)
    assert sum("deletionVector" in add for add in old.values()) == 2
    stream = spark.readStream.format("delta").load(str(path)).writeStream.format("memory")
    query = stream.queryName("undone").start(checkpointLocation=str(tmp_path / "progress"))
    try:
        query.processAllAvailable()
        desilt("compact", path)
        sql("insert into $T values (40, 'later', '0')")
        before = spark_rows(sql(TRACKED))
        version = desilt("undo", path)["version"]
        query.processAllAvailable()
    finally:
        query.stop()

    streamed = sorted(row.id for row in spark.table("undone").collect())
    assert streamed == sorted({*range(41)} - {3, 4})
    assert spark_rows(sql(TRACKED)) == before
    restored = actions(commits(path)[-1], "add")
    assert {add["path"]: add for add in restored} == {
        add["path"]: add | {"dataChange": False} for add in old.values()
    }
    changes = spark.read.format("delta").options(readChangeFeed=True, startingVersion=version)
    assert changes.load(str(path)).count() == 0

    # Past their retention the files return as copies, which a vacuum under way cannot take.
    desilt("compact", path)
    retention = "'delta.deletedFileRetentionDuration' = 'interval 0 seconds'"
    sql(f"alter table $T set tblproperties ({retention})")
    sql("alter table $T rename column old to new")
    doomed = desilt("vacuum", path, "--dry-run")["files"]
    assert "copies" in desilt("undo", path)["notes"][0]
    assert any(name.endswith(".bin") for name in doomed)
    for name in doomed:
        (path / name).unlink()
    assert spark_rows(sql(TRACKED)) == before

    desilt("compact", path)
    sql("delete from $T where id = 5")
    assert "deleted or updated" in desilt("undo", path, code=3)["error"]["message"]
