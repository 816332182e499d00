#!/usr/bin/env python3
"""Measures what queries on each Z-order column read, after Desilt and after delta-rs."""

import argparse
import time
from pathlib import Path
from typing import Any

import duckdb
import pyarrow.parquet as pq
from measure import DATA, MB, print_header, print_row, warm
from run import contenders, live_files

KEYS = ["store_id,customer_id", "customer_id,sku", "sale_id,customer_id", "store_id,sku,sale_id"]
TOOLS = ["desilt", "delta-rs"]
PROBES = 1000
TIMED_PROBES = 20

Ranges = list[tuple[Any, Any]]


def probes(root: Path, column: str, share: float) -> Ranges:
    """Returns ranges that each hold that share of the rows, spread evenly over them."""
    values = pq.read_table(live_files(root), columns=[column])[column].sort()
    width = int(share * len(values))
    starts = [(len(values) - width) * (2 * n + 1) // (2 * PROBES) for n in range(PROBES)]
    return [(values[at].as_py(), values[at + width].as_py()) for at in starts]


def value_ranges(root: Path, column: str) -> tuple[list[Any], list[Any]]:
    """Returns the least value, the greatest and the rows of each row group, and of each file."""
    groups = []
    files = []
    for metadata in map(pq.read_metadata, live_files(root)):
        in_file = []
        for group in map(metadata.row_group, range(metadata.num_row_groups)):
            stats = group.column(metadata.schema.names.index(column)).statistics
            in_file.append((stats.min, stats.max, group.num_rows))
        groups += in_file
        files.append((min(g[0] for g in in_file), max(g[1] for g in in_file), metadata.num_rows))
    return groups, files


def share_read(parts: list[Any], ranges: Ranges) -> str:
    hits = [rows for low, high, rows in parts for a, b in ranges if low <= b and a <= high]
    share = sum(hits) / len(ranges) / sum(rows for _, _, rows in parts)
    return f"{len(hits) / len(ranges):.1f} of {len(parts)}, {share:.0%} of rows"


def query_time(root: Path, column: str, ranges: Ranges) -> str:
    warm(root)
    db = duckdb.connect(config={"enable_external_file_cache": False})
    files = live_files(root)
    query = f"""select sum(unit_price * quantity), max(order_ref)
                from read_parquet(?, hive_partitioning = false) where {column} between ? and ?"""
    step = PROBES // TIMED_PROBES
    start = time.perf_counter()
    for low, high in ranges[step // 2 :: step]:
        db.execute(query, [files, low, high]).fetchall()
    return f"{1000 * (time.perf_counter() - start) / TIMED_PROBES:.0f} ms"


def measure(keys: str, scale: float, target: int) -> None:
    tools = contenders("stream", scale, ["--zorder", keys], target)
    for tool in TOOLS:
        tools[tool]()
    for column in keys.split(","):
        for label, share in [("point", 0.0), ("a tenth", 0.1)]:
            ranges = probes(DATA / "desilt", column, share)
            groups, files = zip(*(value_ranges(DATA / tool, column) for tool in TOOLS), strict=True)
            times = [query_time(DATA / tool, column, ranges) for tool in TOOLS]
            cells = [share_read(each, ranges) for each in [*groups, *files]]
            print_row(keys, f"{column}, {label}", *cells, *times)


if __name__ == "__main__":
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("keys", nargs="*", default=KEYS)
    cli.add_argument("--scale", type=float, default=1.0)
    cli.add_argument("--target-mb", type=int, default=256)
    args = cli.parse_args()
    measures = ["Row groups", "Files", "DuckDB's time"]
    print_header("Z-order", "Query", *(f"{what}, {tool}" for what in measures for tool in TOOLS))
    for columns in args.keys:
        measure(columns, args.scale, args.target_mb * MB)
