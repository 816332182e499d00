#!/usr/bin/env python3
"""Times the compaction of a table with deletion vectors beside its peers."""

import argparse
import shutil
import time

from make import DAYS
from measure import (
    BINARY,
    DATA,
    Run,
    alternate,
    fresh_copy,
    print_header,
    print_row,
    run,
    run_python,
    warm,
)
from shapes import spark_session, table

# delta-rs 1.8 hangs on a table with thousands of vectors.
MAX_DELTA_RS_SCALE = 0.1
DELTA_RS = "DeltaTable(sys.argv[1]).optimize.compact(target_size=256 << 20)"
# Polars writes one file for each partition, and commits nothing.
POLARS = """
for day in sys.argv[3:]:
    rows = pl.scan_delta(sys.argv[1]).filter(pl.col("sale_date") == date.fromisoformat(day))
    rows.drop("sale_date").sink_parquet(f"{sys.argv[2]}/{day}.parquet", compression="snappy")
"""
CHECKSUM = "select count(*), sum(hash(*)) from delta.`{}`"


def main(scale: float, runs: int) -> None:
    source = table("deletes", scale)
    spark = spark_session(DATA / "scratch")
    spark.conf.set("spark.databricks.delta.optimize.maxFileSize", 256 << 20)
    copies = [DATA / f"spark-{n}" for n in range(runs + 1)]
    unused = iter(copies)

    def optimize() -> Run:
        copy = fresh_copy(source, next(unused))
        start = time.perf_counter()
        spark.sql(f"optimize delta.`{copy}`").collect()
        return Run(time.perf_counter() - start, 0)

    def desilt() -> Run:
        return run([BINARY, "compact", fresh_copy(source, DATA / "desilt")])

    def delta_rs() -> Run:
        setup = "import signal; signal.alarm(60); from deltalake import DeltaTable"
        return run_python(DELTA_RS, fresh_copy(source, DATA / "delta-rs"), setup=setup)

    def polars() -> Run:
        out = DATA / "polars"
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir()
        warm(source)
        setup = "import deltalake, polars as pl; from datetime import date"
        return run_python(POLARS, source, out, *DAYS, setup=setup)

    optimize()  # Warms the JVM.
    peers = {"Spark": optimize, "Polars": polars}
    if scale <= MAX_DELTA_RS_SCALE:
        peers["delta-rs"] = delta_rs
    results = alternate({"Desilt": desilt} | peers, runs)
    ours = spark.sql(CHECKSUM.format(DATA / "desilt")).collect()
    theirs = spark.sql(CHECKSUM.format(copies[0])).collect()
    if ours != theirs:
        raise SystemExit("the rows differ from Spark's")
    if spark.read.parquet(str(DATA / "polars")).count() != ours[0][0]:
        raise SystemExit("Polars did not apply the deletes")
    print_header(*results, "Speed-up")
    speed_up = min(results[peer].seconds for peer in peers) / results["Desilt"].seconds
    print_row(*(f"{result.seconds:.2f} s" for result in results.values()), f"{speed_up:.1f}x")


if __name__ == "__main__":
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("--scale", type=float, default=1.0)
    cli.add_argument("--runs", type=int, default=3)
    args = cli.parse_args()
    main(args.scale, args.runs)
