#!/usr/bin/env python3
"""Times every command from the command line, Go and Python, on a tiny table and a huge one."""

import argparse
import json
import os
import shutil
import statistics
import subprocess
from collections.abc import Callable
from pathlib import Path

from deltalake import convert_to_deltalake
from measure import BINARY, DATA, ROOT, fresh_copy, print_header, print_row, run, run_python
from shapes import table

TABLE = DATA / "interfaces"
LANDING = DATA / "interfaces-landing"
GO_CALLER = DATA / "api"

# In the order in which they run: auto and compact each start from the fragmented table.
COMMANDS: dict[str, tuple[list[object], str]] = {
    "health": ([TABLE], "table"),
    "why": ([TABLE], "table"),
    "predict": (["--tasks", 200], "tasks=200"),
    "sql": ([f"DESCRIBE DETAIL '{TABLE}'"], "f\"DESCRIBE DETAIL '{table}'\""),
    "analyze": ([TABLE], "table"),
    "compact": ([TABLE], "table"),
    "vacuum": (
        [TABLE, "--retain", "0s", "--allow-short-retention"],
        "table, retain='0s', allow_short_retention=True",
    ),
    "ingest": ([LANDING, f"{TABLE}-new"], "landing, table + '-new'"),
    "auto": ([TABLE, "--once"], "table, once=True"),
}


def from_shell(command: str) -> float:
    return run([BINARY, command, *COMMANDS[command][0]]).seconds


def from_go(command: str) -> float:
    return float(run([GO_CALLER, command, TABLE, LANDING]).output)


def from_python(command: str) -> float:
    setup = "import desilt; table, landing = sys.argv[1:]"
    call = f"desilt.{command}({COMMANDS[command][1]})"
    return run_python(call, TABLE, LANDING, setup=setup).seconds


def linked_table(files: int) -> Path:
    """Returns a table of that many files, which are links to those of `single`, in turn."""
    root = DATA / f"linked-{files}"
    if not root.exists():
        originals = sorted(table("single").glob("*.parquet"))
        root.mkdir()
        for n in range(files):
            os.link(originals[n % len(originals)], root / f"part-{n:06d}.parquet")
        convert_to_deltalake(root)
    return root


def fill_landing(files: int) -> None:
    shutil.rmtree(LANDING, ignore_errors=True)
    LANDING.mkdir()
    for n in range(files):
        path = LANDING / f"{n}.json"
        path.write_text(json.dumps({"id": n, "device": f"d{n % 500}", "value": n / 4}) + "\n")
        os.utime(path, (n, n))


def every_command(source: Path, interface: Callable[[str], float]) -> list[float]:
    shutil.rmtree(f"{TABLE}-new", ignore_errors=True)
    seconds = []
    for command in COMMANDS:
        if command in ["health", "auto"]:
            fresh_copy(source, TABLE)
        seconds.append(interface(command))
    return seconds


if __name__ == "__main__":
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("files", nargs="*", type=int, default=[10, 80_000])
    cli.add_argument("--runs", type=int, default=3)
    args = cli.parse_args()
    os.environ |= {"PYTHONPATH": str(ROOT / "python" / "src"), "DESILT_BINARY": str(BINARY)}
    subprocess.run(["go", "build", "-o", GO_CALLER, "./bench/api"], cwd=ROOT, check=True)
    print_header("Seconds", *COMMANDS)
    for count in args.files:
        fill_landing(count)
        for name, call in {"shell": from_shell, "Go": from_go, "Python": from_python}.items():
            runs = [every_command(linked_table(count), call) for _ in range(args.runs)]
            medians = [statistics.median(times) for times in zip(*runs, strict=True)]
            print_row(f"{count:,} files, {name}", *(f"{seconds:.3g}" for seconds in medians))
