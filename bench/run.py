#!/usr/bin/env python3
"""Times compaction beside delta-rs and DuckDB, and checks that all give the same rows."""

import argparse
import json
import os
import shutil
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import duckdb
from deltalake import DeltaTable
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
    warm,
)
from shapes import SHAPES, table

DELTA_RS = """
codec, keys, target = sys.argv[2].upper(), sys.argv[3], int(sys.argv[4])
storage, tasks = json.loads(sys.argv[5])
options = dict(target_size=target, max_concurrent_tasks=tasks, writer_properties=WriterProperties(
    compression=codec, compression_level=3 if codec == "ZSTD" else None))
optimize = DeltaTable(sys.argv[1], storage_options=storage).optimize
if keys:
    optimize.z_order(keys.split(","), max_spill_size=16 << 30, **options)
else:
    optimize.compact(**options)
"""

# One statement for each partition is quicker than PARTITION_BY.
DUCKDB = """
source, out, codec, keys = sys.argv[1:]
db = duckdb.connect(config={"memory_limit": "10GB", "preserve_insertion_order": bool(keys)})
db.execute("set enable_progress_bar = false")
for n, folder in enumerate(glob.glob(source + "/*=*") or [source]):
    rows = f"from read_parquet('{folder}/*.parquet', hive_partitioning = false)"
    order = f"order by {keys}" if keys else ""
    db.execute(f"copy ({rows} {order}) to '{out}/{n}.parquet' (compression {codec})")
"""


def live_files(root: Path) -> list[str]:
    return DeltaTable(root).file_uris()


def scan(root: Path) -> tuple[object, float]:
    """Returns a checksum of every column of every row, and DuckDB's best time for it."""
    db = duckdb.connect(config={"enable_external_file_cache": False})
    rows = db.read_parquet(live_files(root), hive_partitioning=False)
    # Writers differ in whether a timestamp is marked as UTC, so instants are compared.
    columns = [
        f"epoch_us({name})" if "TIMESTAMP" in str(kind) else name
        for name, kind in zip(rows.columns, rows.types, strict=True)
    ]
    times = []
    for _ in range(3):
        start = time.perf_counter()
        checksum = rows.aggregate(f"count(*), sum(hash({', '.join(columns)}))").fetchall()
        times.append(time.perf_counter() - start)
    return checksum, min(times)


def size(root: Path) -> int:
    return sum(map(os.path.getsize, live_files(root)))


def optimize_with_delta_rs(
    location: Path | str,
    keys: str,
    codec: str = "snappy",
    target: int = 256 * MB,
    storage: dict[str, Any] | None = None,
    tasks: int | None = None,
) -> Run:
    """Z-orders by the keys, or compacts if there are none."""
    imports = "import json\nfrom deltalake import DeltaTable, WriterProperties"
    remote = json.dumps([storage, tasks])
    return run_python(DELTA_RS, location, codec, keys, target, remote, setup=imports)


def contenders(
    shape: str, scale: float, order: list[str], target: int = 256 * MB
) -> dict[str, Callable[[], Run]]:
    """Returns a job for each tool. The compacted tables stay in DATA/desilt and DATA/delta-rs."""
    source = table(shape, scale)
    codec = "zstd" if shape == "zstd" else "snappy"
    keys = order[1] if order else ""

    def desilt() -> Run:
        copy = fresh_copy(source, DATA / "desilt")
        return run([BINARY, "compact", copy, f"--target-size={target}B", *order])

    def delta_rs() -> Run:
        return optimize_with_delta_rs(fresh_copy(source, DATA / "delta-rs"), keys, codec, target)

    def duck() -> Run:
        shutil.rmtree(DATA / "duckdb", ignore_errors=True)
        (DATA / "duckdb").mkdir()
        warm(source)
        return run_python(DUCKDB, source, DATA / "duckdb", codec, keys, setup="import duckdb, glob")

    return {"desilt": desilt, "delta-rs": delta_rs, "duckdb": duck}


def race(shape: str, scale: float, runs: int, order: list[str]) -> dict[str, Run]:
    return alternate(contenders(shape, scale, order), runs)


def report(label: str, results: dict[str, Run]) -> None:
    ours = DATA / "desilt"
    theirs = DATA / "delta-rs"
    our_rows, our_scan = scan(ours)
    their_rows, their_scan = scan(theirs)
    if our_rows != their_rows:
        raise SystemExit(f"{label}: the rows differ from delta-rs's")
    fastest_peer = min(r.seconds for name, r in results.items() if name != "desilt")
    print_row(
        label,
        *(r.time_and_memory() for r in results.values()),
        f"{fastest_peer / results['desilt'].seconds:.1f}x",
        f"{size(ours) / MB:.0f} MB, {size(ours) / size(theirs):.2f}x",
        f"{our_scan:.2f} s, {our_scan / their_scan:.2f}x",
    )


def print_columns() -> None:
    versus = "and ratio to delta-rs"
    print_header(
        "Table", "Desilt", "delta-rs", "DuckDB", "Speed-up", f"Output {versus}", f"Scan {versus}"
    )


if __name__ == "__main__":
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument(
        "shapes", nargs="*", default=[s for s in SHAPES if s not in ("deletes", "batches")]
    )
    cli.add_argument("--scale", type=float, default=1.0)
    cli.add_argument("--runs", type=int, default=3)
    args = cli.parse_args()
    print_columns()
    for name in args.shapes:
        report(name, race(name, args.scale, args.runs, []))
