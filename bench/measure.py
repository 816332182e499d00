"""What every benchmark shares: options, timing a process, alternating contenders, printing."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BINARY = Path(os.environ.get("DESILT_BINARY", ROOT / "bin" / "desilt"))
DATA = Path(os.environ.get("DESILT_BENCH_DATA", ROOT / "bench" / "data"))
MB = 1 << 20


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_mb: float
    output: str = ""

    def time_and_memory(self) -> str:
        return f"{self.seconds:.2f} s, {self.peak_mb:.0f} MB"


def command_line(description: str | None, peers: Sequence[str]) -> argparse.ArgumentParser:
    cli = argparse.ArgumentParser(description=description)
    cli.add_argument("--scale", type=float, default=1.0)
    cli.add_argument("--runs", type=int, default=3)
    names = ",".join(peers)
    cli.add_argument("--peers", type=lambda text: text.split(","), default=peers, metavar=names)
    return cli


def run(command: Sequence[object], env: Mapping[str, str] | None = None) -> Run:
    """Times a whole process, which must succeed."""
    with tempfile.TemporaryFile("w+") as out, tempfile.NamedTemporaryFile("r") as peak:
        # A child forked from Python starts with Python's peak, so GNU time measures it.
        timed = ["time", "--format=%M", f"--output={peak.name}", *map(str, command)]
        start = time.perf_counter()
        done = subprocess.run(
            timed, stdout=out, stderr=subprocess.PIPE, env={**os.environ, **(env or {})}
        )
        seconds = time.perf_counter() - start
        if done.returncode != 0:
            raise RuntimeError(f"{command} failed: {done.stderr.decode()}")
        out.seek(0)
        return Run(seconds, int(peak.read()) / 1024, out.read())


def run_python(code: str, *args: object, setup: str = "") -> Run:
    """Times a peer in a process of its own. Starting Python and `setup` are not counted."""
    script = "\n".join(
        [
            "import sys, time",
            setup,
            "_start = time.perf_counter()",
            code,
            "print(time.perf_counter() - _start)",
        ]
    )
    whole = run([sys.executable, "-c", script, *args])
    output, _, seconds = whole.output.rstrip().rpartition("\n")
    return Run(float(seconds), whole.peak_mb, output)


def write_files(peer: str, code: str, source: Path, *args: object) -> Run:
    """Times Polars or DuckDB, which read `source`, write files into `out`, and commit nothing."""
    out = DATA / peer
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir()
    warm(source)
    imports = {"polars": "import polars as pl", "duckdb": "import duckdb"}[peer]
    setup = f"import glob\n{imports}\nsource, out, *args = sys.argv[1:]"
    return run_python(code, source, out, *args, setup=setup)


def alternate(contenders: Mapping[str, Callable[[], Run]], runs: int = 3) -> dict[str, Run]:
    """Runs each contender in turn, and returns its median time and median peak memory."""
    results: dict[str, list[Run]] = {name: [] for name in contenders}
    for _ in range(runs):
        for name, contender in contenders.items():
            results[name].append(contender())
    return {
        name: Run(
            statistics.median(r.seconds for r in all_runs),
            statistics.median(r.peak_mb for r in all_runs),
            all_runs[-1].output,
        )
        for name, all_runs in results.items()
    }


def fresh_copy(table: Path, copy: Path, linked: bool = True) -> Path:
    """Copies a table, brings its files into the page cache, and flushes pending writes."""
    shutil.rmtree(copy, ignore_errors=True)
    copy.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["cp", "-al" if linked else "-a", table, copy], check=True)
    warm(copy)
    return copy


def warm(folder: Path) -> None:
    """Reads every file into the page cache."""
    read_all = ["find", str(folder), "-type", "f", "-exec", "cat", "{}", "+"]
    subprocess.run(read_all, check=True, stdout=subprocess.DEVNULL)
    os.sync()


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*cells: str) -> None:
    print_row(*cells)
    print_row(*["---"] * len(cells))
