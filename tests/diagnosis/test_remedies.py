"""Each writer makes each cause in each format, and then runs every remedy that `why` prints.

A cell of MATRIX lists the remedies that must be printed. Each runs as printed, must leave the
promised number of files within a fifth, and must keep every row. To save time, skew and
trickle-inserts leave the alternatives that they share with another cause to that cause.
"""

import os
import re
import shlex
import time
import uuid
from datetime import date
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.catalog import load_catalog
from support import jobs
from support.iceberg import CATALOG, Lake, catalog_env, sqlite_properties
from support.remedies import assert_predicted, in_shell, paste, remedies, run_until

SPARK = {"batch": jobs.SparkBatch, "sql": jobs.SparkSQL, "stream": jobs.SparkStream}
FRAMES = {"delta": jobs.DeltaRS, "iceberg": jobs.PyIceberg, "parquet": jobs.FolderWriter}

SHAPES = "repartition coalesce"
TUNING = "rebalance adaptive shuffle-partitions"
DELTA_WRITES = "max-records optimized-write auto-compaction"
# Writers, formats and remedies, by scenario. "polars" and "pandas" write through delta-rs,
# through PyIceberg, or straight to a folder. A SQL job skips the remedies that have only Python.
MATRIX = {
    "shuffle-fanout": [
        ("batch sql", "delta", f"{SHAPES} {TUNING} {DELTA_WRITES}"),
        ("batch sql", "iceberg", f"{SHAPES} {TUNING} optimized-write"),
        ("batch sql", "parquet", f"{SHAPES} {TUNING}"),
        ("stream", "delta", f"{SHAPES} {DELTA_WRITES}"),
        ("stream", "iceberg", f"{SHAPES} optimized-write"),
        ("stream", "parquet", SHAPES),
        ("polars pandas", "delta iceberg", "file-size upkeep"),
    ],
    "skew": [
        ("batch", "delta", f"salt {SHAPES} {TUNING} {DELTA_WRITES}"),
        ("batch", "iceberg", f"salt {SHAPES} {TUNING} optimized-write"),
        ("batch", "parquet", f"salt {SHAPES} {TUNING}"),
        ("sql", "delta", f"{SHAPES} {TUNING} {DELTA_WRITES}"),
        ("sql", "iceberg", f"{SHAPES} {TUNING} optimized-write"),
        ("sql", "parquet", f"{SHAPES} {TUNING}"),
        ("stream", "delta", f"salt {SHAPES} {DELTA_WRITES}"),
        ("stream", "iceberg", f"salt {SHAPES} optimized-write"),
        ("stream", "parquet", f"salt {SHAPES}"),
        ("polars pandas", "delta iceberg", "file-size upkeep"),
    ],
    "frequent-commits": [
        ("batch sql", "delta", "batch-inserts ingest auto-compaction"),
        ("batch sql", "iceberg", "batch-inserts ingest"),
        ("batch sql", "parquet", "batch-inserts"),
        ("stream", "delta", "trigger available-now auto-compaction"),
        ("stream", "iceberg parquet", "trigger available-now"),
        ("polars pandas", "delta iceberg", "batch-inserts ingest upkeep"),
    ],
    "trickle-inserts": [
        ("batch sql", "delta", "batch-inserts ingest auto-compaction"),
        ("batch sql", "iceberg", "batch-inserts ingest"),
        ("batch sql", "parquet", "batch-inserts"),
        ("polars pandas", "delta iceberg", "batch-inserts ingest upkeep"),
    ],
    "small-merges": [
        (
            "batch sql stream",
            "delta",
            "batch-merges optimized-write auto-compaction between-merges",
        ),
        ("batch sql stream", "iceberg", "batch-merges between-merges"),
        ("polars pandas", "delta", "batch-merges upkeep between-merges"),
        ("polars", "iceberg", "upkeep"),
    ],
    "landing-zone": [
        ("batch", "parquet", "ingest available-now"),
        ("sql", "parquet", "ingest"),
        ("polars pandas", "parquet", "ingest"),
    ],
    "over-partitioning by day": [
        ("batch stream", "delta iceberg", "partition-by coarser-partitions"),
        ("batch stream", "parquet", "coarser-partitions"),
        ("sql", "delta", "partition-by"),
        ("sql", "iceberg", "partition-by coarser-partitions"),
        ("polars pandas", "delta", "coarser-partitions"),
        ("polars", "iceberg", "partition-by coarser-partitions"),
        ("polars pandas", "parquet", "partition-by"),
    ],
    "over-partitioning by ref": [
        ("batch stream", "delta iceberg", "partition-by cluster-by coarser-partitions"),
        ("batch", "parquet", "partition-by coarser-partitions"),
        ("stream", "parquet", "coarser-partitions"),
        ("sql", "delta", "partition-by cluster-by"),
        ("sql", "iceberg", "partition-by cluster-by coarser-partitions"),
        ("sql", "parquet", "partition-by"),
        ("polars pandas", "delta", "partition-by coarser-partitions"),
        ("polars", "iceberg", "partition-by cluster-by coarser-partitions"),
        ("polars pandas", "parquet", "partition-by"),
    ],
}
OUTSIDE_THE_MATRIX = {
    "compact": "test_a_fixed_writer_is_told_only_to_compact runs it",
    "checkpoint-interval": "no test has Flink",
    "parallelism": "no test has Flink",
}


