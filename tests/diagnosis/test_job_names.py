"""How `why` names the jobs of Databricks, of Flink, and of Iceberg's writers."""

import json

import pyarrow as pa
import pytest
from support.iceberg import IcebergSubject, Lake
from support.sized import KB, SizedTable

DATABRICKS = {"engineInfo": "Databricks-Runtime/14.3.x-scala2.12", "clusterId": "0904-064914-ab12"}
NOTEBOOK = {"notebook": {"notebookId": "3819167227200290"}}
FLINK = {
    "engineInfo": "flink-engine/1.16.1-flink-delta-connector/3.2.0",
    "operation": "STREAMING UPDATE",
}


def job_run(job_id, name, run):
    """The fields of Delta's JobInfo. Each run of a job has a notebook id of its own."""
    job = {"jobId": job_id, "jobName": name, "runId": str(run), "triggerType": "periodic"}
    return DATABRICKS | {"job": job, "notebook": {"notebookId": str(7000 + run)}}


def commit(table, fields):
    """Commits with more fields in commitInfo."""
    table.commit(pause=10)
    log = max(table.path.glob("_delta_log/*.json"))
    first, rest = log.read_text().split("\n", 1)
    info = json.loads(first)["commitInfo"] | fields
    log.write_text(json.dumps({"commitInfo": info}) + "\n" + rest)


def names(result):
    return [(w["name"], w["writes"], w["files_per_write"]) for w in result["writers"]]


def test_databricks_jobs_and_notebooks_are_told_apart(desilt, tmp_path):
    table = SizedTable(tmp_path / "t")
    for run in range(4):
        commit(table.add(5, KB), job_run("41", "load orders", run))
        commit(table.add(4, KB), job_run("42", None, 100 + run))
        commit(table.add(3, KB), DATABRICKS | NOTEBOOK)
        tagged = job_run("43", "generic runner", 200 + run) | {"userMetadata": "refunds"}
        commit(table.add(2, KB), tagged)
    result = desilt("why", table.path)
    engine = f" ({DATABRICKS['engineInfo']})"
    assert names(result) == [
        ("load orders: WRITE job 41" + engine, 4, 5),
        ("WRITE job 42" + engine, 4, 4),
        ("WRITE notebook 3819167227200290" + engine, 4, 3),
        ("refunds: WRITE job 43" + engine, 4, 2),
    ]
    assert "df.repartition(" in result["causes"][0]["remedy"]


def test_flink_is_given_flinks_settings_and_no_spark_code(desilt, tmp_path):
    table = SizedTable(tmp_path / "t", ["user"])
    for _ in range(6):
        for user in range(200):
            table.add(4, KB, str(user))
        commit(table, FLINK)
    causes = desilt("why", table.path)["causes"]
    code = {remedy["name"]: remedy["code"] for cause in causes for remedy in cause["remedies"]}
    assert code == {
        "checkpoint-interval": "SET 'execution.checkpointing.interval' = '300s';",
        "parallelism": "SET 'parallelism.default' = '1';",
        "upkeep": f"desilt auto {table.path}",
        "partition-by": f"desilt compact {table.path} --partition-by none",
    }


def test_snapshot_properties_name_icebergs_jobs(desilt, tmp_path):
    subject = IcebergSubject(tmp_path)
    rows = pa.table({"id": [1]})
    table = subject.catalog.create_table(subject.identifier, rows.schema)
    for run in range(3):
        for properties in (
            {"userMetadata": "refunds", "job-name": "generic runner"},
            {"job-name": f"nightly-2026-01-0{run + 1}"},
            {"flink.job-id": "a1b2", "flink.max-committed-checkpoint-id": str(run)},
            {"kafka.connect.commit-id": f"commit-{run}"},
            {"trino_query_id": f"20260101_{run}"},
        ):
            table.append(rows, snapshot_properties=properties)
    assert sorted(names(desilt("why", subject.name, env=subject.env))) == [
        ("append (kafka-connect)", 3, 1),
        ("append (trino)", 3, 1),
        ("append a1b2 (flink)", 3, 1),
        ("nightly-*: append", 3, 1),
        ("refunds: append", 3, 1),
    ]


@pytest.mark.parametrize("job", [None, "load orders"])
def test_spark_names_its_application_in_iceberg(desilt, spark, tmp_path, job):
    lake = Lake(spark.newSession(), tmp_path)
    table = lake.create("id long")
    writer = lake.spark.range(1).writeTo(table.name)
    if job:
        writer = writer.option("snapshot-property.job-name", job)
    writer.append()
    (found,) = desilt("why", table.name, env=lake.env)["writers"]
    assert found["job"] == (job or spark.sparkContext.appName)
    assert found["id"] == spark.sparkContext.applicationId
    assert found["engine"] == f"spark {spark.version}"
