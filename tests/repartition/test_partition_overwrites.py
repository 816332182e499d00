"""A job that overwrites by partition deletes other rows once the partitions change."""

import json

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake
from support.delta_log import contents
from support.iceberg import IcebergSubject, catalog_env, sqlite_properties
from support.proxy import proxy
from support.subjects import as_arrow

ROWS = "select id, id % 2 as day, id % 3 as store from range(0, 12, 1, 1)"
ONE_PARTITION = "select 99L as id, 0L as day, 0L as store"
CHECKED = "--overwrites-checked"
OLD_SPARK = "Apache-Spark/3.5.1 Delta-Lake/3.2.0"
NEW_SPARK = "Apache-Spark/4.1.2 Delta-Lake/4.4.1"


def assert_refused(desilt, name, version, *flags, env=None):
    for dry in (["--dry-run"], []):
        refusal = desilt.run("compact", name, *flags, *dry, env=env, code=3).stderr
        assert f"version {version} " in refusal and "by a filter" in refusal and CHECKED in refusal


def test_delta_keeps_its_partitions_until_the_job_is_checked(desilt, spark, tmp_path):
    def overwrite(**options):
        writer = spark.sql(ONE_PARTITION).write.format("delta").options(**options)
        writer.save(str(tmp_path), mode="overwrite")

    def count():
        return spark.read.format("delta").load(str(tmp_path)).count()

    spark.sql(ROWS).write.format("delta").partitionBy("day", "store").save(str(tmp_path))
    overwrite(partitionOverwriteMode="dynamic")
    stored = contents(tmp_path)
    assert_refused(desilt, tmp_path, 1, "--partition-by", "day")
    assert_refused(desilt, tmp_path, 1, "--cluster-by", "day")
    assert contents(tmp_path) == stored

    desilt("compact", tmp_path, "--partition-by", "day", CHECKED)
    newer = spark.sql("select 98L id, 5L day, 0L store").write.format("delta")
    newer.save(str(tmp_path), mode="overwrite", partitionOverwriteMode="dynamic")
    assert "overwrite by partition" in desilt.run("undo", tmp_path, code=3).stderr

    # The advice keeps the rows of the day's other stores, which the job as it was deletes.
    overwrite(replaceWhere="day = 0 and store = 0")
    assert count() == 12
    overwrite(partitionOverwriteMode="dynamic")
    assert count() == 8


@pytest.mark.parametrize(
    ("engine", "operation", "parameters", "refused"),
    [
        (OLD_SPARK, "WRITE", {"mode": "Overwrite"}, True),
        (OLD_SPARK, "CREATE OR REPLACE TABLE AS SELECT", {}, True),
        (OLD_SPARK, "WRITE", {"mode": "Overwrite", "predicate": '["day = 1"]'}, False),
        (NEW_SPARK, "WRITE", {"mode": "Overwrite"}, False),
        (NEW_SPARK, "WRITE", {"mode": "Append", "isDynamicPartitionOverwrite": True}, False),
        (NEW_SPARK, "WRITE", {"mode": "Overwrite", "isDynamicPartitionOverwrite": True}, True),
        ("delta-rs:py-1.0.0", "WRITE", {"mode": "Overwrite"}, False),
    ],
)
def test_the_whole_delta_log_is_searched(desilt, tmp_path, engine, operation, parameters, refused):
    write_deltalake(tmp_path, pa.table({"id": [1, 2], "day": [1, 2]}), partition_by=["day"])
    job = {"engineInfo": engine, "operation": operation, "operationParameters": parameters}
    for version, info in enumerate([job] + [{"operation": "STREAMING UPDATE"}] * 250, start=1):
        commit = tmp_path / "_delta_log" / f"{version:020}.json"
        commit.write_text(json.dumps({"commitInfo": info}) + "\n")
    DeltaTable(tmp_path).create_checkpoint()
    desilt("compact", tmp_path, "--partition-by", "none", code=3 if refused else 0)


