"""Real Spark jobs make each kind of cause, and then run the very code of its remedies."""

import contextlib
import os
import random
import shlex

import pytest
from deltalake import DeltaTable
from support.sized import KB, MB, sparse_parquet

# Tiny shuffles stand in for large ones only if AQE leaves them apart.
WIDE_SHUFFLE = {
    "spark.sql.shuffle.partitions": "8",
    "spark.sql.adaptive.coalescePartitions.minPartitionSize": "1b",
    "spark.sql.adaptive.coalescePartitions.minPartitionNum": "100",
}


@contextlib.contextmanager
def settings(spark, conf=None):
    """Also takes back whatever a remedy sets."""
    before = spark.conf.getAll
    try:
        for key, value in (conf or {}).items():
            spark.conf.set(key, value)
        yield
    finally:
        for key, value in spark.conf.getAll.items():
            if key not in before:
                spark.conf.unset(key)
            elif value != before[key]:
                spark.conf.set(key, before[key])


def data_files(path):
    return [file for file in path.rglob("*.parquet") if "_delta_log" not in file.parts]


def remedies(desilt, table, kind, *flags):
    """Checks that why names the kind first, and returns its remedies by name, best first."""
    cause = desilt("why", table, *flags)["causes"][0]
    assert cause["kind"] == kind, cause["evidence"]
    assert cause["remedy"].endswith(cause["remedies"][0]["code"])
    return {remedy["name"]: remedy for remedy in cause["remedies"]}


def paste(remedy, **names):
    exec(remedy["code"], names)
    return names


def assert_predicted(files, remedy, writes_a_day=None):
    assert files == pytest.approx(remedy["files_per_write"], rel=0.2), remedy
    if writes_a_day:
        assert files * writes_a_day == pytest.approx(remedy["files_per_day"], rel=0.2), remedy


def finish(writer, tmp_path, name, target=None):
    """Runs a stream until it has caught up."""
    query = writer.option("checkpointLocation", str(tmp_path / f"{name}-checkpoint"))
    query = query.start(str(target)) if target else query.start()
    while query.isActive and not query.lastProgress:
        query.awaitTermination(0.1)
    query.stop()
    assert query.exception() is None


def sales(spark, days):
    columns = ["id", "md5(string(id)) as ref", f"date_add('2026-01-01', int(id % {days})) as day"]
    return spark.range(0, 3000, 1, 2).selectExpr(*columns)


def test_shuffle_fanout(desilt, spark, tmp_path):
    def job(name, remedy=None):
        with settings(spark, WIDE_SHUFFLE):
            df = sales(spark, 4).dropDuplicates(["ref"])
            df = paste(remedy, df=df, spark=spark)["df"] if remedy else df
            needs_delta = name in ("before", "optimized-write")
            writer = df.write.format("delta" if needs_delta else "parquet")
            writer.partitionBy("day").save(str(tmp_path / name))
        return len(data_files(tmp_path / name))

    assert job("before") == 32
    (writer,) = desilt("why", tmp_path / "before")["writers"]
    assert (writer["tasks"], writer["partitions"], writer["files_per_write"]) == (8, 4, 32)
    found = remedies(desilt, tmp_path / "before", "shuffle-fanout")
    del found["auto-compaction"]
    assert list(found) == [
        *("repartition", "max-records", "optimized-write", "rebalance"),
        *("coalesce", "adaptive", "shuffle-partitions"),
    ]
    for name, remedy in found.items():
        assert_predicted(job(name, remedy), remedy)

    day_size = sum(file.stat().st_size for file in data_files(tmp_path / "before")) // 4
    target = ["--target-size", int(day_size / 2.5)]
    first, *_ = remedies(desilt, tmp_path / "before", "shuffle-fanout", *target).values()
    assert (first["name"], first["files_per_write"]) == ("max-records", 12)
    assert_predicted(job("cut", first), first)


