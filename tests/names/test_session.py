"""A Spark session's names bring along all that its catalog knows."""

import urllib.error
import urllib.request
import uuid

import desilt as package
import desilt.spark
import pytest
from desilt.spark import _describe
from desilt.spark._server import CatalogServer
from support.folders import data_files, write_folder
from support.lakes import files_in


@pytest.fixture
def session(spark):
    """A session whose current schema is new."""
    session = spark.newSession()
    session.conf.set("spark.sql.files.maxRecordsPerFile", "1")
    schema = f"db{uuid.uuid4().hex[:8]}"
    session.sql(f"CREATE DATABASE {schema}")
    session.catalog.setCurrentDatabase(schema)
    yield session
    session.catalog.setCurrentDatabase("default")
    session.sql(f"DROP DATABASE {schema} CASCADE")


def create(session, name, folder, clauses=""):
    columns = "id BIGINT, note STRING" + (", day STRING" if "PARTITIONED" in clauses else "")
    session.sql(f"CREATE TABLE {name} ({columns}) USING parquet {clauses} LOCATION '{folder}'")


@pytest.mark.parametrize(
    ("clauses", "refusal"),
    [
        ("CLUSTERED BY (id) INTO 3 BUCKETS", "it is bucketed"),
        ("TBLPROPERTIES (transactional = true)", "it is transactional"),
    ],
)
def test_what_only_the_catalog_knows_is_refused(session, tmp_path, clauses, refusal):
    create(session, "events", write_folder(tmp_path / "events", ["."]), clauses)
    before = files_in(tmp_path)

    with pytest.raises(package.RefusedError, match=refusal):
        package.compact("events", in_place=True, spark=session)
    with pytest.raises(package.RefusedError, match=refusal):
        desilt.spark.compact(session, "events", in_place=True)
    with pytest.raises(package.RefusedError, match=refusal):
        package.auto("events", in_place="events", once=True, spark=session)

    assert files_in(tmp_path) == before


def test_a_table_is_its_partitions_wherever_they_lie(session, tmp_path):
    root = write_folder(tmp_path / "my events", ["day=dropped"])
    far = write_folder(tmp_path / "far 100%", ["."])
    create(session, "events", root, "PARTITIONED BY (day)")
    session.sql(
        r"INSERT INTO events SELECT id % 2, 'a', if(id < 2, 'it\'s/$x:', NULL) FROM range(4)"
    )
    session.sql(f"ALTER TABLE events ADD PARTITION (day = 'far') LOCATION '{far}'")
    rows = sorted(session.table("events").collect(), key=str)
    name = ["spark_catalog", session.catalog.currentDatabase(), "events"]

    at_once = _describe.partitions(session, name)
    one_by_one = _describe._partitions_one_by_one(session, name, ["day"])
    assert sorted(at_once, key=str) == sorted(one_by_one, key=str)
    result = desilt.spark.compact(session, "events", in_place=True)

    assert (result.files_removed, result.files_added) == (7, 3)
    assert (len(data_files(far)), len(data_files(root / "day=dropped"))) == (1, 3)
    assert sorted(session.table("events").collect(), key=str) == rows
    assert package.undo("events", spark=session).files_restored == 7
    assert sorted(session.table("events").collect(), key=str) == rows


def test_a_plans_tasks_run_where_there_is_no_session(session, tmp_path):
    create(session, "events", write_folder(tmp_path / "events", ["."]))

    package.plan("events", tmp_path / "plan", in_place=True, spark=session)
    report = package.task(tmp_path / "plan")

    assert package.commit(tmp_path / "plan", report, spark=session).files_removed == 3
    assert session.table("events").count() == 30


def test_a_scan_says_what_it_skipped(session, tmp_path):
    create(session, "events", write_folder(tmp_path / "events", ["."]))
    session.sql("CREATE VIEW recent AS SELECT 1 AS id")
    session.sql("CREATE TABLE text (id INT) USING csv")
    schema = session.catalog.currentDatabase()

    health = package.health(schema, spark=session)

    assert [table.table for table in health.tables] == [f"spark_catalog.{schema}.events"]
    assert [s.table.rpartition(".")[2] for s in health.skipped] == ["recent", "text"]


def test_a_hadoop_catalog_is_scanned_at_every_depth(spark, tmp_path):
    session = spark.newSession()
    session.conf.set("spark.sql.catalog.files", "org.apache.iceberg.spark.SparkCatalog")
    session.conf.set("spark.sql.catalog.files.type", "hadoop")
    session.conf.set("spark.sql.catalog.files.warehouse", str(tmp_path))
    session.range(0, 3, 1, 3).writeTo("files.a.b.sales").create()

    assert [table.files for table in package.health("files", spark=session).tables] == [3]
    script = "OPTIMIZE files.a.b.sales"
    assert package.sql(script, folder_commits=True, spark=session).files_removed == 3
    assert desilt.spark.time_query(session, "files.a.b.sales", "SELECT * FROM {table}", runs=1)
    assert sorted(row.id for row in session.table("files.a.b.sales").collect()) == [0, 1, 2]


def test_the_session_answers_only_with_its_token():
    server = CatalogServer(spark=None)
    try:
        with pytest.raises(urllib.error.HTTPError, match="401"):
            urllib.request.urlopen(f"{server.properties['session.uri']}/namespace?part=a")
    finally:
        server.stop()
