#!/usr/bin/env python3
"""Times the re-partitioning of a table of 6,000 files, one for each date and store.

`delta` and `iceberg` move it to date alone. `split` moves it to a column of which each file has
every value. `memory` gives Desilt a tenth of the table's size, or 128 MB at least.
"""

import argparse
import shutil
from pathlib import Path
from typing import Any

from measure import (
    BINARY,
    DATA,
    MB,
    Run,
    command_line,
    fresh_copy,
    print_header,
    print_row,
    run,
    run_python,
    warm,
    write_files,
)
from peers import attach_catalog, compare_outputs, iceberg_files, race, timed
from pyiceberg.catalog import load_catalog
from run import live_files
from scans import spark

DAYS, STORES, ROWS = 30, 200, 30_000_000
DELTA_RS = """
rows = QueryBuilder().register("t", DeltaTable(sys.argv[1])).execute("select * from t")
write_deltalake(sys.argv[1], rows, mode="overwrite", schema_mode="overwrite",
                partition_by=[sys.argv[2]])
"""
COLUMNS = "id,sale_date,store,till,customer,sku,price,ref"
# Where the new partitions are folders of the old ones, one statement for each is quickest.
POLARS = """
by, codec, columns = args
hive = dict(hive_partitioning=True, hive_schema={"sale_date": pl.Date, "store": pl.Int32})
if by == "sale_date":
    for n, day in enumerate(glob.glob(source + "/sale_date=*")):
        rows = pl.scan_parquet(f"{day}/*/*.parquet", **hive).select(columns.split(","))
        rows.sink_parquet(f"{out}/{n}.parquet", compression=codec)
else:
    rows = pl.scan_parquet(f"{source}/*/*/*.parquet", **hive).select(by, *columns.split(","))
    rows.sink_parquet(pl.PartitionBy(out, key=by, include_key=False), compression=codec)
"""
DUCKDB = """
by, codec, columns = args
db = duckdb.connect(config={"memory_limit": "10GB", "preserve_insertion_order": False})
db.execute("set enable_progress_bar = false")
def read(folder):
    return f"read_parquet('{folder}/*/*.parquet', hive_types = {{'sale_date': date, 'store': int}})"
if by == "sale_date":
    for n, day in enumerate(glob.glob(source + "/sale_date=*")):
        rows = f"select {columns} from {read(day)}"
        db.execute(f"copy ({rows}) to '{out}/{n}.parquet' (compression {codec})")
else:
    rows = f"select {by}, {columns} from {read(source + '/*')}"
    db.execute(f"copy ({rows}) to '{out}' (format parquet, partition_by {by}, compression {codec})")
"""


