"""A Spark job merges into random rows every 20 seconds, for DESILT_MERGE_SECONDS."""

import os
import time
from contextlib import ExitStack

import desilt as package
import desilt.spark
import pytest
from support.merged import DeltaTarget, IcebergTarget
from support.service import auto

PERIOD = 20
SECONDS = int(os.environ.get("DESILT_MERGE_SECONDS", "0"))
LIMIT = 4
RULES = ["--max-small-files", LIMIT, "--skip", "vacuum,analyze"]
# The rhythm takes three merges to learn. A merge adds two files, and a gap may be missed.
LEARNING, BOUND = 4, LIMIT + 4


class Job:
    """Merges into one table. It is compacted by `auto` or by the job itself, or `auto` is held."""

    def __init__(self, label, target, way):
        self.label, self.target, self.way = label, target, way
        self.counts, self.failures, self.service = [], [], None

    def merge(self):
        target = self.target
        self.counts.append((target.data_files(), target.delete_files()))
        try:
            target.merge()
        except Exception as error:  # noqa: BLE001
            self.failures.append(str(error)[:300])
        if self.way == "itself":
            package.spark.compact_if_needed(target.spark, target.name, max_small_files=LIMIT)

    def most_files(self):
        return [max(counts) for counts in zip(*self.counts[LEARNING:], strict=True)]

    def report(self):
        small, deletes = self.most_files()
        print(
            f"\n{self.label}: {len(self.counts)} merges, {len(self.failures)} failed,"
            f" {self.target.compactions()} compactions; from merge {LEARNING + 1} on, at most"
            f" {small} small files and {deletes} delete files\n  before each merge: {self.counts}"
        )

    def check(self):
        assert not self.failures
        self.target.check_rows()
        assert not (self.service and self.service.troubles())
        if self.way == "held":
            assert self.target.compactions() == 0
            assert "cache-enabled=false" in self.service.made("compact", "held")[-1]["reason"]
        else:
            assert max(self.most_files()) <= BOUND
            assert self.target.compactions() >= max(1, len(self.counts) // 6)


def iceberg_jobs(lake):
    for version in (2, 3):
        advised = IcebergTarget(lake, version)
        advised.state_gap(PERIOD // 4)
        yield Job(f"Iceberg v{version}, set as auto advises", advised, "auto")
    for way, label in (("itself", "compact_if_needed"), ("held", "auto alone")):
        cached = IcebergTarget(lake, 2)
        cached.use_default_catalog()
        yield Job(f"Iceberg v2, default settings, {label}", cached, way)


def run(desilt, jobs):
    for job in jobs:
        job.target.merge()
    with ExitStack() as services:
        watched = [job for job in jobs if job.way != "itself"]
        for job in watched:
            service = auto(desilt, job.target.name, *RULES, env=job.target.env)
            job.service = services.enter_context(service)
        start = time.monotonic()
        for tick in range(SECONDS // PERIOD):
            for turn, job in enumerate(jobs):
                due = start + PERIOD * (tick + 0.5 + turn / len(jobs))
                time.sleep(max(0, due - time.monotonic()))
                job.merge()
        for job in watched:
            job.service.stop()


if SECONDS:

    @pytest.mark.parametrize("kind", ["delta", "iceberg"])
    def test_auto_keeps_up(desilt, spark, merged_lake, tmp_path, monkeypatch, kind):
        monkeypatch.setenv("DESILT_BINARY", str(desilt.binary))
        if kind == "delta":
            jobs = [Job("Delta, default settings", DeltaTarget(spark, tmp_path / "t"), "auto")]
        else:
            jobs = list(iceberg_jobs(merged_lake))
        run(desilt, jobs)
        for job in jobs:
            job.report()
        for job in jobs:
            job.check()
