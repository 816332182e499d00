#!/usr/bin/env python3
"""Times the compaction of a Delta table on a loopback HDFS, beside a warm Spark's OPTIMIZE."""

import argparse
import importlib
import tempfile
from pathlib import Path
from typing import Any

from measure import BINARY, Run, alternate, print_header, print_row, run
from shapes import table
from spark import FULL_SPEED, TARGET, checksum, timed


def race(session: Any, cluster: Any, source: Path, runs: int) -> None:
    cluster.configure(session)
    path = session._jvm.org.apache.hadoop.fs.Path
    files = path(f"{cluster.root}/").getFileSystem(session._jsc.hadoopConfiguration())

    def upload(name: str) -> str:
        url = f"{cluster.root}/{name}"
        files.delete(path(url), True)
        files.copyFromLocalFile(path(source.resolve().as_uri()), path(url))
        session._jvm.org.apache.spark.sql.delta.DeltaLog.clearCache()
        return url

    def ours() -> Run:
        return run([BINARY, "compact", upload("desilt"), "--target-size", TARGET], cluster.env)

    def theirs() -> Run:
        url = upload("spark")
        return timed(lambda: session.sql(f"OPTIMIZE delta.`{url}`").collect())

    theirs()  # This warms up both Spark and the cluster.
    results = alternate({"desilt": ours, "spark": theirs}, runs)
    tables = [session.read.format("delta").load(f"{cluster.root}/{name}") for name in results]
    if checksum(tables[0]) != checksum(tables[1]):
        raise SystemExit("the rows differ from Spark's")
    desilt = results["desilt"]
    optimize = results["spark"].seconds
    count = len(list(source.glob("[!_]*/*.parquet")))
    print_header("Files", "Desilt", "Spark's OPTIMIZE", "Speed-up")
    print_row(
        count, desilt.time_and_memory(), f"{optimize:.2f} s", f"{optimize / desilt.seconds:.1f}x"
    )


if __name__ == "__main__":
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("--scale", type=float, default=0.1)
    cli.add_argument("--runs", type=int, default=3)
    args = cli.parse_args()
    start_spark = importlib.import_module("support.spark").start_spark
    mini_cluster = importlib.import_module("support.hdfs").mini_cluster
    with tempfile.TemporaryDirectory() as scratch, mini_cluster(quick_start=False) as hdfs:
        spark = start_spark(Path(scratch), FULL_SPEED | {"spark.master": "local[*]"})
        race(spark, hdfs, table("stream", args.scale), args.runs)
        spark.stop()
