#!/usr/bin/env python3
"""Times desilt.spark on a cluster of two executors, beside what Spark does without it."""

import argparse
import importlib
import json
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from measure import BINARY, DATA, MB, ROOT, Run, alternate, fresh_copy, print_header, print_row, run
from shapes import table

sys.path += [str(ROOT / "python" / "src"), str(ROOT / "tests")]

import desilt
from desilt.results.maintenance import PlannedTask
from desilt.spark._schedule import pack_batches

TARGET = 256 * MB
WORK = DATA / "spark-work"
# The tests' settings favour a quick start. These are Spark's own defaults again.
FULL_SPEED = {
    "spark.driver.extraJavaOptions": "-Duser.timezone=UTC",
    "spark.driver.memory": "3g",
    "spark.master": "local-cluster[2,1,3072]",
    "spark.executor.memory": "3g",
    "spark.sql.codegen.wholeStage": "true",
    "spark.sql.shuffle.partitions": "200",
    "spark.databricks.delta.snapshotPartitions": "2",
    "spark.databricks.delta.optimize.maxFileSize": str(TARGET),
    # Iceberg's vectorized reader rejects the RLE booleans that PyArrow writes.
    "spark.sql.iceberg.vectorization.enabled": "false",
    "spark.sql.catalog.lake": "org.apache.iceberg.spark.SparkCatalog",
    "spark.sql.catalog.lake.type": "jdbc",
    "spark.sql.catalog.lake.uri": f"jdbc:sqlite:{WORK}/catalog.db",
    "spark.sql.catalog.lake.warehouse": str(WORK / "warehouse"),
    "spark.sql.catalog.lake.cache-enabled": "false",
}


def timed(job: Callable[[], object]) -> Run:
    os.sync()
    start = time.perf_counter()
    job()
    return Run(time.perf_counter() - start, 0)


def checksum(rows: Any) -> object:
    return rows.selectExpr("count(*)", "sum(cast(xxhash64(*) as decimal(38)))").first()


def report_race(label: str, results: dict[str, Run], ours: Any, theirs: Any) -> None:
    if checksum(ours) != checksum(theirs):
        raise SystemExit(f"{label}: the rows differ from Spark's")
    desilt_time = results["desilt"].seconds
    spark_time = results["spark"].seconds
    print_header("Table", "desilt.spark.compact", "Spark", "Speed-up")
    print_row(
        label, f"{desilt_time:.2f} s", f"{spark_time:.2f} s", f"{spark_time / desilt_time:.1f}x"
    )


def delta(spark: Any, scale: float, runs: int) -> None:
    source = table("stream", scale)

    def ours() -> Run:
        copy = fresh_copy(source, WORK / "desilt")
        return timed(lambda: desilt.spark.compact(spark, copy, target_size=TARGET))

    def theirs() -> Run:
        copy = fresh_copy(source, WORK / "spark")
        spark._jvm.org.apache.spark.sql.delta.DeltaLog.clearCache()
        return timed(lambda: spark.sql(f"OPTIMIZE delta.`{copy}`").collect())

    results = alternate({"desilt": ours, "spark": theirs}, runs)
    tables = [spark.read.format("delta").load(str(WORK / name)) for name in results]
    report_race("Delta, against OPTIMIZE", results, *tables)


def iceberg(spark: Any, scale: float, runs: int) -> None:
    source = WORK / "files"
    for folder in table("stream", scale).glob("sale_date=*"):
        fresh_copy(folder, source / folder.name)
    columns = spark.read.option("basePath", str(source)).parquet(str(next(source.glob("*/*"))))

    def fresh(name: str) -> None:
        spark.sql(f"DROP TABLE IF EXISTS lake.db.{name}")
        spark.sql(
            f"CREATE TABLE lake.db.{name} ({columns.schema.toDDL()}) USING iceberg"
            " PARTITIONED BY (sale_date) TBLPROPERTIES ('write.parquet.compression-codec' ="
            f" 'snappy', 'write.target-file-size-bytes' = {TARGET})"
        )
        spark.sql(
            f"CALL lake.system.add_files('db.{name}', '`parquet`.`{source}`', parallelism => 2)"
        )

    def ours() -> Run:
        fresh("desilt")
        return timed(lambda: desilt.spark.compact(spark, "lake.db.desilt"))

    def theirs() -> Run:
        fresh("spark")
        return timed(lambda: spark.sql("CALL lake.system.rewrite_data_files('db.spark')").collect())

    results = alternate({"desilt": ours, "spark": theirs}, runs)
    tables = [spark.table(f"lake.db.{name}") for name in results]
    report_race("Iceberg, against rewrite_data_files", results, *tables)


def sales(spark: Any, rows: float, day: str) -> Any:
    return spark.range(0, int(rows), 1, 40).selectExpr(
        "id",
        f"date_add(date '2026-01-01', int({day})) as day",
        "pmod(hash(id, 1), 500) as store",
        "pmod(hash(id, 2), 2000000) as customer",
        "concat('SKU-', pmod(hash(id, 3), 20000)) as sku",
        "pmod(hash(id, 4), 50000) / 100 as price",
        "md5(string(id)) as ref",
    )