def test_iceberg_keeps_its_spec_and_its_files_until_the_job_is_checked(desilt, lake):
    table = lake.create("id long, day long, store long", "day, store")
    table.sql(f"insert into $t {ROWS}")
    lake.spark.sql(ONE_PARTITION).writeTo(table.name).overwritePartitions()
    version = table.load().current_snapshot().snapshot_id
    assert_refused(desilt, table.name, version, "--partition-by", "day", env=lake.env)
    alter = f"alter table {table.name} drop partition field store"
    assert CHECKED in desilt.run("sql", alter, env=lake.env, code=3).stderr
    assert len(table.load().specs()) == 1

    # The job does not delete the files of an older spec, and would once they had moved.
    table.sql(alter)
    assert CHECKED in desilt("compact", table.name, env=lake.env)["notes"][0]
    desilt("auto", table.name, "--once", "--settle-after", "0s", env=lake.env)
    assert {file.spec_id for file in table.files()} == {0}
    assert desilt("compact", table.name, CHECKED, env=lake.env)["files_added"] == 2


def test_iceberg_undo_keeps_the_spec_that_a_newer_job_overwrites_by(desilt, lake):
    table = lake.create("id long, day long, store long", "day, store")
    table.sql(f"insert into $t {ROWS}")
    desilt("compact", table.name, "--partition-by", "day", env=lake.env)
    lake.spark.sql("select 99L id, 5L day, 0L store").writeTo(table.name).overwritePartitions()
    assert "overwrite by partition" in desilt.run("undo", table.name, env=lake.env, code=3).stderr


def test_pyicebergs_dynamic_overwrite_is_recognised(desilt, tmp_path):
    table = IcebergSubject(tmp_path)
    table.create([(1, "a", 1), (2, "b", 2)])
    desilt("compact", table.name, "--partition-by", "none", "--dry-run", env=table.env)
    table.load().dynamic_partition_overwrite(as_arrow([(3, "a", 3)]))
    version = table.load().current_snapshot().snapshot_id
    assert_refused(desilt, table.name, version, "--partition-by", "none", env=table.env)


@pytest.mark.parametrize(
    ("command", "code", "moves"),
    [
        (["compact"], 0, False),
        (["compact", "--partition-by", "part"], 3, False),
        (["auto", "--once", "--settle-after", "0s"], 0, False),
        (["compact", CHECKED], 0, True),
    ],
)
def test_an_overwrite_during_an_iceberg_move_stops_it(desilt, s3, tmp_path, command, code, moves):
    properties = sqlite_properties(tmp_path) | s3.iceberg_properties
    table = IcebergSubject(tmp_path, properties | {"warehouse": f"s3://lake/{tmp_path.name}"})
    table.create([(9, "z", 9)])
    with table.load().update_spec() as spec:
        spec.add_identity("value")
    old_spec = table.load().spec().spec_id
    rows = [(n, "a", n) for n in range(4)]
    table.append(rows)
    with table.load().update_spec() as spec:
        spec.remove_field("value")
    # The job replaces none of the files that are to merge, so it is no conflict as such.
    waiting = [as_arrow([(10, "z", 10)])]

    def overwrite_once(request):
        if waiting and request.method == "PUT" and ".parquet" in request.path:
            table.load().dynamic_partition_overwrite(waiting.pop())

    with proxy(s3, overwrite_once) as between:
        env = catalog_env(table.properties | {"s3.endpoint": between.endpoint})
        done = desilt.run(command[0], table.name, *command[1:], env=env, code=code)

    assert not waiting and table.rows() == [*rows, (10, "z", 10)]
    specs = [task.file.spec_id for task in table.load().scan().plan_files()]
    assert specs.count(old_spec) == (0 if moves else 4)
    if code:
        assert "may overwrite by partition" in done.stderr