def test_shuffle_fanout_in_iceberg(desilt, spark, tmp_path):
    catalog = {
        "spark.sql.catalog.why": "org.apache.iceberg.spark.SparkCatalog",
        "spark.sql.catalog.why.type": "hadoop",
        "spark.sql.catalog.why.warehouse": str(tmp_path),
    }
    with settings(spark, catalog):
        spark.sql(
            "create table why.db.t (id long, ref string, day date) using iceberg"
            " partitioned by (day(day)) tblproperties ('write.distribution-mode' = 'none')"
        )
        table, df = tmp_path / "db/t", sales(spark, 4).repartition(6)
        df.writeTo("why.db.t").append()
        remedy, *_ = remedies(desilt, table, "shuffle-fanout").values()
        paste(remedy, spark=spark)
        df.writeTo("why.db.t").append()
        assert_predicted(len(data_files(table)) - 24, remedy)

        sales(spark, 70).writeTo("why.db.t").overwritePartitions()
        (remedy,) = remedies(desilt, table, "over-partitioning").values()
        exec(remedy["code"].replace("catalog.namespace.name", "why.db.t"), {"spark": spark})
        before = len(data_files(table))
        sales(spark, 70).writeTo("why.db.t").append()
        assert_predicted(len(data_files(table)) - before, remedy)


def test_over_partitioning(desilt, spark, tmp_path):
    df = sales(spark, 70).coalesce(1)
    df.write.format("delta").partitionBy("day").save(str(tmp_path / "before"))
    (remedy,) = remedies(desilt, tmp_path / "before", "over-partitioning").values()
    assert "month of day" in remedy["title"]
    paste(remedy, df=df)["writer"].parquet(str(tmp_path / "after"))
    assert_predicted(len(data_files(tmp_path / "after")), remedy)


def test_skew(desilt, spark, tmp_path):
    country = "if(id % 100 < 5, concat('c', id % 100), 'US') as country"
    df = spark.range(0, 8000, 1, 4).selectExpr("id", "md5(string(id)) as ref", country)
    df.write.format("delta").partitionBy("country").save(str(tmp_path / "before"))
    target = data_files(tmp_path / "before/country=US")[0].stat().st_size
    remedy, *_ = remedies(desilt, tmp_path / "before", "skew", "--target-size", target).values()
    assert (remedy["name"], remedy["files_per_write"]) == ("salt", 5 + 4)
    paste(remedy, df=df)["df"].write.partitionBy("country").parquet(str(tmp_path / "after"))
    assert_predicted(len(data_files(tmp_path / "after")), remedy)
    assert len(data_files(tmp_path / "after/country=US")) > 1


def test_frequent_commits(desilt, spark, tmp_path):
    spark.range(0, 8000, 1, 8).write.parquet(str(tmp_path / "source"))
    source = spark.readStream.schema("id long")
    backlog = source.parquet(str(tmp_path / "source"))
    crumbs = source.option("maxFilesPerTrigger", 2).parquet(str(tmp_path / "source"))
    writer = crumbs.writeStream.format("delta").option("checkpointLocation", str(tmp_path / "ck"))
    query = writer.trigger(availableNow=True).start(str(tmp_path / "before"))
    query.awaitTermination()
    assert desilt("why", tmp_path / "before")["writers"][0]["id"] == query.id
    found = remedies(desilt, tmp_path / "before", "frequent-commits", "--max-delay", "1h")
    # All of the source arrived within one interval, so it is that interval's data.
    for name in ("trigger", "available-now"):
        finish(paste(found[name], df=backlog)["writer"], tmp_path, name, tmp_path / name)
        assert_predicted(len(data_files(tmp_path / name)), found[name], 24)


def test_a_streams_plain_folder_is_no_landing_zone(desilt, spark, tmp_path):
    spark.range(0, 9000, 1, 9).write.parquet(str(tmp_path / "source"))
    crumbs = spark.readStream.schema("id long").option("maxFilesPerTrigger", 1)
    writer = crumbs.parquet(str(tmp_path / "source")).writeStream.trigger(availableNow=True)
    writer = writer.option("checkpointLocation", str(tmp_path / "checkpoint"))
    writer.start(str(tmp_path / "sink")).awaitTermination()
    assert "trigger" in remedies(desilt, tmp_path / "sink", "frequent-commits")


