#!/usr/bin/env python3
"""Times the compaction of a table with deletion vectors beside Spark's OPTIMIZE in a warm JVM."""

import argparse
import time

from deltalake import DeltaTable
from measure import BINARY, DATA, Run, alternate, fresh_copy, print_header, print_row, run
from shapes import spark_session, table

CHECKSUM = "select count(*), sum(hash(*)) from delta.`{}`"


def main(scale: float, runs: int) -> None:
    source = table("deletes", scale)
    try:
        DeltaTable(fresh_copy(source, DATA / "delta-rs")).optimize.compact()
        print("delta-rs can now do this, so it is the peer to time.")
    except Exception as refusal:
        print(f"delta-rs: {refusal}\n")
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

    optimize()
    results = alternate({"desilt": desilt, "spark": optimize}, runs)
    ours, theirs = (spark.sql(CHECKSUM.format(t)).collect() for t in [DATA / "desilt", copies[0]])
    if ours != theirs:
        raise SystemExit("the rows differ from Spark's")
    mine, peer = results["desilt"], results["spark"]
    print_header("Desilt", "Spark", "Speed-up")
    speed_up = f"{peer.seconds / mine.seconds:.1f}x"
    print_row(f"{mine.seconds:.2f} s, {mine.peak_mb:.0f} MB", f"{peer.seconds:.1f} s", speed_up)


if __name__ == "__main__":
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("--scale", type=float, default=1.0)
    cli.add_argument("--runs", type=int, default=3)
    args = cli.parse_args()
    main(args.scale, args.runs)