def report_write(label: str, rows: Any, *partition_by: str, measured: str = "") -> None:
    out = WORK / "written"
    shutil.rmtree(out, ignore_errors=True)
    seconds = timed(lambda: rows.write.partitionBy(*partition_by).parquet(str(out))).seconds
    sizes = sorted(path.stat().st_size / MB for path in (out / measured).rglob("*.parquet"))
    spread = " / ".join(f"{size:.2f}" for size in (sizes[0], sizes[len(sizes) // 2], sizes[-1]))
    print_row(label, len(list(out.rglob("*.parquet"))), spread, f"{seconds:.1f} s")


def print_write_header(spark: Any) -> None:
    spark.range(100).write.parquet(str(WORK / "warm"), "overwrite")
    print_header("Write", "Files", "Least / median / largest, MB", "Time")


def shape(spark: Any, scale: float, _: int) -> None:
    print_write_header(spark)
    wide = sales(spark, 1_000_000 * scale, "id % 30").repartition(200, "customer")
    report_write("200 tasks, 30 dates, with shape", desilt.spark.shape(wide, "day"), "day")
    report_write("without", wide, "day")
    skewed = sales(spark, 4_000_000 * scale, "if(id % 10 > 0, 0, 1 + (id div 10) % 29)")
    shaped = desilt.spark.shape(skewed, "day", "32MB")
    report_write("90% in one date, shaped to 32 MB", shaped, "day", measured="day=2026-01-01")


def tune(spark: Any, scale: float, _: int) -> None:
    print_write_header(spark)
    for tuned in (True, False):
        session = spark.newSession()
        session.conf.set("spark.sql.shuffle.partitions", "200")
        session.conf.set("spark.sql.adaptive.enabled", "false")
        if tuned:
            desilt.spark.tune(session)
        rows = sales(session, 1_000_000 * scale, "id % 100").dropDuplicates(["ref"])
        report_write(
            "200 shuffle partitions, 100 dates, with tune" if tuned else "without", rows, "day"
        )


def driver(scale: float) -> None:
    """Times the driver's steps on a huge table's log, with empty files for the tasks' output."""
    log = fresh_copy(table("log", scale), WORK / "log")
    plan_file = WORK / "plan"
    reports = []
    planning = run([BINARY, "plan", log, plan_file, "--json"])
    tasks = [PlannedTask(**task) for task in json.loads(planning.output)["tasks"]]
    batches: list[bytes] = []
    packing = timed(lambda: batches.extend(pack_batches(plan_file, tasks, 64)))
    with plan_file.open() as lines:
        plan_id = json.loads(next(lines))["id"]
        for task in map(json.loads, lines):
            output = Path(task["dir"], f"merged-{task['task']}.parquet")
            output.parent.mkdir(exist_ok=True)
            output.touch()
            added = {"path": str(output), "rows": sum(file["rows"] for file in task["inputs"])}
            reports.append({"task": task["task"], "added": [added]})
    (WORK / "results.json").write_text(json.dumps({"plan": plan_id, "tasks": reports}))
    committing = run([BINARY, "commit", plan_file, WORK / "results.json", "--json"])
    committed = json.loads(committing.output)
    print_header("Driver's step", "Time", "Peak memory", "Result")
    plan_size = f"{len(tasks)} tasks, {plan_file.stat().st_size / MB:.0f} MB"
    print_row("plan", f"{planning.seconds:.1f} s", f"{planning.peak_mb:.0f} MB", plan_size)
    print_row("pack", f"{packing.seconds:.1f} s", "", f"{sum(map(len, batches)) / MB:.0f} MB")
    landed = f"{committed['files_removed']:,} files in {committed['commits']} commits"
    print_row("commit", f"{committing.seconds:.1f} s", f"{committing.peak_mb:.0f} MB", landed)


ON_CLUSTER = {job.__name__: job for job in (delta, iceberg, shape, tune)}

if __name__ == "__main__":
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("jobs", nargs="*", default=["driver", *ON_CLUSTER])
    cli.add_argument("--scale", type=float, default=1.0)
    cli.add_argument("--runs", type=int, default=3)
    args = cli.parse_args()
    shutil.rmtree(WORK, ignore_errors=True)
    WORK.mkdir(parents=True)
    if "driver" in args.jobs:
        driver(args.scale)
    jobs = [ON_CLUSTER[name] for name in args.jobs if name != "driver"]
    if jobs:
        with tempfile.TemporaryDirectory() as scratch:
            start_cluster = importlib.import_module("support.cluster").start_cluster
            cluster = start_cluster(Path(scratch), FULL_SPEED)
            for job in jobs:
                job(cluster, args.scale, args.runs)
            cluster.stop()
    shutil.rmtree(WORK)