def cells(*scenarios):
    return [
        pytest.param(
            scenario,
            writer,
            format,
            set(names.split()),
            id=f"{scenario}-{writer}-{format}".replace(" ", "-"),
            marks=[pytest.mark.full] if writer in SPARK else [],
        )
        for scenario in scenarios
        for writers, formats, names in MATRIX[scenario]
        for writer in writers.split()
        for format in formats.split()
    ]


def for_each_cell(*scenarios):
    return pytest.mark.parametrize(("scenario", "writer", "format", "names"), cells(*scenarios))


def test_every_remedy_and_every_cause_is_in_the_matrix():
    package = Path(__file__).parents[2] / "internal/diagnose/causes"
    source = "".join(file.read_text() for file in package.glob("*.go"))
    tested = {name for rows in MATRIX.values() for *_, names in rows for name in names.split()}
    assert set(re.findall(r'remedyName\{"(.*)"\}', source)) == tested | set(OUTSIDE_THE_MATRIX)
    assert set(re.findall(r' Kind = "(.*)"', source)) == {name.split()[0] for name in MATRIX}


@pytest.fixture(scope="module")
def lake(spark, tmp_path_factory):
    session = spark.newSession()
    # A stream looks for its catalog in the active session.
    activate = spark._jvm.SparkSession.setActiveSession
    activate(session._jsparkSession)
    yield Lake(session, tmp_path_factory.mktemp("remedies"))
    activate(spark._jsparkSession)


