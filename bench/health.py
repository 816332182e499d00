#!/usr/bin/env python3
"""Time `desilt health` beside delta-rs, on one huge log and on a lake of small tables.

usage: health.py [log] [lake] [--runs N]
"""

import argparse
import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
from deltalake import write_deltalake
from make import LOG_FILES, build_log
from measure import BINARY, DATA, alternate, print_header, print_row, run, run_python

TABLES = 1_000
COMMITS = 5
SETUP = "import glob, pyarrow as pa, pyarrow.compute as pc; from deltalake import DeltaTable"

# Each peer does less than health: it only loads file lists, and prints how many files it saw.
LOAD_ONE = "print(len(DeltaTable(sys.argv[1]).file_uris()))"
LOAD_EACH = """
files = 0
for path in glob.glob(sys.argv[1] + "/*"):
    sizes = pa.table(DeltaTable(path, skip_stats=True).get_add_actions())["size_bytes"]
    files += len(sizes)
    size = pc.sum(sizes)
print(files)
"""


def build_lake(root: Path) -> None:
    rows = pa.table({"id": range(100), "region": ["eu", "us"] * 50})
    for _ in range(COMMITS):
        write_deltalake(root / "0", rows, mode="append", partition_by="region")
    for n in range(1, TABLES):
        shutil.copytree(root / "0", root / str(n))


@dataclass(frozen=True)
class Job:
    build: Callable[[Path], None]
    flags: list[str]
    peer: str
    goal: str


JOBS = {
    "log": Job(
        lambda root: build_log(root, LOG_FILES, 1), ["--partitions"], LOAD_ONE, "2x, 300 MB"
    ),
    "lake": Job(build_lake, [], LOAD_EACH, "10x"),
}


def compare(name: str, runs: int) -> None:
    job = JOBS[name]
    root = DATA / name
    if not root.exists():
        job.build(root)
    times = alternate(
        {
            "desilt": lambda: run([BINARY, "health", root, "--json", *job.flags]),
            "delta-rs": lambda: run_python(job.peer, root, setup=SETUP),
        },
        runs,
    )
    ours = times["desilt"]
    peer = times["delta-rs"]
    files = sum(table["files"] for table in json.loads(ours.output)["tables"])
    if files != int(peer.output):
        raise SystemExit(f"{name}: desilt counts {files} files and delta-rs {peer.output}")
    cells = [ours.time_and_memory(), peer.time_and_memory()]
    print_row(name, f"{files:,}", *cells, f"{peer.seconds / ours.seconds:.1f}x", job.goal)


if __name__ == "__main__":
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("jobs", nargs="*", metavar="JOB", default=list(JOBS))
    cli.add_argument("--runs", type=int, default=5)
    args = cli.parse_args()
    print_header("Health of", "Files", "Desilt", "delta-rs", "Ratio", "Goal")
    for job_name in args.jobs:
        compare(job_name, args.runs)
