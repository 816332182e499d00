#!/usr/bin/env python3
"""Vacuum the 50,000 files that compacting `tiny` leaves behind, beside delta-rs and parallel rm."""

import argparse
import os
import shutil
from collections.abc import Callable
from pathlib import Path

from make import WORKLOADS, build
from measure import (
    BINARY,
    DATA,
    Run,
    alternate,
    fresh_copy,
    print_header,
    print_row,
    run,
    run_python,
)

DELTA_RS = "DeltaTable(sys.argv[1]).vacuum(0, dry_run=False, enforce_retention_duration=False)"
RM = 'cd "$0" && find . -name "part-??????.snappy.parquet" -print0 | xargs -0 -P "$1" -n 5000 rm'


def main(runs: int, linked: bool) -> None:
    source = DATA / "tiny"
    compacted = DATA / "tiny-compacted"
    copy = DATA / "tiny-vacuumed"
    if not source.exists():
        build(source, *WORKLOADS["tiny"], seed=1)
    if not compacted.exists():
        run([BINARY, "compact", fresh_copy(source, compacted)])
    live = data_files(compacted) - data_files(source)

    def checked(vacuum: Callable[[Path], Run]) -> Callable[[], Run]:
        def contender() -> Run:
            result = vacuum(fresh_copy(compacted, copy, linked))
            if data_files(copy) != live:
                raise RuntimeError("the wrong files are left")
            return result

        return contender

    now = ["--retain", "0s", "--allow-short-retention"]
    contenders = {
        "desilt": lambda t: run([BINARY, "vacuum", t, *now]),
        "delta-rs": lambda t: run_python(DELTA_RS, t, setup="from deltalake import DeltaTable"),
        "parallel rm": lambda t: run(["sh", "-c", RM, t, 2 * (os.cpu_count() or 1)]),
    }
    results = alternate({name: checked(vacuum) for name, vacuum in contenders.items()}, runs)
    shutil.rmtree(copy)
    print_header("Vacuum of 50,000 files", "Seconds", "Peak MB")
    for name, result in results.items():
        print_row(name, f"{result.seconds:.2f}", f"{result.peak_mb:.0f}")


def data_files(table: Path) -> set[str]:
    return {f"{part.name}/{name}" for part in table.glob("*=*") for name in os.listdir(part)}


if __name__ == "__main__":
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("--runs", type=int, default=3)
    cli.add_argument("--links", action="store_true", help="delete hard links, which frees no space")
    args = cli.parse_args()
    main(args.runs, args.links)
