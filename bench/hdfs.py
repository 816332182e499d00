#!/usr/bin/env python3
"""Times the compaction of a Delta table on a loopback HDFS, beside a warm Spark's OPTIMIZE."""

import argparse
import importlib
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from measure import BINARY, Run, alternate, print_header, print_row, run
from shapes import table
from spark import FULL_SPEED, TARGET, checksum, timed

# Closing a file waits for the data node's report, so a serial upload is mostly waiting.
UPLOADS_AT_ONCE = 16


class Uploaded:
    """A Delta table on the cluster. A compaction deletes no file, so its old log restores it."""

    def __init__(self, session: Any, url: str, source: Path) -> None:
        self.url = url
        self.source = source.resolve()
        self.jvm = session._jvm
        self.path = self.jvm.org.apache.hadoop.fs.Path
        self.files = self.path(url).getFileSystem(session._jsc.hadoopConfiguration())
        self.upload(self.source)

    def upload(self, folder: Path) -> None:
        def copy(file: Path) -> None:
            target = self.path(f"{self.url}/{file.relative_to(self.source)}")
            self.files.copyFromLocalFile(self.path(str(file)), target)

        with ThreadPoolExecutor(UPLOADS_AT_ONCE) as pool:
            list(pool.map(copy, filter(Path.is_file, folder.rglob("*"))))

    def restore(self) -> None:
        self.files.delete(self.path(f"{self.url}/_delta_log"), True)
        self.upload(self.source / "_delta_log")
        self.jvm.org.apache.spark.sql.delta.DeltaLog.clearCache()


def race(session: Any, cluster: Any, source: Path, runs: int) -> None:
    cluster.configure(session)
    started = time.perf_counter()
    sales = Uploaded(session, f"{cluster.root}/sales", source)
    print(f"The upload took {time.perf_counter() - started:.0f} s.", file=sys.stderr)

    def rows() -> object:
        sales.jvm.org.apache.spark.sql.delta.DeltaLog.clearCache()
        return checksum(session.read.format("delta").load(sales.url))

    def ours() -> Run:
        sales.restore()
        return run([BINARY, "compact", sales.url, "--target-size", TARGET], cluster.env)

    def theirs() -> Run:
        sales.restore()
        return timed(lambda: session.sql(f"OPTIMIZE delta.`{sales.url}`").collect())

    theirs()  # This warms up both Spark and the cluster.
    expected = rows()
    results = alternate({"spark": theirs, "desilt": ours}, runs)
    if rows() != expected:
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
    cli.add_argument("--scale", type=float, default=0.05)
    cli.add_argument("--runs", type=int, default=3)
    args = cli.parse_args()
    start_spark = importlib.import_module("support.spark").start_spark
    mini_cluster = importlib.import_module("support.hdfs").mini_cluster
    with tempfile.TemporaryDirectory() as scratch, mini_cluster(quick_start=False) as hdfs:
        spark = start_spark(Path(scratch), FULL_SPEED | {"spark.master": "local[*]"})
        race(spark, hdfs, table("stream", args.scale), args.runs)
        spark.stop()
