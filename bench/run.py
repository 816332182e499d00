#!/usr/bin/env python3
"""Times compaction beside Polars, DuckDB and delta-rs, and checks that all give the same rows.

A shape's name may end in a codec, as in stream-zstd. For a quick look, add --peers polars.
"""

import json
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from deltalake import DeltaTable
from measure import (
    BINARY,
    DATA,
    MB,
    Run,
    alternate,
    command_line,
    fresh_copy,
    print_header,
    print_row,
    run,
    run_python,
    write_files,
)
from scans import checksum, compare_scans, readers
from shapes import SHAPES, codec_of, table

PEERS = ["polars", "duckdb", "delta-rs"]
PLAIN_SHAPES = [name for name in SHAPES if name not in ("deletes", "batches")]
ALL_SHAPES = [*PLAIN_SHAPES, *(f"{name}-zstd" for name in PLAIN_SHAPES), "shuffle-gzip"]

POLARS = """
import functools
codec, keys = args
for n, folder in enumerate(glob.glob(source + "/*=*") or [source]):
    rows = pl.scan_parquet(f"{folder}/*.parquet", hive_partitioning=False)
    if keys:
        paths = [key.split(".") for key in keys.split(",")]
        field = lambda column, name: column.struct.field(name)
        rows = rows.sort([functools.reduce(field, path[1:], pl.col(path[0])) for path in paths])
    rows.sink_parquet(f"{out}/{n}.parquet", compression=codec)
"""

DELTA_RS = """
codec, keys, target = sys.argv[2].upper(), sys.argv[3], int(sys.argv[4])
storage, tasks = json.loads(sys.argv[5])
options = dict(target_size=target, max_concurrent_tasks=tasks, writer_properties=WriterProperties(
    compression=codec, compression_level={"ZSTD": 3, "GZIP": 6}.get(codec)))
optimize = DeltaTable(sys.argv[1], storage_options=storage).optimize
if keys:
    optimize.z_order(keys.split(","), max_spill_size=16 << 30, **options)
else:
    optimize.compact(**options)
"""

# One statement for each partition is quicker than PARTITION_BY.
DUCKDB = """
codec, keys = args
db = duckdb.connect(config={"memory_limit": "10GB", "preserve_insertion_order": bool(keys)})
db.execute("set enable_progress_bar = false")
for n, folder in enumerate(glob.glob(source + "/*=*") or [source]):
    rows = f"from read_parquet('{folder}/*.parquet', hive_partitioning = false)"
    order = f"order by {keys}" if keys else ""
    db.execute(f"copy ({rows} {order}) to '{out}/{n}.parquet' (compression {codec})")
"""


def live_files(root: Path) -> list[str]:
    if (root / "_delta_log").exists():
        return DeltaTable(root).file_uris()
    return [str(path) for path in sorted(root.glob("*.parquet"))]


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
    """Returns a job for each tool, which leaves its output in DATA under the tool's name."""
    source = table(shape, scale)
    codec = codec_of(shape)
    keys = order[1] if order else ""

    def desilt() -> Run:
        copy = fresh_copy(source, DATA / "desilt")
        return run([BINARY, "compact", copy, f"--target-size={target}B", *order])

    def delta_rs() -> Run:
        return optimize_with_delta_rs(fresh_copy(source, DATA / "delta-rs"), keys, codec, target)

    # Polars and DuckDB have no Z-order, so they sort instead.
    return {
        "desilt": desilt,
        "polars": lambda: write_files("polars", POLARS, source, codec, keys),
        "duckdb": lambda: write_files("duckdb", DUCKDB, source, codec, keys),
        "delta-rs": delta_rs,
    }


def race(
    shape: str, scale: float, runs: int, order: list[str], peers: Sequence[str] = PEERS
) -> dict[str, Run]:
    jobs = contenders(shape, scale, order)
    return alternate({name: jobs[name] for name in ["desilt", *peers]}, runs)


def report(label: str, results: dict[str, Run], with_spark: bool = False) -> None:
    """Compares time and scan time with the fastest peer's, and size with the smallest peer's."""
    peers = [name for name in results if name != "desilt"]
    fastest = min(peers, key=lambda name: results[name].seconds)
    ours = DATA / "desilt"
    our_files = live_files(ours)
    their_files = live_files(DATA / fastest)
    if checksum(our_files) != checksum(their_files):
        raise SystemExit(f"{label}: the rows differ from those of {fastest}")
    smallest = min(size(DATA / name) for name in peers)
    cells = [
        *(result.time_and_memory() for result in results.values()),
        f"{results[fastest].seconds / results['desilt'].seconds:.1f}x {fastest}",
        f"{size(ours) / MB:.0f} MB, {size(ours) / smallest:.2f}x",
        *(compare_scans(reader, our_files, their_files) for reader in readers(with_spark)),
    ]
    print_row(label, *cells)


def print_columns(peers: Sequence[str] = PEERS, with_spark: bool = False) -> None:
    scans = [f"Scan in {reader}" for reader in readers(with_spark)]
    print_header("Table", "desilt", *peers, "Speed-up", "Output", *scans)


if __name__ == "__main__":
    cli = command_line(__doc__, PEERS)
    cli.add_argument("shapes", nargs="*", default=ALL_SHAPES, help=", ".join(ALL_SHAPES))
    cli.add_argument("--spark-scans", action="store_true", help="time scans in Spark too")
    args = cli.parse_args()
    # Some builders start and stop Spark, so all tables are built before it is needed for scans.
    for name in args.shapes:
        table(name, args.scale)
    print_columns(args.peers, args.spark_scans)
    for name in args.shapes:
        report(name, race(name, args.scale, args.runs, [], args.peers), args.spark_scans)
