"""Remedies for Spark with small targets, odd names and paths. test_remedies.py has the rest."""

import os
import random

import pytest
from pyspark.sql.functions import lit
from support.jobs import settings, wide_shuffle
from support.remedies import assert_predicted, files, paste, remedies
from support.sized import KB, MB, sparse_parquet


def data_files(path):
    return [file for file in path.rglob("*.parquet") if "_delta_log" not in file.parts]


def sales(spark, days):
    columns = ["id", "md5(string(id)) as ref", f"date_add('2026-01-01', int(id % {days})) as day"]
    return spark.range(0, 3000, 1, 2).selectExpr(*columns)


def test_partitions_larger_than_the_target_are_cut(desilt, spark, tmp_path):
    df = sales(spark, 4).repartition(8)
    df.write.format("delta").partitionBy("day").save(str(tmp_path / "before"))
    day_size = sum(file.stat().st_size for file in data_files(tmp_path / "before")) // 4
    target = ["--target-size", int(day_size / 2.5)]
    first, *_ = remedies(desilt, tmp_path / "before", "shuffle-fanout", *target).values()
    assert (first["name"], first["files_per_write"]) == ("max-records", 12)
    with settings(spark):
        df = paste(first, df=df, spark=spark)["df"]
        df.write.partitionBy("day").parquet(str(tmp_path / "after"))
    assert_predicted(len(data_files(tmp_path / "after")), first)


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

        sales(spark, 70).writeTo("why.db.t").overwrite(lit(True))
        remedy = remedies(desilt, table, "over-partitioning")["coarser-partitions"]
        spark.catalog.setCurrentCatalog("why")
        try:
            paste(remedy, spark=spark)
        finally:
            spark.catalog.setCurrentCatalog("spark_catalog")
        before = len(data_files(table))
        sales(spark, 70).writeTo("why.db.t").append()
        assert_predicted(len(data_files(table)) - before, remedy)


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


def test_small_merges(desilt, spark, tmp_path):
    table = tmp_path / "it's `a` table"

    def changes(batch):
        return spark.range(batch * 200, batch * 200 + 200, 1, 5).union(spark.range(1))

    writer = spark.range(0, 200, 1, 1).write.format("delta")
    writer.option("delta.enableDeletionVectors", "true").save(str(table))
    with settings(spark, wide_shuffle(4)):
        for batch in (1, 2):
            changes(batch).createOrReplaceTempView("changes")
            spark.sql(
                f"merge into delta.`{str(table).replace('`', '``')}` t using changes c"
                " on t.id = c.id when matched then update set * when not matched then insert *"
            )
        remedy, *_ = remedies(desilt, table, "small-merges").values()
        assert "DeletionVectors" not in remedy["trade_off"]
        before = len(data_files(table))
        paste(remedy, spark=spark, df=changes(3).union(changes(4)).distinct())
    assert_predicted(len(data_files(table)) - before, remedy)
    assert spark.read.format("delta").load(str(table)).count() == 1000


def test_trickle_inserts(desilt, spark, tmp_path):
    spark.sql(f"create table delta.`{tmp_path}` (id long) using delta")
    with settings(spark, {"spark.databricks.delta.commitInfo.userMetadata": "ticker"}):
        for n in range(4):
            spark.sql(f"insert into delta.`{tmp_path}` values ({n}), ({-n})")
    assert desilt("why", tmp_path)["writers"][0]["job"] == "ticker"
    found = remedies(desilt, tmp_path, "trickle-inserts")
    df = paste(found["batch-inserts"], spark=spark, df=spark.range(8))["df"]
    df.write.format("delta").mode("append").save(str(tmp_path))
    assert_predicted(len(data_files(tmp_path)) - 8, found["batch-inserts"])

    with settings(spark):
        paste(found["auto-compaction"], spark=spark)
        spark.range(0, 45, 1, 45).write.format("delta").mode("append").save(str(tmp_path))
    assert files(tmp_path) == 1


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