def test_small_merges(desilt, spark, tmp_path):
    table = tmp_path / "table"

    def merge_batch(changes, _=None):
        changes.createOrReplaceTempView("changes")
        changes.sparkSession.sql(
            f"merge into delta.`{table}` t using changes c on t.id = c.id"
            " when matched then update set * when not matched then insert *"
        )

    def changes(batch):
        return spark.range(batch * 200, batch * 200 + 200, 1, 1).union(spark.range(1))

    spark.range(0, 200, 1, 1).write.format("delta").save(str(table))
    with settings(spark, WIDE_SHUFFLE | {"spark.sql.shuffle.partitions": "4"}):
        for batch in (1, 2, 3):
            merge_batch(changes(batch))
        remedy, *_ = remedies(desilt, table, "small-merges").values()
        changes(4).union(changes(5)).union(changes(6)).distinct().write.parquet(str(tmp_path / "c"))
        df = spark.readStream.schema("id long").parquet(str(tmp_path / "c"))
        before = len(data_files(table))
        finish(paste(remedy, spark=spark, df=df, merge_batch=merge_batch)["writer"], tmp_path, "m")
    assert_predicted(len(data_files(table)) - before, remedy, 96)


def test_trickle_inserts(desilt, spark, tmp_path):
    spark.sql(f"create table delta.`{tmp_path}` (id long) using delta")
    for n in range(4):
        spark.sql(f"insert into delta.`{tmp_path}` values ({n}), ({-n})")
    found = remedies(desilt, tmp_path, "trickle-inserts")
    rows = [(n,) for n in range(8)]
    df = paste(found["batch-inserts"], spark=spark, pending_rows=rows, schema="id long")["df"]
    df.write.format("delta").mode("append").save(str(tmp_path))
    assert_predicted(len(data_files(tmp_path)) - 8, found["batch-inserts"], 96)

    with settings(spark):
        paste(found["auto-compaction"], spark=spark)
        spark.range(0, 45, 1, 45).write.format("delta").mode("append").save(str(tmp_path))
    assert len(DeltaTable(tmp_path).file_uris()) == 1


def test_landing_zone(desilt, spark, tmp_path):
    landing = tmp_path / "landing zone"
    for n in range(9):
        spark.range(n, n + 1, 1, 1).write.mode("append").parquet(str(landing))
    found = remedies(desilt, landing, "landing-zone")
    writer = paste(found["available-now"], spark=spark, schema="id long")["writer"]
    finish(writer, tmp_path, "stream", tmp_path / "streamed")
    assert_predicted(len(data_files(tmp_path / "streamed")), found["available-now"], 96)

    _, command, source, _, *_ = shlex.split(found["ingest"]["code"])
    for file in data_files(landing):
        os.utime(file, (1e9, 1e9))
    assert_predicted(desilt(command, source, tmp_path / "t")["files_added"], found["ingest"], 96)


def spark_tasks(spark, folder, conf):
    with settings(spark, conf):
        return spark.read.schema("id long").parquet(str(folder)).rdd.getNumPartitions()


def model_tasks(desilt, folder, conf):
    flags = [f"--conf={key}={value}" for key, value in conf.items()]
    return desilt("health", folder, "--cores", 2, *flags)["tables"][0]["reads"]["now"]["tasks"]


@pytest.mark.parametrize("seed", range(12))
def test_read_tasks_equal_sparks_own(desilt, spark, tmp_path, seed):
    rng = random.Random(seed)
    for n in range(rng.randint(1, 150)):
        size = rng.choice([int(KB * 2 ** rng.uniform(0, rng.choice([10, 20]))), 128 * MB])
        sparse_parquet(tmp_path / f"day={n % 3}/{n}.parquet", size)
    choices = {
        "spark.sql.files.maxPartitionBytes": ["16m", "100MB", "1g"],
        "spark.sql.files.openCostInBytes": ["0", "100k", "64m"],
        "spark.sql.files.minPartitionNum": ["1", "500"],
        "spark.sql.files.maxPartitionNum": ["7", "30"],
    }
    conf = {key: rng.choice(values) for key, values in choices.items() if rng.random() < 0.4}
    assert model_tasks(desilt, tmp_path, conf) == spark_tasks(spark, tmp_path, conf)


def test_a_backfill_of_23040_files_reads_in_795_tasks(desilt, spark, tmp_path):
    sparse_parquet(tmp_path / "0.parquet", 434 * KB)
    for n in range(1, 23040):
        os.link(tmp_path / "0.parquet", tmp_path / f"{n}.parquet")
    assert model_tasks(desilt, tmp_path, {}) == spark_tasks(spark, tmp_path, {}) == 795
