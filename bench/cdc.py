#!/usr/bin/env python3
"""Times compaction of an Iceberg table that a change stream wrote, with deletes of both kinds.

Each commit upserts rows as Flink does: a data file, equality deletes of its keys, and position
deletes of the rows that changed again within the commit. Spark runs rewrite_data_files. Polars
cannot read equality deletes, so it is given the files and does the joins itself, with no commit.
"""

import argparse
import importlib
import shutil
import sys
import time
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from make import SALES
from measure import BINARY, DATA, MB, ROOT, Run, alternate, print_header, print_row, run, run_python
from shapes import spark_session

sys.path.append(str(ROOT / "tests"))
iceberg = importlib.import_module("support.iceberg")

HOME = DATA / "cdc"
COMMITS = 400
ROWS_PER_COMMIT = 12_800
# These shares of a commit's rows replace an earlier row, and are deleted again by position.
UPDATED, SUPERSEDED = 0.2, 0.02

POLARS = """
def scan(kind):
    rows = pl.scan_parquet(f"{sys.argv[1]}/{kind}-*.parquet", include_file_paths="path")
    return rows.with_columns(commit=pl.col("path").str.slice(-14, 6).cast(pl.Int32)).drop("path")
rows = scan("data").with_columns(pos=pl.int_range(pl.len()).over("commit"))
rows = rows.join(scan("positions").select("commit", "pos"), on=["commit", "pos"], how="anti")
last = scan("keys").group_by("sale_id").agg(deleted=pl.col("commit").max())
rows = rows.join(last, on="sale_id", how="left").filter(pl.col("deleted") <= pl.col("commit"))
rows.drop("commit", "pos", "deleted").sink_parquet(sys.argv[2], compression="zstd")
"""


def commit_rows(number: int, random: np.random.Generator) -> pa.Table:
    first = number * ROWS_PER_COMMIT
    params = {"first": first, "rows": ROWS_PER_COMMIT, "day": "2026-12-01", "seed": 1}
    rows: pa.Table = duckdb.execute(SALES, params).to_arrow_table()
    keys = np.arange(first, first + ROWS_PER_COMMIT)
    updates = min(first, int(UPDATED * ROWS_PER_COMMIT))
    keys[:updates] = random.choice(max(1, first), updates, replace=False)
    columns = dict(zip(rows.column_names, rows.columns, strict=True)) | {"sale_id": pa.array(keys)}
    return iceberg.with_ids(**{name: (n + 1, columns[name]) for n, name in enumerate(columns)})


def build(lake: Any, commits: int) -> Any:
    random = np.random.default_rng(1)
    sample = HOME / "sample.parquet"
    pq.write_table(commit_rows(0, random), sample)
    columns = lake.spark.read.parquet(str(sample)).schema.toDDL()
    table = lake.create(columns, **{"write.target-file-size-bytes": 256 * MB})
    handle = table.java()
    folder = table.root / "data"
    folder.mkdir()
    key_ids = lake.spark._sc._gateway.new_array(lake.spark._jvm.int, 1)
    key_ids[0] = 1

    def write(builder: Any, path: Path, rows: pa.Table) -> Any:
        pq.write_table(rows, path, compression="zstd", store_decimal_as_integer=True)
        builder = builder.withPath(str(path)).withFileSizeInBytes(path.stat().st_size)
        return builder.withRecordCount(len(rows)).build()

    for number in range(commits):
        rows = commit_rows(number, random)
        data, keys, positions = (
            folder / f"{kind}-{number:06}.parquet" for kind in ("data", "keys", "positions")
        )
        dropped = np.flatnonzero(random.random(len(rows)) < SUPERSEDED)
        by_position = iceberg.with_ids(
            file_path=(iceberg.FILE_PATH, pa.array([str(data)] * len(dropped))),
            pos=(iceberg.POS, pa.array(dropped)),
        )
        deletes = lake.java.FileMetadata.deleteFileBuilder
        by_key = deletes(handle.spec()).ofEqualityDeletes(key_ids)
        of_one_file = deletes(handle.spec()).ofPositionDeletes().withReferencedDataFile(str(data))
        change = handle.newRowDelta()
        change.addRows(write(lake.java.DataFiles.builder(handle.spec()), data, rows))
        change.addDeletes(write(by_key, keys, rows.select(["sale_id"])))
        change.addDeletes(write(of_one_file, positions, by_position))
        change.commit()
    return table


def checksum(rows: Any) -> object:
    return rows.selectExpr("count(*)", "bit_xor(xxhash64(*))").first()


def main(scale: float, runs: int, with_spark: bool) -> None:
    shutil.rmtree(HOME, ignore_errors=True)
    lake = iceberg.Lake(spark_session(DATA / "scratch"), HOME)
    # Iceberg's vectorized reader rejects the RLE booleans that PyArrow may write.
    lake.spark.conf.set("spark.sql.iceberg.vectorization.enabled", "false")
    table = build(lake, int(COMMITS * scale))
    catalog = HOME / "catalog.db"
    saved = catalog.read_bytes()
    merged = HOME / "polars.parquet"

    def rewrite_data_files() -> Run:
        catalog.write_bytes(saved)
        start = time.perf_counter()
        table.sql(f"call lake.system.rewrite_data_files('{table.identifier}')")
        return Run(time.perf_counter() - start, 0)

    def polars() -> Run:
        return run_python(POLARS, table.root / "data", merged, setup="import polars as pl")

    def desilt() -> Run:
        catalog.write_bytes(saved)
        return run([BINARY, "compact", table.name], lake.env)

    peers = {"Polars": polars}
    if with_spark:
        rewrite_data_files()  # Warms the JVM.
        peers["Spark"] = rewrite_data_files
    results = alternate(peers | {"Desilt": desilt}, runs)
    if checksum(lake.spark.table(table.name)) != checksum(lake.spark.read.parquet(str(merged))):
        raise SystemExit("the rows differ from those of Polars")
    speed_up = min(results[peer].seconds for peer in peers) / results["Desilt"].seconds
    print_header(*results, "Speed-up")
    print_row(*(result.time_and_memory() for result in results.values()), f"{speed_up:.1f}x")


if __name__ == "__main__":
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("--scale", type=float, default=1.0)
    cli.add_argument("--runs", type=int, default=3)
    cli.add_argument("--no-spark", action="store_true", help="do not time rewrite_data_files")
    args = cli.parse_args()
    main(args.scale, args.runs, not args.no_spark)
