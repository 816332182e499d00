"""Desilt beside a Spark job that merges into random rows. A MERGE that fails raises."""

import os
import subprocess
import time

import desilt as package
import desilt.spark
import pytest
from support.service import auto, wait_for

LIMIT = 4
# A run may commit in the first half of a stated gap.
GAP = 2
RULES = ["--max-small-files", LIMIT, "--skip", "vacuum,analyze"]


def merge_and_pause(target):
    """The pause starts when the merge ends, so a slow machine only makes the rounds longer."""
    target.merge()
    time.sleep(GAP)


def merge_until(target, done):
    for _ in range(30):
        merge_and_pause(target)
        if done():
            return
    raise AssertionError("no gap was used")


@pytest.mark.parametrize("target", ["delta", 2], indirect=True)
def test_auto_compacts_in_the_gaps(desilt, target):
    target.state_gap(GAP)
    merge_and_pause(target)
    with auto(desilt, target.name, *RULES, env=target.env) as service:
        merge_until(target, lambda: service.made("compact", "done"))
        merge_and_pause(target)
        service.stop()
    assert not service.troubles()
    assert target.compactions() >= 1
    target.check_rows()


@pytest.mark.parametrize("target", [3], indirect=True)
def test_compact_warns_refuses_or_waits_for_a_gap(desilt, target):
    def run(*flags, code=0):
        return desilt.run("compact", target.name, *flags, code=code, env=target.env).stderr

    for _ in range(3):
        target.merge()
    assert "use --between-merges" in run("--dry-run")
    assert "desilt.merge-gap" in run("--between-merges", code=3)
    target.state_gap(GAP)
    assert run("--between-merges", "--dry-run") == ""

    time.sleep(GAP)
    stored = len(list(target.root.rglob("*.parquet")))
    command = [desilt.binary, "compact", target.name, "--between-merges"]
    with subprocess.Popen(command, env=os.environ | target.env) as process:
        try:
            wait_for(lambda: len(list(target.root.rglob("*.parquet"))) > stored)
            assert target.compactions() == 0
            merge_until(target, lambda: process.poll() is not None)
        finally:
            process.kill()
    assert process.returncode == 0 and target.delete_files() == 1
    target.check_rows()


@pytest.mark.parametrize("target", [2], indirect=True)
def test_no_moment_is_safe_beside_a_job_that_caches_its_iceberg_table(desilt, target):
    target.use_default_catalog()
    for _ in range(3):
        target.merge()
    decisions = desilt("auto", target.name, "--once", *RULES, env=target.env)["decisions"]
    (held,) = (decision for decision in decisions if decision["action"] == "compact")
    assert held["outcome"] == "held" and "cache-enabled=false" in held["reason"]

    # This is why it holds back: a merge fails although it starts after the compaction has ended.
    target.sql("describe $t")
    desilt("compact", target.name, env=target.env)
    with pytest.raises(Exception, match="missing data files"):
        target.merge()
    target.merge()
    target.check_rows()


@pytest.mark.parametrize("target", [2], indirect=True)
def test_a_job_compacts_between_its_batches_when_that_pays(desilt, target, tmp_path, monkeypatch):
    monkeypatch.setenv("DESILT_BINARY", str(desilt.binary))
    spark, source, removed = target.spark, str(tmp_path / "source"), []
    # As by default, the job caches the table, and would fail on a stale copy.
    target.use_default_catalog()

    def upsert(batch, _):
        target.spark = batch.sparkSession
        target.merge()
        result = package.spark.compact_if_needed(batch.sparkSession, target.name, max_small_files=4)
        removed.append(result.files_removed)

    spark.range(0, 2, 1, 2).write.parquet(source)
    stream = target.spark.readStream.schema("id long").option("maxFilesPerTrigger", 1)
    query = stream.parquet(source).writeStream.foreachBatch(upsert).trigger(availableNow=True)
    query.start(checkpointLocation=str(tmp_path / "progress")).awaitTermination()

    assert removed[0] > 4 and removed[1] == 0
    target.spark = spark
    target.check_rows()
