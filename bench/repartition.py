#!/usr/bin/env python3
"""Times the move from date+store partitions to date alone, beside delta-rs and a warm Spark.

The table has 6,000 files, or 30 for each of DESILT_BENCH_STORES.
The memory runs use a tenth of its size, or 128 MB at least.
"""

import argparse
import os
import shutil
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from measure import (
    BINARY,
    DATA,
    MB,
    Run,
    alternate,
    fresh_copy,
    print_header,
    print_row,
    run,
    run_python,
)
from shapes import spark_session

WORK = DATA / "repartition"
DAYS, ROWS = 30, 30_000_000
STORES = int(os.environ.get("DESILT_BENCH_STORES", 200))
DELTA_RS = """
rows = QueryBuilder().register("t", DeltaTable(sys.argv[1])).execute("select * from t")
write_deltalake(sys.argv[1], rows, mode="overwrite", schema_mode="overwrite",
                partition_by=["sale_date"])
"""
CATALOG = {
    "type": "jdbc",
    "uri": f"jdbc:sqlite:{WORK}/catalog.db",
    "warehouse": str(WORK / "warehouse"),
    "cache-enabled": "false",
}
ICEBERG_ENV = {
    "PYICEBERG_CATALOG__LAKE__TYPE": "sql",
    "PYICEBERG_CATALOG__LAKE__URI": f"sqlite:///{WORK}/catalog.db",
}


def sales(spark: Any, scale: float) -> Any:
    """The rows of each partition come together, so that Spark writes one file for it."""
    each = max(1, int(ROWS * scale) // (DAYS * STORES))
    return spark.range(0, each * DAYS * STORES, 1, DAYS).selectExpr(
        "id",
        f"date_add(date '2026-01-01', int(id div {each * STORES})) as sale_date",
        f"int(id div {each} % {STORES}) as store",
        "pmod(hash(id, 1), 7) as till",
        "pmod(hash(id, 2), 2000000) as customer",
        "concat('SKU-', pmod(hash(id, 3), 20000)) as sku",
        "pmod(hash(id, 4), 50000) / 100 as price",
        "md5(string(id)) as ref",
    )


def timed(job: Callable[[], object]) -> Run:
    start = time.perf_counter()
    job()
    return Run(time.perf_counter() - start, 0)


def check_rows(expected: Any, found: Any) -> None:
    checksum = ["count(*)", f"sum(hash({', '.join(expected.columns)}))"]
    if expected.selectExpr(*checksum).first() != found.selectExpr(*checksum).first():
        raise SystemExit("the rows have changed")


def print_race(label: str, results: dict[str, Run]) -> None:
    fastest_peer = min(result.seconds for name, result in results.items() if name != "Desilt")
    speed_up = fastest_peer / results["Desilt"].seconds
    print_header("Format", *results, "Speed-up")
    print_row(label, *(f"{r.seconds:.2f} s" for r in results.values()), f"{speed_up:.1f}x")


def delta(spark: Any, source: Path, runs: int) -> None:
    def desilt() -> Run:
        copy = fresh_copy(source, WORK / "desilt")
        return run([BINARY, "compact", copy, "--partition-by", "sale_date"])

    def delta_rs() -> Run:
        setup = "from deltalake import DeltaTable, QueryBuilder, write_deltalake"
        return run_python(DELTA_RS, fresh_copy(source, WORK / "delta-rs"), setup=setup)

    def overwrite() -> Run:
        copy = str(fresh_copy(source, WORK / "spark"))
        spark._jvm.org.apache.spark.sql.delta.DeltaLog.clearCache()

        def job() -> None:
            rows = spark.read.format("delta").load(copy).repartition(DAYS, "sale_date")
            writer = rows.write.format("delta").mode("overwrite").option("overwriteSchema", True)
            writer.partitionBy("sale_date").save(copy)

        return timed(job)

    results = alternate({"Desilt": desilt, "delta-rs": delta_rs, "Spark": overwrite}, runs)
    check_rows(*(spark.read.format("delta").load(str(p)) for p in (source, WORK / "desilt")))
    print_race("Delta", results)


def memory(source: Path) -> None:
    size = sum(file.stat().st_size for file in source.glob("*/*/*.parquet")) // MB
    budget = max(128, size // 10)
    print_header("Table", "--memory", "Change", "Time and peak")
    for change in ("--partition-by=sale_date", "--partition-by=till", "--cluster-by=store,sku"):
        copy = fresh_copy(source, WORK / "desilt")
        done = run([BINARY, "compact", copy, change, f"--memory={budget}MB", f"--temp-dir={WORK}"])
        print_row(f"{size} MB", f"{budget} MB", change, done.time_and_memory())


def iceberg(spark: Any, scale: float, runs: int) -> None:
    spark.conf.set("spark.sql.catalog.lake", "org.apache.iceberg.spark.SparkCatalog")
    for key, value in CATALOG.items():
        spark.conf.set(f"spark.sql.catalog.lake.{key}", value)
    name = "lake.db.sales"
    writer = sales(spark, scale).writeTo(name).using("iceberg")
    writer.tableProperty("write.distribution-mode", "none").partitionedBy(
        "sale_date", "store"
    ).create()
    first = spark.sql(f"select snapshot_id from {name}.snapshots").first()[0]
    spark.sql(f"alter table {name} drop partition field store")

    def roll_back() -> None:
        spark.sql(f"call lake.system.set_current_snapshot('db.sales', {first})")

    def desilt() -> Run:
        roll_back()
        return run([BINARY, "compact", name], ICEBERG_ENV)

    def rewrite() -> Run:
        roll_back()
        return timed(lambda: spark.sql("call lake.system.rewrite_data_files('db.sales')").collect())

    results = alternate({"Spark": rewrite, "Desilt": desilt}, runs)
    check_rows(sales(spark, scale), spark.table(name))
    print_race(f"Iceberg, into {spark.table(f'{name}.files').count()} files", results)


def main(scale: float, runs: int) -> None:
    shutil.rmtree(WORK, ignore_errors=True)
    WORK.mkdir(parents=True)
    spark = spark_session(DATA / "scratch")
    source = WORK / "source"
    sales(spark, scale).write.format("delta").partitionBy("sale_date", "store").save(str(source))
    delta(spark, source, runs)
    memory(source)
    iceberg(spark, scale, runs)


if __name__ == "__main__":
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("--scale", type=float, default=1.0)
    cli.add_argument("--runs", type=int, default=3)
    args = cli.parse_args()
    main(args.scale, args.runs)
