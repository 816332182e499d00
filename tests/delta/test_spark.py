"""Spark makes each table, and must find it unchanged and still writable."""

import json

import pyarrow.parquet as pq
import pytest
from support.delta_log import VACUUM_NOW, actions, commits, data_files, replay
from support.rows import spark_rows


class Table:
    def __init__(self, spark, path):
        self.spark = spark
        self.path = path

    def sql(self, statement):
        return self.spark.sql(statement.replace("$T", f"delta.`{self.path}`"))

    def create(self, columns, clauses="", **properties):
        settings = ", ".join(
            f"'delta.{key.replace('_', '.')}' = '{value}'" for key, value in properties.items()
        )
        settings = f"tblproperties ({settings})" if settings else ""
        self.sql(f"create table $T ({columns}) using delta {clauses} {settings}")

    def rows(self, columns="*", suffix=""):
        return spark_rows(self.sql(f"select {columns} from $T {suffix}"))

    @property
    def version(self):
        return len(commits(self.path)) - 1

    def forget(self):
        self.spark._jvm.org.apache.spark.sql.delta.DeltaLog.clearCache()


@pytest.fixture
def table(spark, tmp_path):
    return Table(spark, tmp_path / "t")


def test_every_feature_at_once(desilt, checkpoint, spark, table):
    table.create(
        "id int, old string, dropped int, s struct<a: int>, p string",
        "partitioned by (p)",
        enableDeletionVectors="true",
        enableRowTracking="true",
        enableChangeDataFeed="true",
        enableInCommitTimestamps="true",
        enableTypeWidening="true",
        checkpointPolicy="v2",
        columnMapping_mode="id",
    )
    table.sql("insert into $T select id, id, id, struct(id), id % 2 from range(0, 40, 1, 2)")
    table.sql(
        "merge into $T t using (select * from range(3, 6)) m on t.id = m.id"
        " when matched and m.id = 3 then delete when matched then update set old = 'merged'"
    )
    table.sql("alter table $T rename column old to new")
    table.sql("alter table $T drop column dropped")
    table.sql("alter table $T alter column id type bigint")
    table.sql("alter table $T set tblproperties ('delta.enableDeletionVectors' = 'false')")
    tracked = "*, _metadata.row_id, _metadata.row_commit_version"
    version, before, past = table.version, table.rows(tracked), table.rows("*", "version as of 2")
    vectors = [add for add in replay(table.path).values() if add.get("deletionVector")]

    assert desilt("compact", table.path)["rows"] == 39

    commit = commits(table.path)[-1]
    removed = {remove["path"]: remove.get("deletionVector") for remove in actions(commit, "remove")}
    assert vectors and all(removed[add["path"]] == add["deletionVector"] for add in vectors)
    assert len(replay(table.path)) == 2
    fields = json.loads(actions(commits(table.path)[-2], "metaData")[0]["schemaString"])["fields"]
    renamed = fields[1]["metadata"]
    for path, add in replay(table.path).items():
        stored = pq.read_schema(table.path / path)[1]
        assert stored.name == renamed["delta.columnMapping.physicalName"]
        assert int(stored.metadata[b"PARQUET:field_id"]) == renamed["delta.columnMapping.id"]
        assert stored.name in json.loads(add["stats"])["maxValues"]
    assert table.rows(tracked) == before
    assert table.rows("*", "version as of 2") == past
    changes = spark.read.format("delta").options(readChangeFeed=True, startingVersion=version + 1)
    assert changes.load(str(table.path)).count() == 0

    # The second rewrite finds the row ids in the files.
    desilt("compact", table.path, "--sort", "new desc")
    checkpoint(table.path)
    desilt("vacuum", table.path, *VACUUM_NOW)
    assert data_files(table.path) == replay(table.path).keys()
    table.forget()
    table.sql("insert into $T values (99, 'later', struct(1), '0')")
    assert table.rows(tracked, "where id < 99") == before
    assert len(table.rows("_metadata.row_id")) == 40
    assert table.sql("describe history $T").where("operation = 'OPTIMIZE'").count() == 2


def test_a_running_stream_sees_each_row_once(desilt, spark, table, tmp_path):
    spark.range(0, 6, 1, 3).write.format("delta").save(str(table.path))
    stream = spark.readStream.format("delta").load(str(table.path)).writeStream.format("memory")
    query = stream.queryName("followed").start(checkpointLocation=str(tmp_path / "progress"))
    try:
        query.processAllAvailable()
        assert desilt("compact", table.path)["files_removed"] == 3
        table.sql("insert into $T values (6)")
        query.processAllAvailable()
    finally:
        query.stop()
    assert sorted(row.id for row in spark.table("followed").collect()) == list(range(7))


def test_legacy_calendar_keeps_its_days(desilt, spark, table):
    table.create("d date, t timestamp")
    settings = [f"spark.sql.parquet.{kind}RebaseModeInWrite" for kind in ("datetime", "int96")]
    try:
        for mode in ("LEGACY", "CORRECTED"):
            for setting in settings:
                spark.conf.set(setting, mode)
            table.sql(
                "insert into $T select date'1000-03-01' + int(id), timestamp'1000-03-01 01:02:03'"
                " from range(0, 2, 1, 2)"
            )
    finally:
        for setting in settings:
            spark.conf.unset(setting)
    before = table.rows()
    result = desilt("compact", table.path)
    assert (result["files_removed"], result["files_added"]) == (4, 2)
    assert table.rows() == before
    assert sum(table.rows("*", "where d = date'1000-03-01'").values()) == 2


def test_spark_agrees_with_our_clustering_and_goes_on(desilt, table):
    table.create(
        "id long, x long, s struct<y: long>", "cluster by (x, s.y)", columnMapping_mode="name"
    )
    insert = "insert into $T select id, hash(id), struct(hash(id, 1)) from range({}, {}, 1, 4)"
    table.sql(insert.format(0, 20_000))
    before = table.rows()
    assert desilt("compact", table.path, "--target-size", "64KB")["order"] == "hilbert(x, s.y)"
    ours = actions(commits(table.path)[-1], "add")
    assert len(ours) > 1 and table.rows() == before

    version = table.version
    table.sql("optimize $T")
    assert table.version == version
    table.sql(insert.format(20_000, 20_100))
    table.sql("optimize $T")
    theirs = actions(commits(table.path)[-1], "add")
    assert theirs[0]["clusteringProvider"] == ours[0]["clusteringProvider"]
    assert theirs[0]["tags"]["ZCUBE_ZORDER_BY"] == ours[0]["tags"]["ZCUBE_ZORDER_BY"]
    assert table.rows("*", "where id < 20000") == before
    assert desilt("compact", table.path)["files_removed"] == 0


def test_spark_uses_tables_that_we_create_and_configure(desilt, checkpoint, table, tmp_path):
    source = tmp_path / "landing"
    source.mkdir()
    (source / "a.csv").write_text("First Name,n,day\nAda,1,2024-01-31\nAlan,2,\n")
    desilt("ingest", source, table.path, "--partition-by", "day", "--settle", "0s")
    desilt(
        "sql",
        f"alter table '{table.path}' set tblproperties ('delta.logRetentionDuration' = '60d',"
        " 'delta.targetFileSize' = '1 GiB', 'delta.autoOptimize.autoCompact' = 'false')",
    )
    checkpoint(table.path, alone=True)
    table.sql("insert into $T values ('Grace', 3, date'2024-01-31')")
    assert table.rows().keys() == {
        repr(row) for row in ["{Ada, 1, 2024-01-31}", "{Alan, 2, null}", "{Grace, 3, 2024-01-31}"]
    }
