"""What the benchmarks of deletes and re-partitioning share: Spark as a peer, and their report."""

import argparse
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from measure import DATA, MB, Run, alternate, print_header, print_row
from scans import checksum, compare_scans, readers, spark

Contenders = Mapping[str, Callable[[], Run]]


def timed(job: Callable[[], object]) -> Run:
    """Times a job in the running Spark, whose memory is not measured."""
    start = time.perf_counter()
    job()
    return Run(time.perf_counter() - start, 0)


def race(label: str, contenders: Contenders, args: argparse.Namespace) -> list[str]:
    """Alternates the chosen peers and then Desilt, prints the times, and returns those peers."""
    peers = [name for name in args.peers if name in contenders]
    results = alternate({name: contenders[name] for name in [*peers, "desilt"]}, args.runs)
    fastest = min(peers, key=lambda name: results[name].seconds)
    speed_up = results[fastest].seconds / results["desilt"].seconds
    print_header("Job", *results, "Speed-up")
    times = [r.time_and_memory() if r.peak_mb else f"{r.seconds:.2f} s" for r in results.values()]
    print_row(label, *times, f"{speed_up:.1f}x {fastest}")
    return peers


def compare_outputs(ours: Sequence[str], peers: Sequence[str]) -> None:
    """Checks our files against those that Polars and DuckDB wrote, and compares size and scan."""
    our_rows = checksum(ours)
    our_size = sum(Path(file).stat().st_size for file in ours)
    for peer in sorted({"polars", "duckdb"} & set(peers)):
        theirs = [str(file) for file in (DATA / peer).rglob("*.parquet")]
        if our_rows != checksum(theirs):
            raise SystemExit(f"the rows differ from those of {peer}")
        their_size = sum(Path(file).stat().st_size for file in theirs)
        print(
            f"The rows equal those of {peer}. Size: {our_size / MB:.0f} MB in {len(ours)} files,",
            f"{our_size / their_size:.2f}x.",
            *(f"Scan in {name}: {compare_scans(name, ours, theirs)}." for name in readers()),
        )


def attach_catalog(name: str, home: Path) -> None:
    """Gives Spark the Iceberg catalog that a folder keeps in SQLite."""
    spark().conf.set(f"spark.sql.catalog.{name}", "org.apache.iceberg.spark.SparkCatalog")
    settings = {
        "type": "jdbc",
        "uri": f"jdbc:sqlite:{home}/catalog.db",
        "warehouse": f"file://{home}",
        "cache-enabled": "false",
    }
    for key, value in settings.items():
        spark().conf.set(f"spark.sql.catalog.{name}.{key}", value)


def iceberg_files(table: Any) -> list[str]:
    """Returns the data files of a PyIceberg table."""
    return [task.file.file_path.removeprefix("file:") for task in table.scan().plan_files()]
