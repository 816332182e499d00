"""Seeded histories: another engine writes while compactions and vacuums run, stall and die.

The seed fixes the operations and the accidents. The scheduler decides the rest.
"""

import os
import random
import shutil
import signal
import subprocess
import time
from collections import Counter
from datetime import UTC, datetime

from support.faults import VACUUM_ALL

ROUNDS = 2
COMPACTIONS = [[], [], ["--full"], ["--where", "part = 'a'"], ["--sort", "value desc"]]
# PyIceberg's overwrite by a filter leaves the same trace as its overwrite by partition.
CHECKED = "--overwrites-checked"
REPARTITIONS = [["--partition-by", "none", CHECKED], ["--partition-by", "part", CHECKED]]


class History:
    def __init__(self, desilt, subject, seed, compactions):
        self.compactions = compactions
        self.desilt, self.subject, self.random = desilt, subject, random.Random(seed)
        self.expected, self.next_id, self.tally = {}, 0, Counter()

    def play(self):
        """Returns a count of what happened."""
        self.write(self.subject.create, self.new_rows())
        self.merge()
        for _ in range(ROUNDS):
            self.play_round()
            self.check()
        self.desilt("compact", self.subject.name, CHECKED, env=self.subject.env)
        time.sleep(0.01)
        self.desilt("vacuum", self.subject.name, *VACUUM_ALL, env=self.subject.env)
        self.check()
        live = self.subject.live_files()
        stored = self.subject.stored_files()
        if self.compactions is REPARTITIONS:
            # Vacuum keeps what delta-rs left uncommitted in the folders of an earlier partitioning.
            stored = [name for name in stored if name in live or not name.startswith("part-000")]
        assert len(live) <= 2 and stored == live
        return self.tally

    def check(self):
        assert self.subject.rows() == sorted(self.expected.values())

    def play_round(self):
        # The shortest safe retention: it spares only what this round's writers may need.
        before = datetime.now(UTC).isoformat()
        time.sleep(0.02)
        self.append()
        accident = self.random.choice(["race", "stall", "stall", "kill", "full disk"])
        compaction = ["compact", *self.random.choice(self.compactions)]
        vacuum = ["vacuum", "--before", before, "--allow-short-retention"]
        commands = self.random.choice(
            [(compaction, vacuum)] * 2 + [(compaction, ["compact"]), (vacuum, compaction)]
        )
        delay, blocks = self.random.uniform(0, 0.004), self.random.randint(0, 7)
        processes = [self.start(commands[0], blocks if accident == "full disk" else "unlimited")]
        try:
            self.await_change(processes[0])
            time.sleep(delay)
            if accident in ("stall", "kill"):
                processes[0].send_signal(signal.SIGSTOP if accident == "stall" else signal.SIGKILL)
            processes.append(self.start(commands[1], "unlimited"))
            self.random.choice([self.append, self.delete, self.delete, self.merge])()
        finally:
            processes[0].send_signal(signal.SIGCONT)
            errors = [process.communicate()[1] for process in processes]
        for process, command, error in zip(processes, commands, errors, strict=True):
            hit = accident if process is processes[0] else "race"
            allowed = {"kill": (0, -signal.SIGKILL), "full disk": (0, 1, 5)}.get(hit, (0,))
            if "more files than it removes" in error:
                allowed = (2,)
            assert process.returncode in allowed, (command, hit, error)
            self.tally[f"{command[0]}, {hit}, exit {process.returncode}"] += 1

    def start(self, command, blocks):
        """A limit on the size of files stands in for a full disk: writes stop part of the way."""
        return subprocess.Popen(
            ["sh", "-c", f'ulimit -f {blocks}; exec "$@"', "sh", self.desilt.binary]
            + [*command, self.subject.name],
            env={**os.environ, **self.subject.env},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        )

    def await_change(self, process):
        """Waits for the first file to be created or deleted, so that accidents hit mid-run."""
        folders = [folder for folder, _, _ in os.walk(self.subject.root)]
        initial = [os.stat(folder).st_mtime_ns for folder in folders]
        while process.poll() is None and [os.stat(f).st_mtime_ns for f in folders] == initial:
            time.sleep(0.0005)

    def row(self, key):
        return (key, "ab"[key % 2], self.random.getrandbits(40))

    def new_rows(self):
        first, self.next_id = self.next_id, self.next_id + self.random.randint(2, 30)
        return [self.row(key) for key in range(first, self.next_id)]

    def retry(self, operation, *arguments):
        for _ in range(9):
            try:
                return operation(*arguments)
            except self.subject.conflicts:
                self.tally["writer retried"] += 1
        return operation(*arguments)

    def write(self, operation, rows):
        self.retry(operation, rows)
        self.expected.update((row[0], row) for row in rows)

    def append(self):
        self.write(self.subject.append, self.new_rows())

    def merge(self):
        keys = self.random.sample(range(self.next_id), 2)
        self.write(self.subject.merge, [self.row(key) for key in keys] + self.new_rows())

    def delete(self):
        low = self.random.randrange(self.next_id)
        high = low + self.random.choice([1, 3, 20])
        self.retry(self.subject.delete, low, high)
        self.expected = {key: row for key, row in self.expected.items() if not low <= key < high}


def play_histories(desilt, make_subject, tmp_path, default_count, compactions=COMPACTIONS):
    """DESILT_HISTORIES sets how many run, and DESILT_SEED the first seed."""
    first, tally = int(os.environ.get("DESILT_SEED", 0)), Counter()
    for seed in range(first, first + int(os.environ.get("DESILT_HISTORIES", default_count))):
        try:
            tally += History(desilt, make_subject(tmp_path / str(seed)), seed, compactions).play()
        except Exception as error:
            error.add_note(f"DESILT_SEED={seed}")
            raise
        shutil.rmtree(tmp_path / str(seed))
    print(*(f"{count:6} {event}" for event, count in sorted(tally.items())), sep="\n")
    return tally