class Trial:
    """A job on a new table, and the ids of the rows that it has been given."""

    def __init__(self, desilt, job):
        self.desilt = desilt
        self.job = job
        self.table = job.table
        self.count = 0
        self.target_size = None

    def rows(self, days):
        """Returns a new row for each of the days, which count from the first of January."""
        ids = range(self.count, self.count + len(days))
        self.count += len(days)
        refs = [f"r{n * 2654435761 % 2**32:x}" for n in ids]
        first = (date(2026, 1, 1) - date(1970, 1, 1)).days
        dates = pa.array([first + day for day in days], pa.date32())
        return pa.table([ids, refs, dates], schema=jobs.SCHEMA)

    def remedies(self, scenario, names):
        self.target_size = self.desilt("health", self.table.name)["tables"][0]["target_bytes"]
        causes = self.desilt("why", self.table.name)["causes"]
        kind = scenario.split()[0]
        cause = next((cause for cause in causes if cause["kind"] == kind), None)
        assert cause, [(cause["kind"], cause["evidence"]) for cause in causes]
        printed = {r["name"]: r for r in cause["remedies"] if self.job.code_of(r)}
        assert set(printed) == names
        return printed

    def check_write(self, remedy, write, *arguments):
        before = self.table.files()
        write(*arguments, remedy)
        assert_predicted(len(self.table.files() - before), remedy)

    def check(self, remedy, write, rows, spread):
        """Runs a remedy. `write` is the job's method that commits the rows."""
        partitions = len(rows["day"].unique()) if self.table.partition_by else 1

        def is_merged():
            """These remedies promise no fewer files a write, but that the files do not pile up."""
            sizes = [file.stat().st_size for file in self.table.files()]
            return len(sizes) <= partitions + 1.2 * sum(sizes) / self.target_size

        if remedy["name"] == "auto-compaction":
            # It would otherwise wait for 50 files in a partition.
            threshold = {"spark.databricks.delta.autoCompact.minNumFiles": 2}
            with jobs.settings(self.job.spark, threshold):
                write(rows, spread, remedy)
            assert is_merged(), remedy
        elif remedy["name"] == "upkeep":
            write(rows, spread)
            run_until(self.desilt, remedy, is_merged)
        elif remedy["name"] == "between-merges":
            write(rows, spread)
            self.run(remedy)
            assert is_merged(), remedy
        elif remedy["name"] == "ingest":
            self.check_write(remedy, self.ingest, rows)
        else:
            self.check_write(remedy, write, rows, spread)
        self.check_rows()

    def ingest(self, rows, remedy):
        landing = Path(shlex.split(remedy["code"])[2])
        landing.mkdir()
        for n, batch in enumerate(rows.to_batches(len(rows) // 3)):
            pq.write_table(pa.table(batch), landing / f"{n}.parquet")
        age(landing.iterdir(), hours=1)
        before = self.table.files()
        run_until(self.desilt, remedy, lambda: self.table.files() != before)

    def run(self, remedy):
        assert in_shell(self.desilt, remedy["code"]).wait() == 0, remedy

    def check_rows(self):
        assert self.table.ids() == list(range(self.count))


def age(files, hours):
    for file in files:
        os.utime(file, (time.time() - hours * 3600,) * 2)


@pytest.fixture
def begin(request, desilt, tmp_path_factory, monkeypatch, writer, format):
    """Returns the function that starts a trial of the cell's writer and format."""
    if writer in SPARK:
        lake = request.getfixturevalue("lake")
        properties = lake.properties
    else:
        properties = sqlite_properties(tmp_path_factory.mktemp("catalog"))
    catalog = load_catalog(CATALOG, **properties)
    catalog.create_namespace_if_not_exists("db")
    for name, value in catalog_env(properties).items():
        monkeypatch.setenv(name, value)
    # This stands in for the hour after which auto merges a partition of few files.
    config = tmp_path_factory.mktemp("config") / "desilt.yaml"
    config.write_text("auto: {settle-after: 0s}")
    monkeypatch.setenv("DESILT_CONFIG", str(config))

    def start(partition_by="day"):
        root = tmp_path_factory.mktemp("trial")
        table = jobs.Table(format, root, catalog, partition_by)
        if writer in SPARK:
            return Trial(desilt, SPARK[writer](table, root, lake.spark))
        return Trial(desilt, FRAMES[format](table, root, writer))

    return start


def cycle(days, count):
    return [n % days for n in range(count)]


@for_each_cell("shuffle-fanout", "skew")
def test_a_write_that_is_spread_too_thin(begin, scenario, writer, format, names):
    # Only Spark has tasks. The others cut a partition into files by size.
    repeats = 150 if writer in SPARK else 1500
    pattern = cycle(3, 100) if scenario == "shuffle-fanout" else [*range(1, 6), *[0] * 95]
    days = pattern * repeats
    trial = begin()
    trial.job.write(trial.rows(days), 4)
    for n, remedy in enumerate(trial.remedies(scenario, names).values()):
        if scenario == "shuffle-fanout" or n == 0 or remedy["name"] == "salt":
            trial.check(remedy, trial.job.write, trial.rows(days), 4)


@for_each_cell("frequent-commits", "trickle-inserts")
def test_writes_that_come_too_often(begin, scenario, writer, format, names):
    count = 400 if scenario == "frequent-commits" else 40
    # A folder's single files would be a landing zone.
    spread = 2 if format == "parquet" and writer != "stream" else 1
    trial = begin()
    for hours in (3, 2, 1):
        before = trial.table.files()
        trial.job.write(trial.rows(cycle(4, count)), spread)
        if scenario == "trickle-inserts":  # A folder does not show rows, so only rarity tells.
            age(trial.table.files() - before, hours)
    for n, remedy in enumerate(trial.remedies(scenario, names).values()):
        if scenario == "frequent-commits" or n == 0:
            trial.check(remedy, trial.job.write, trial.rows(cycle(4, 3 * count)), 3)


@for_each_cell("small-merges")
def test_small_merges(begin, scenario, writer, format, names):
    # Delta's MERGE gathers each partition by itself.
    trial = begin("day" if format == "iceberg" or writer not in SPARK else None)
    first = trial.rows(cycle(4, 4))
    creator = trial.job
    if writer == "stream":
        creator = jobs.SparkBatch(trial.table, trial.job.scratch, trial.job.spark)
    creator.write(first)
    state_merge_gap(trial)

    def changes():
        updated = first[:1].set_column(1, "ref", [[f"v{trial.count}"]])
        return pa.concat_tables([updated, trial.rows(cycle(4, 400))])

    for _ in range(3):
        trial.job.merge(changes(), 4)
    if isinstance(trial.job, jobs.PyIceberg):  # It records the rows of an upsert as an append.
        scenario = "frequent-commits"
    for remedy in trial.remedies(scenario, names).values():
        trial.check(remedy, trial.job.merge, changes(), 4)


def state_merge_gap(trial):
    """Tells --between-merges what a test has no time to show: the job pauses for an hour."""
    gap = {"desilt.merge-gap": "1h"}
    if trial.table.format == "iceberg":
        trial.table.iceberg().transaction().set_properties(gap).commit_transaction()
    else:
        jobs.DeltaTable(trial.table.path).alter.set_table_properties(gap, raise_if_not_exists=False)


@for_each_cell("landing-zone")
def test_files_that_land_one_by_one(begin, tmp_path, scenario, writer, format, names):
    trial = begin()
    for _ in range(3):
        trial.job.write(trial.rows(cycle(4, 40)))
    age(trial.table.files(), hours=1)
    everyone = {"ingest", "available-now"} if writer != "sql" else names
    found = trial.remedies(scenario, everyone)
    if "available-now" in names:
        copier = jobs.SparkStream(None, tmp_path, trial.job.spark)
        copy = jobs.Table("parquet", tmp_path, None, None)
        copier.run_batch(paste(found["available-now"], spark=copier.spark)["writer"], copy)
        assert_predicted(len(copy.files()), found["available-now"])
        assert copy.ids() == trial.table.ids()

    trial.table.path = Path(shlex.split(found["ingest"]["code"])[3])
    log = trial.table.path / "_delta_log"
    run_until(
        trial.desilt, found["ingest"], lambda: any(log.glob("*.json")) and trial.table.files()
    )
    assert_predicted(len(trial.table.files()), found["ingest"])
    trial.check_rows()


@for_each_cell("over-partitioning by day", "over-partitioning by ref")
def test_too_many_partitions(begin, scenario, writer, format, names):
    days = range(0, 45, 5)
    for name in sorted(names):
        trial = begin(scenario.split()[-1])
        trial.job.write(trial.rows(days))
        remedy = trial.remedies(scenario, names)[name]
        if remedy["language"] == "shell":
            trial.run(remedy)
            trial.table.follow(remedy)
            assert_predicted(len(trial.table.files()), remedy)
        trial.job.rearrange(remedy, trial.rows(days), 3)

        trial.check_rows()
        newest = trial.table.files_with(range(len(days), trial.count))
        assert_predicted(len(newest), remedy)
        if format != "iceberg":  # Iceberg's old files may keep their partitions.
            assert_predicted(len(trial.table.files() - newest), remedy)
        if writer in SPARK and format == "parquet":  # Only Spark goes by a stream's log.
            assert trial.job.read_folder().count() == trial.count


@pytest.mark.full
def test_the_copy_of_a_folder_keeps_every_column_and_its_partition_values(desilt, spark, tmp_path):
    path = str(tmp_path / "sales")
    old = spark.range(9, numPartitions=1).selectExpr("id", "concat('00', id) as ref")
    for name in ("first", "second"):
        df = old.selectExpr("*", f"id as {name}")
        df.write.partitionBy("ref").mode("append").parquet(path)

    causes = desilt("why", path)["causes"]
    printed = {remedy["name"]: remedy for cause in causes for remedy in cause["remedies"]}
    paste(printed["coarser-partitions"], spark=spark, df=df)

    copy = pq.read_table(f"{path}_repartitioned")
    assert sorted(copy["ref"].to_pylist()) == sorted([f"00{n}" for n in range(9)] * 2)
    for name in ("first", "second"):
        assert sorted(copy[name].drop_null().to_pylist()) == list(range(9))


@pytest.mark.full
def test_the_stream_that_copies_a_landing_zone_reads_every_column(desilt, spark, tmp_path):
    for n in range(20):
        pq.write_table(pa.table({"id": [n], f"c{n}": [n]}), tmp_path / f"{uuid.uuid4()}.parquet")
    remedy = remedies(desilt, tmp_path, "landing-zone")["available-now"]
    assert set(paste(remedy, spark=spark)["df"].columns) == {"id", *(f"c{n}" for n in range(20))}