def sales(scale: float) -> Any:
    """The rows of each partition come together, so that Spark writes one file for it."""
    each = max(1, int(ROWS * scale) // (DAYS * STORES))
    return (
        spark()
        .range(0, each * DAYS * STORES, 1, DAYS)
        .selectExpr(
            "id",
            f"date_add(date '2026-01-01', int(id div {each * STORES})) as sale_date",
            f"int(id div {each} % {STORES}) as store",
            "pmod(hash(id, 1), 7) as till",
            "pmod(hash(id, 2), 2000000) as customer",
            "concat('SKU-', pmod(hash(id, 3), 20000)) as sku",
            "pmod(hash(id, 4), 50000) / 100 as price",
            "md5(string(id)) as ref",
        )
    )


def delta_table(scale: float) -> Path:
    """Returns the Delta table, building it the first time."""
    root = DATA / f"stores-x{scale:g}"
    if not (root / "_delta_log" / f"{0:020}.json").exists():
        shutil.rmtree(root, ignore_errors=True)
        sales(scale).write.format("delta").partitionBy("sale_date", "store").save(str(root))
    return root


def delta(by: str, args: argparse.Namespace) -> None:
    source = delta_table(args.scale)
    stored = COLUMNS.replace(f"{by},", "")

    def desilt() -> Run:
        return run([BINARY, "compact", fresh_copy(source, DATA / "desilt"), "--partition-by", by])

    def delta_rs() -> Run:
        setup = "from deltalake import DeltaTable, QueryBuilder, write_deltalake"
        return run_python(DELTA_RS, fresh_copy(source, DATA / "delta-rs"), by, setup=setup)

    def overwrite() -> Run:
        copy = str(fresh_copy(source, DATA / "overwritten"))
        spark()._jvm.org.apache.spark.sql.delta.DeltaLog.clearCache()

        def job() -> None:
            rows = spark().read.format("delta").load(copy).repartition(DAYS, by)
            writer = rows.write.format("delta").mode("overwrite").option("overwriteSchema", True)
            writer.partitionBy(by).save(copy)

        return timed(job)

    contenders = {
        "desilt": desilt,
        "polars": lambda: write_files("polars", POLARS, source, by, "snappy", stored),
        "duckdb": lambda: write_files("duckdb", DUCKDB, source, by, "snappy", stored),
        "delta-rs": delta_rs,
        "spark": overwrite,
    }
    peers = race(f"Delta, by {by}", contenders, args)
    compare_outputs(live_files(DATA / "desilt"), peers)


def memory(scale: float) -> None:
    source = delta_table(scale)
    size = sum(file.stat().st_size for file in source.glob("*/*/*.parquet")) // MB
    budget = max(128, size // 10)
    print_header("Table", "--memory", "Change", "Time and peak")
    for change in ("--partition-by=sale_date", "--partition-by=till", "--cluster-by=store,sku"):
        copy = fresh_copy(source, DATA / "desilt")
        done = run([BINARY, "compact", copy, change, f"--memory={budget}MB", f"--temp-dir={DATA}"])
        print_row(f"{size} MB", f"{budget} MB", change, done.time_and_memory())


def iceberg(args: argparse.Namespace) -> None:
    home = DATA / "stores-iceberg"
    shutil.rmtree(home, ignore_errors=True)
    home.mkdir()
    attach_catalog("lake", home)
    name = "lake.db.sales"
    writer = sales(args.scale).writeTo(name).using("iceberg")
    writer = writer.tableProperty("write.distribution-mode", "none")
    writer.partitionedBy("sale_date", "store").create()
    first = spark().sql(f"select snapshot_id from {name}.snapshots").first()[0]
    spark().sql(f"alter table {name} drop partition field store")
    folder = home / "db" / "sales" / "data"
    uri = f"sqlite:///{home}/catalog.db"

    def roll_back() -> None:
        spark().sql(f"call lake.system.set_current_snapshot('db.sales', {first})")
        for file in folder.glob("*/*.parquet"):
            file.unlink()
        warm(folder)

    def desilt() -> Run:
        roll_back()
        return run([BINARY, "compact", name], {"PYICEBERG_CATALOG__LAKE__URI": uri})

    def rewrite() -> Run:
        roll_back()
        call = "call lake.system.rewrite_data_files('db.sales')"
        return timed(lambda: spark().sql(call).collect())

    contenders = {
        "desilt": desilt,
        "polars": lambda: write_files("polars", POLARS, folder, "sale_date", "zstd", COLUMNS),
        "duckdb": lambda: write_files("duckdb", DUCKDB, folder, "sale_date", "zstd", COLUMNS),
        "spark": rewrite,
    }
    peers = race("Iceberg, by sale_date", contenders, args)
    compare_outputs(iceberg_files(load_catalog("lake", uri=uri).load_table("db.sales")), peers)


if __name__ == "__main__":
    cli = command_line(__doc__, ["polars", "duckdb", "delta-rs", "spark"])
    cli.add_argument("parts", nargs="*", default=["delta", "split", "memory", "iceberg"])
    args = cli.parse_args()
    if "delta" in args.parts:
        delta("sale_date", args)
    if "split" in args.parts:
        delta("till", args)
    if "memory" in args.parts:
        memory(args.scale)
    if "iceberg" in args.parts:
        iceberg(args)
