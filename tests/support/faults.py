"""Fails each storage call of a command in turn, on a subject as in subjects.py."""

import collections
import functools
import os
import re
import shutil
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# A call fails without effect, fails after its effect, or takes effect as the process dies.
MODES = ["before", "after", "crash"]
# Only these have an effect that others can see, so for the rest the three modes are alike.
CHANGES = {"Close", "CreateIfAbsent", "Clone", "Move", "Delete"}
VACUUM_ALL = ["--retain", "0s", "--allow-short-retention"]


@functools.cache
def faulty_binary():
    binary = ROOT / "bin" / "faulty"
    build = ["go", "build", "-ldflags=-s -w", "-o", binary, "./tests/faulty"]
    subprocess.run(build, cwd=ROOT, env={**os.environ, "CGO_ENABLED": "0"}, check=True)
    return binary


def fragment(subject):
    """Leaves two partitions of several files, and some files that a delete replaced."""
    rows = [(n, "ab"[n % 2], n) for n in range(20)]
    subject.create(rows[:4])
    for start in range(4, 20, 8):
        subject.append(rows[start : start + 8])
    subject.delete(5, 7)
    subject.append([(20, "a", 20)])
    return [row for row in [*rows, (20, "a", 20)] if not 5 <= row[0] < 7]


def original_names(subject):
    """The live files, with those that an undo copied under the names that they first had."""
    return sorted(re.sub("-undo[0-9a-f]{12}", "", name) for name in subject.live_files())


def calls_to_fail(calls, mode):
    """Yields (op, suffix, nth). Concurrent calls come in any order, so each kind counts apart.

    Of the calls that repeat for each data file or buffer, the first and last stand for all,
    unless DESILT_ALL_FAULTS is set.
    """
    kinds = collections.Counter((op, Path(path).suffix) for op, path in calls)
    for (op, suffix), count in kinds.items():
        if mode != "before" and op not in CHANGES:
            continue
        repeats = suffix == ".parquet" or op in ("Create", "Write")
        for nth in range(1, count + 1):
            if nth in (1, count) or not repeats or os.environ.get("DESILT_ALL_FAULTS"):
                yield op, suffix, nth


def expected_ops(ops, mode):
    return ops if mode == "before" else ops & CHANGES


def fail_each_call(desilt, subject, command, mode):
    """Returns the calls that were failed."""
    expected = fragment(subject)
    if command == "undo":
        # An earlier compaction, which the second run must not undo too.
        desilt("compact", subject.name, "--where", "part = 'b'", env=subject.env)
    fragments = subject.live_files()
    if command in ("vacuum", "undo"):
        desilt("compact", subject.name, env=subject.env)
        time.sleep(0.01)
    if command == "undo-repartition":
        desilt("compact", subject.name, "--partition-by", "none", env=subject.env)
        newer = [(21, "a", 21), (22, "b", 22)]
        subject.append(newer)
        expected += newer
    saved = shutil.copytree(subject.root, subject.root.with_name(subject.root.name + "-saved"))

    def run_afresh(nth, *kind):
        shutil.rmtree(subject.root)
        shutil.copytree(saved, subject.root)
        return subprocess.run(
            [faulty_binary(), command, subject.name, str(nth), mode, *kind],
            env={**os.environ, **subject.env},
            capture_output=True,
            text=True,
            check=False,
        )

    unharmed = run_afresh(0)
    assert unharmed.returncode == 0, unharmed.stderr
    calls = [line.split(" ", 1) for line in unharmed.stdout.splitlines()]
    failed = []
    for op, suffix, nth in calls_to_fail(calls, mode):
        done = run_afresh(nth, op, suffix)
        context = (nth, done.stdout, done.stderr)
        assert done.returncode in ((0, 1) if done.stdout else (0,)), context
        assert subject.rows() == expected, context
        finish(desilt, subject, command, fragments, context)
        assert subject.rows() == expected, context
        if done.stdout:
            failed.append(op)
    return failed


def finish(desilt, subject, command, fragments, context):
    if command == "compact":
        desilt("compact", subject.name, env=subject.env)
        assert len(subject.live_files()) == 2, context
    elif command == "repartition":
        desilt("compact", subject.name, "--partition-by", "none", env=subject.env)
        assert len(subject.live_files()) == 1, context
    elif command == "undo-repartition":
        desilt("undo", subject.name, env=subject.env)
        live = subject.live_files()
        assert set(fragments) < set(live) and len(live) == len(fragments) + 2, context
    elif command == "undo":
        desilt("undo", subject.name, env=subject.env)
        assert original_names(subject) == fragments, context
    else:
        desilt("vacuum", subject.name, *VACUUM_ALL, env=subject.env)
        assert subject.stored_files() == subject.live_files(), context
