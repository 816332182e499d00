#!/usr/bin/env python3
"""Times sorting and Z-order beside Polars, DuckDB and delta-rs."""

import json

from measure import BINARY, DATA, MB, command_line, fresh_copy, print_header, print_row, run
from run import PEERS, live_files, print_columns, race, report
from scans import checksum
from shapes import table

KEYS = "store_id,customer_id"
STREAM = [("stream", "--sort", KEYS), ("stream", "--zorder", KEYS)]
OTHER_SHAPES = [
    ("stream", "--zorder", "sku,sold_at"),
    ("stream", "--sort", "sale_id"),
    ("single", "--zorder", KEYS),
    ("tpch", "--sort", "l_shipdate,l_partkey"),
    ("nested", "--sort", "buyer.name"),
    ("wide", "--zorder", "c0,c1"),
    ("strings", "--sort", "url"),
]


def speed(jobs: list[tuple[str, str, str]], scale: float, runs: int, peers: list[str]) -> None:
    print_columns(peers)
    for shape, flag, keys in jobs:
        report(f"{shape} {flag} {keys}", race(shape, scale, runs, [flag, keys], peers))


def spilling(scale: float) -> None:
    source = table("single", 2 * scale)
    memory = sum(f.stat().st_size for f in source.glob("*.parquet")) // 10
    print_header("One partition of 10 times --memory", "--memory", "Time", "Peak")
    for flag in ["--sort", "--zorder"]:
        copy = fresh_copy(source, DATA / "desilt")
        done = run([BINARY, "compact", copy, flag, KEYS, f"--memory={memory}B"])
        if checksum(live_files(copy)) != checksum(live_files(source)):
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
    cli = command_line(__doc__, PEERS)
    cli.add_argument("parts", nargs="*", default=["speed", "shapes", "spill", "auto"])
    args = cli.parse_args()
    if "speed" in args.parts:
        speed(STREAM, args.scale, args.runs, args.peers)
    if "shapes" in args.parts:
        speed(OTHER_SHAPES, args.scale, args.runs, args.peers)
    if "spill" in args.parts:
        spilling(args.scale)
    if "auto" in args.parts:
        automatic(args.scale)
