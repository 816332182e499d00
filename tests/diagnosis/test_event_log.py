"""Event logs that Spark wrote, and the AQE model beside the runs in them."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.logged_jobs import ADAPTIVE, ADVISORY, COALESCE, PARTITIONS, READ_TABLES, SHUFFLES


@pytest.fixture(scope="module")
def run(java, tmp_path_factory):
    folder = tmp_path_factory.mktemp("logged")
    command = [sys.executable, "-m", "support.logged_jobs", folder]
    subprocess.run(command, cwd=Path(__file__).parents[1], check=True)
    return folder


@pytest.fixture(scope="module")
def writes(desilt, run):
    (rolling,) = (run / "logs").iterdir()
    return desilt("why", "--event-log", rolling)["spark_writes"]


def write_to(writes, name):
    (write,) = (w for w in writes if w.get("target", "").endswith("/" + name))
    return write


@pytest.mark.parametrize(
    ("name", "partitions", "coalesced", "setting"),
    [
        ("defaults", PARTITIONS, True, COALESCE + "parallelismFirst"),
        ("aqe-off", PARTITIONS, False, ADAPTIVE),
        ("coalescing-off", PARTITIONS, False, COALESCE + "enabled"),
        ("size-first", PARTITIONS, True, ADVISORY),
        ("tiny-advisory", PARTITIONS, False, ADVISORY),
        ("least-count", PARTITIONS, True, COALESCE + "minPartitionNum"),
        ("stated-count", 5, False, "repartition(n)"),
        ("no-shuffle", 0, False, ""),
    ],
)
def test_each_write_is_explained(run, writes, name, partitions, coalesced, setting):
    write = write_to(writes, name)
    assert (write["from"], write["coalesced"], write["setting"]) == (partitions, coalesced, setting)
    assert write["to"] == write["files"] == len(list((run / name).glob("*.parquet")))


def test_delta_and_streaming_writes_are_found(writes):
    *_, delta, stream = writes
    assert len(writes) == READ_TABLES + len(SHUFFLES) + 4
    assert (delta["coalesced"], delta["from"], delta["to"]) == (True, PARTITIONS, 1)
    assert (stream["coalesced"], stream["setting"]) == (False, "spark.sql.shuffle.partitions")


@pytest.mark.parametrize("name", SHUFFLES)
def test_the_aqe_model_matches_the_run(desilt, run, writes, name):
    flags = [f"--conf={key}={value}" for key, value in SHUFFLES[name].items()]
    size = write_to(writes, name)["shuffle_bytes"]
    predicted = desilt(
        "predict", "--tasks", PARTITIONS, "--cores", 2, "--shuffle-size", size, *flags
    )
    assert predicted["files_per_write"] == len(list((run / name).glob("*.parquet")))


@pytest.mark.parametrize("name", ["plain", "app.lz4", "app.lzf", "app.snappy"])
def test_every_codec_gives_the_same_writes(desilt, run, writes, name):
    assert desilt("why", "--event-log", run / name)["spark_writes"] == writes


def test_a_log_that_is_cut_short(desilt, run, writes, tmp_path):
    whole = (run / "app.lz4").read_bytes()
    for name in ("app.lz4", "app.lz4.inprogress"):
        (tmp_path / name).write_bytes(whole[: len(whole) // 2])
    assert "app.lz4" in desilt.run("why", "--event-log", tmp_path / "app.lz4", code=1).stderr
    so_far = desilt("why", "--event-log", tmp_path / "app.lz4.inprogress")["spark_writes"]
    assert so_far[:2] == writes[:2]


def test_a_table_and_its_log_are_told_together(desilt, run):
    text = desilt.run("why", run / "aqe-off", "--event-log", run / "plain").stdout
    assert "shuffle-fanout" in text
    assert f"Decided by {ADAPTIVE}" in text
    assert "has 1 write to this table" in text


@pytest.mark.parametrize(
    ("name", "position"), [("aqe-off", READ_TABLES + 1), ("delta", -2), ("stream", -1)]
)
def test_a_table_is_shown_only_its_own_writes(desilt, run, writes, name, position):
    own = desilt("why", run / name, "--event-log", run / "plain")["spark_writes"]
    assert [write["execution"] for write in own] == [writes[position]["execution"]]


def test_a_folder_that_the_job_did_not_write_is_shown_no_write(desilt, run, tmp_path):
    # Its files are as old as those of the job's Delta write, which names no path.
    for file in (run / "delta").glob("*.parquet"):
        shutil.copy2(file, tmp_path)
    assert desilt("why", tmp_path, "--event-log", run / "plain")["spark_writes"] == []


def test_a_write_that_is_fine_gets_no_advice(desilt, run):
    text = desilt.run("why", run / "size-first", "--event-log", run / "plain").stdout
    assert f"AQE coalesced {PARTITIONS} partitions to 1" in text
    assert "Decided by" not in text
    text = desilt.run("why", run / "no-shuffle", "--event-log", run / "plain", "--json").stdout
    assert "REBALANCE" not in text


def test_health_finds_the_filters_that_spark_pushed_down(desilt, run):
    (rolling,) = (run / "logs").iterdir()
    tables = desilt("health", run / "read", "--queries", rolling)["tables"]
    assert len(tables) == READ_TABLES
    for table in tables:
        filters = {f["column"]: f["reads"] for f in table["queries"]["filters"]}
        assert filters == {"id": 1, "name": 1, "part": 1}, table["table"]
        assert table["queries"]["before"] == pytest.approx(0.5, abs=0.05)
