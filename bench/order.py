#!/usr/bin/env python3
"""Times sorting and Z-order beside delta-rs and DuckDB, and measures what they give readers."""

import argparse
import json
import random
from pathlib import Path

import pyarrow.parquet as pq
from measure import BINARY, DATA, MB, fresh_copy, print_header, print_row, run
from run import live_files, print_columns, race, report, scan
from shapes import table

# Each key's values lie between 0 and this.
KEYS = {"store_id": 500, "customer_id": 2_000_000}


def row_groups_read(root: Path, column: str, share: float) -> str:
    """Returns the row groups and rows that a random range of that share of the values reads."""
    groups = []
    for metadata in map(pq.read_metadata, live_files(root)):
        for group in map(metadata.row_group, range(metadata.num_row_groups)):
            stats = group.column(metadata.schema.names.index(column)).statistics
            groups.append((stats.min, stats.max, group.num_rows))
    draw, width = random.Random(1), int(share * KEYS[column])
    starts = [draw.randrange(KEYS[column] - width) for _ in range(1000)]
    hits = [rows for at in starts for low, high, rows in groups if low <= at + width and at <= high]
    rows_read = sum(hits) / len(starts) / sum(rows for _, _, rows in groups)
    return f"{len(hits) / len(starts):.1f} of {len(groups)}, {rows_read:.0%} of rows"


def speed_and_skipping(scale: float, runs: int) -> None:
    print_columns()
    for flag in ["--sort", "--zorder"]:
        report(f"stream {flag}", race("stream", scale, runs, [flag, ",".join(KEYS)]))
    print_header("Row groups read after Z-order", "Desilt", "delta-rs")
    for column in KEYS:
        for label, share in [("point", 0.0), ("range of 10%", 0.1)]:
            cells = [row_groups_read(DATA / tool, column, share) for tool in ["desilt", "delta-rs"]]
            print_row(f"{column}, {label}", *cells)


def spilling(scale: float) -> None:
    source = table("single", 2 * scale)
    memory = sum(f.stat().st_size for f in source.glob("*.parquet")) // 10
    print_header("One partition of 10 times --memory", "--memory", "Time", "Peak")
    for flag in ["--sort", "--zorder"]:
        copy = fresh_copy(source, DATA / "desilt")
        done = run([BINARY, "compact", copy, flag, ",".join(KEYS), f"--memory={memory}B"])
        if scan(copy)[0] != scan(source)[0]:
            raise SystemExit(f"{flag} changed the rows")
        peak = f"{done.peak_mb:.0f} MB, {done.peak_mb * MB / memory:.2f}x"
        print_row(flag, f"{memory / MB:.0f} MB", f"{done.seconds:.1f} s", peak)


def automatic(scale: float) -> None:
    print_header("TPC-H lineitem", "Size", "Time", "Order")
    for codec in ["snappy", "zstd"]:
        for options in [[], ["--sort", "auto"]]:
            copy = fresh_copy(table("tpch", scale), DATA / "desilt")
            done = run([BINARY, "compact", copy, "--json", "--codec", codec, *options])
            result = json.loads(done.output)
            size = f"{result['bytes_added'] / MB:.1f} MB"
            label = " ".join([codec, *options])
            print_row(
                label,
                size,
                f"{done.seconds:.1f} s",
                ", ".join(result.get("chosen_orders", ["arrival"])),
            )


if __name__ == "__main__":
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("parts", nargs="*", default=["speed", "spill", "auto"])
    cli.add_argument("--scale", type=float, default=1.0)
    cli.add_argument("--runs", type=int, default=3)
    args = cli.parse_args()
    if "speed" in args.parts:
        speed_and_skipping(args.scale, args.runs)
    if "spill" in args.parts:
        spilling(args.scale)
    if "auto" in args.parts:
        automatic(args.scale)
