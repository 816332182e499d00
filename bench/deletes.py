#!/usr/bin/env python3
"""Times the compaction of a table with deletion vectors beside its peers.

Polars reads vectors through delta-rs, which hangs on thousands of them. So Polars and DuckDB are
given the data files and the condition of the DELETE, which is less work than applying vectors.
"""

import argparse
import itertools
import shutil

from measure import BINARY, DATA, Run, command_line, fresh_copy, run, write_files
from peers import compare_outputs, race, timed
from run import live_files, optimize_with_delta_rs
from scans import spark
from shapes import table

# delta-rs 1.8 hangs on a table with thousands of vectors.
MAX_DELTA_RS_SCALE = 0.1
POLARS = """
for n, folder in enumerate(glob.glob(source + "/*=*")):
    rows = pl.scan_parquet(f"{folder}/*.parquet", hive_partitioning=False)
    rows = rows.filter(pl.col("customer_id") % 20 != 0).drop("sale_date")
    rows.sink_parquet(f"{out}/{n}.parquet", compression="snappy")
"""
DUCKDB = """
db = duckdb.connect(config={"preserve_insertion_order": False})
db.execute("set enable_progress_bar = false")
for n, folder in enumerate(glob.glob(source + "/*=*")):
    rows = f"select * exclude (sale_date) from '{folder}/*.parquet'"
    db.execute(f"copy ({rows} where customer_id % 20 != 0) to '{out}/{n}.parquet'")
"""
CHECKSUM = "select count(*), sum(hash(*)) from delta.`{}`"


def main(args: argparse.Namespace) -> None:
    source = table("deletes", args.scale)
    # Spark caches a table by its path, so each of its runs gets another.
    copies = (DATA / "optimized" / str(n) for n in itertools.count())
    shutil.rmtree(DATA / "optimized", ignore_errors=True)

    def optimize() -> Run:
        copy = fresh_copy(source, next(copies))
        return timed(lambda: spark().sql(f"optimize delta.`{copy}`").collect())

    contenders = {
        "desilt": lambda: run([BINARY, "compact", fresh_copy(source, DATA / "desilt")]),
        "polars": lambda: write_files("polars", POLARS, source),
        "duckdb": lambda: write_files("duckdb", DUCKDB, source),
        "spark": optimize,
    }
    if args.scale <= MAX_DELTA_RS_SCALE:
        copy = DATA / "delta-rs"
        contenders["delta-rs"] = lambda: optimize_with_delta_rs(fresh_copy(source, copy), "")
    if "spark" in args.peers:
        spark().conf.set("spark.databricks.delta.optimize.maxFileSize", 256 << 20)
        optimize()  # Warms the JVM.
    peers = race("Deletion vectors", contenders, args)
    compare_outputs(live_files(DATA / "desilt"), peers)
    if "spark" in peers:
        ours = spark().sql(CHECKSUM.format(DATA / "desilt")).collect()
        if ours != spark().sql(CHECKSUM.format(DATA / "optimized" / "0")).collect():
            raise SystemExit("the rows differ from Spark's")


if __name__ == "__main__":
    main(command_line(__doc__, ["polars", "duckdb", "delta-rs", "spark"]).parse_args())
