#!/usr/bin/env python3
"""Estimates the speed-up on many cores, from where profiles find the processor's time.

It leaves out the disk, the memory bus and the time to wake a core, which limit a real machine.
"""

import argparse
import re
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from measure import BINARY, DATA, fresh_copy, print_header, print_row, run
from shapes import table

DRIVER = "driver"
TASK = "task"
WRITER = "writer"
PARALLEL = "parallel"
# So many cores share a column's lookups in a large dictionary, while the column waits for them.
LOOKUP_PARTS = 8


def samples(profile: Path) -> Iterator[tuple[float, str]]:
    """Yields the seconds of each sample, with its labels and stack."""
    command = ["go", "tool", "pprof", "-traces", "-unit=ms", str(profile)]
    traces = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    for trace in traces.split("-----------+")[1:]:
        if milliseconds := re.search(r"^ +([\d.]+)ms ", trace, re.MULTILINE):
            yield float(milliseconds[1]) / 1000, trace


def part_of(trace: str) -> str:
    """Names the one goroutine that must do a sample's work, if there is one."""
    column = re.search(r"column: +(\d+)", trace)
    # With idle cores, pages are decompressed as files are opened.
    if "codec.Decompress" in trace:
        return PARALLEL
    # A large page is sealed by a goroutine of its own, and a small one by its column's.
    if "(*pageStyle).seal" in trace and "(*ColumnWorkers).Each" not in trace:
        return PARALLEL
    if column:
        return f"column {column[1]}"
    if "main.main" in trace:
        return DRIVER
    if "rewrite.(*Engine).Run" in trace:
        return TASK
    return WRITER if "(*Writer).inBackground" in trace else PARALLEL


def estimate(shape: str, runs: int, cores: int) -> None:
    seconds: dict[str, float] = defaultdict(float)
    profile = DATA / "cpu.profile"
    for _ in range(runs):
        copy = fresh_copy(table(shape), DATA / "desilt")
        run([BINARY, "compact", copy, "--target-size=256MB"], {"DESILT_CPUPROFILE": str(profile)})
        for spent, trace in samples(profile):
            alone = spent / LOOKUP_PARTS if "(*Dictionary).findKnown" in trace else spent
            seconds[part_of(trace)] += alone / runs
            seconds[PARALLEL] += (spent - alone) / runs
    # Each partition of these shapes is one task.
    tasks = max(1, len(list(table(shape).glob("*=*"))))
    total = sum(seconds.values())
    column = max(spent for part, spent in seconds.items() if part.startswith("column"))
    longest_task = max(seconds[TASK] + column, seconds[WRITER]) / tasks
    elapsed = seconds[DRIVER] + max(longest_task, (total - seconds[DRIVER]) / cores)
    parts = [total, seconds[DRIVER], seconds[TASK], column, seconds[WRITER]]
    print_row(shape, tasks, *(f"{part:.2f} s" for part in parts), f"{total / elapsed:.1f}x")


if __name__ == "__main__":
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("shapes", nargs="*", default=["stream", "single"])
    cli.add_argument("--runs", type=int, default=5)
    cli.add_argument("--cores", type=int, default=16)
    args = cli.parse_args()
    parts = ["Log, plan and commit", "Batching", "Heaviest column", "Writing"]
    print_header("Table", "Tasks", "Processor time", *parts, f"On {args.cores} cores")
    for name in args.shapes:
        estimate(name, args.runs, args.cores)
