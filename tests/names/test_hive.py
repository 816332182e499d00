"""Tables that Spark saved in a real Hive metastore, by the names that Spark uses."""

from datetime import UTC, datetime, timedelta

import desilt as package
import pytest
from pyiceberg.catalog.hive import _HiveClient
from pyspark.sql import SparkSession
from support.catalogs import hive_metastore
from support.iceberg import catalog_env
from support.servers import ISOLATED

RECENT = "sale_date >= date_sub(current_date(), 3)"
FILES_PER_DAY = 3


@pytest.fixture(scope="module")
def metastore(spark, tmp_path_factory):
    with hive_metastore(spark, tmp_path_factory.mktemp("metastore")) as uri:
        yield uri


@pytest.fixture(scope="module")
def session(spark, metastore, tmp_path_factory):
    """A second session in Spark's JVM, whose catalog is the metastore."""
    settings = {
        "spark.sql.catalogImplementation": "hive",
        "hive.metastore.uris": metastore,
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
        "spark.sql.catalog.ice": "org.apache.iceberg.spark.SparkCatalog",
        "spark.sql.catalog.ice.type": "hive",
        "spark.sql.catalog.ice.uri": metastore,
        "spark.sql.files.maxRecordsPerFile": "1",
    }
    sessions = spark._jvm.org.apache.spark.sql.classic.SparkSession
    session = SparkSession(spark.sparkContext, sessions(spark._jsc.sc(), settings))
    sessions.setActiveSession(session._jsparkSession)
    session.sql("CREATE DATABASE silver")
    yield session
    sessions.setActiveSession(spark._jsparkSession)


def save(session, name, source):
    today = datetime.now(UTC).date()
    days = [today, today - timedelta(days=30)]
    values = ", ".join(f"({n}, DATE '{days[n % 2]}')" for n in range(2 * FILES_PER_DAY))
    rows = session.sql(f"SELECT * FROM VALUES {values} AS t(id, sale_date)").coalesce(1)
    writer = rows.write.format(source).partitionBy("sale_date")
    if source == "iceberg":
        for _ in range(FILES_PER_DAY):
            writer.mode("append").saveAsTable(name)
    else:
        writer.saveAsTable(name)


def read(session, name):
    session.catalog.refreshTable(name)
    return sorted(session.table(name).collect())


def copy_to_glue(metastore, aws):
    """Registers the tables as Spark's client for Glue does: with the same fields."""

    def storage(sd):
        serde = {"Parameters": sd.serdeInfo.parameters}
        return {"Location": sd.location, "InputFormat": sd.inputFormat or "", "SerdeInfo": serde}

    glue = aws.client("glue")
    glue.create_database(DatabaseInput={"Name": "silver"})
    with _HiveClient(metastore) as client:
        for name in ("sales", "clicks", "orders"):
            table = client.get_table("silver", name)
            definition = {
                "Name": name,
                "TableType": table.tableType,
                "Parameters": table.parameters,
            }
            definition["PartitionKeys"] = [{"Name": key.name} for key in table.partitionKeys]
            definition["StorageDescriptor"] = storage(table.sd)
            glue.create_table(DatabaseName="silver", TableInput=definition)
            for found in client.get_partitions("silver", name, -1):
                partition = {"Values": found.values, "StorageDescriptor": storage(found.sd)}
                glue.create_partition(
                    DatabaseName="silver", TableName=name, PartitionInput=partition
                )
    return ISOLATED | aws.credentials | catalog_env({"type": "glue", "glue.endpoint": aws.endpoint})


def list_and_optimize(desilt, env):
    tables = desilt("health", "lake.silver", env=env)["tables"]
    assert {t["table"]: (t["format"], t["files"]) for t in tables} == {
        "lake.silver.sales": ("delta", 2 * FILES_PER_DAY),
        "lake.silver.clicks": ("parquet", 2 * FILES_PER_DAY),
        "lake.silver.orders": ("iceberg", 2 * FILES_PER_DAY),
    }
    results = [
        desilt("sql", f"OPTIMIZE silver.sales WHERE {RECENT}", env=env),
        desilt("sql", f"OPTIMIZE silver.orders WHERE {RECENT}", env=env),
        desilt("compact", "silver.clicks", "--in-place", "--where", RECENT, env=env),
    ]
    assert [(r["files_removed"], r["files_added"]) for r in results] == [(FILES_PER_DAY, 1)] * 3


def test_sparks_tables_are_listed_and_optimized_by_name(desilt, session, metastore, aws):
    names = {"silver.sales": "delta", "silver.clicks": "parquet", "ice.silver.orders": "iceberg"}
    for name, source in names.items():
        save(session, name, source)
    before = {name: read(session, name) for name in names}
    hive = catalog_env({"uri": metastore})

    list_and_optimize(desilt, hive)
    assert {name: read(session, name) for name in names} == before

    for name in names:
        desilt("undo", name.removeprefix("ice."), env=hive)
    list_and_optimize(desilt, copy_to_glue(metastore, aws))
    orders = aws.client("glue").get_table(DatabaseName="silver", Name="orders")["Table"]
    aws.client("glue").delete_database(Name="silver")
    # Only Glue knows the Iceberg table's new state. The other two are their folders.
    in_glue = session.read.load(orders["Parameters"]["metadata_location"], "iceberg")
    assert sorted(in_glue.collect()) == before.pop("ice.silver.orders")
    assert {name: read(session, name) for name in before} == before


def test_buckets_orc_and_views_are_told_apart(desilt, session, metastore):
    session.sql("CREATE DATABASE mixed")
    rows = session.range(4).coalesce(1)
    rows.write.format("parquet").bucketBy(2, "id").saveAsTable("mixed.bucketed")
    rows.write.format("orc").saveAsTable("mixed.columns")
    session.sql("CREATE VIEW mixed.recent AS SELECT 1 AS id")
    env = catalog_env({"uri": metastore})

    health = desilt("health", "lake.mixed", env=env)
    refusal = desilt.run("compact", "mixed.bucketed", "--in-place", code=3, env=env)

    found = {t["table"]: t["format"] for t in health["tables"]}
    assert found == {"lake.mixed.bucketed": "parquet", "lake.mixed.columns": "orc"}
    assert [s["table"] for s in health["skipped"]] == ["lake.mixed.recent"]
    assert "catalog says that it is bucketed" in refusal.stderr


def test_a_sessions_names_work_for_every_python_function(session, tmp_path):
    session.sql("CREATE DATABASE gold")
    names = {"gold.sales": "delta", "gold.clicks": "parquet", "ice.gold.orders": "iceberg"}
    for name, source in names.items():
        save(session, name, source)
    before = {name: read(session, name) for name in names}
    files = 2 * FILES_PER_DAY

    health = package.health("gold", spark=session)
    assert sorted(table.format for table in health.tables) == sorted(names.values())
    assert package.health("ice.gold", spark=session).tables[0].files == files
    assert package.why("gold.sales", spark=session).table == "spark_catalog.gold.sales"
    cycle = package.auto("gold", exclude="gold.sal*", dry_run=True, spark=session)
    assert any(d.table.endswith(".sales") and "excluded" in d.reason for d in cycle.decisions)
    assert package.compact("gold.clicks", in_place=True, spark=session).files_removed == files
    assert sorted(session.table("gold.clicks").collect()) == before["gold.clicks"]
    package.plan("ice.gold.orders", tmp_path / "plan", spark=session)
    report = package.task(tmp_path / "plan", spark=session)
    assert package.commit(tmp_path / "plan", report, spark=session).files_removed == files
    package.undo("ice.gold.orders", spark=session)
    assert package.sql("OPTIMIZE `gold`.sales", spark=session).files_removed == files
    package.sql("CALL ice.system.rewrite_data_files(table => 'gold.orders')", spark=session)
    package.analyze("gold.sales", spark=session)
    now = {"retain": "0s", "allow_short_retention": True}
    assert package.vacuum("gold.sales", spark=session, **now).files_deleted >= files
    assert {name: read(session, name) for name in names} == before

    (tmp_path / "landing").mkdir()
    (tmp_path / "landing/1.json").write_text('{"id": 9, "sale_date": "2026-01-01"}')
    package.ingest(tmp_path / "landing", "gold.sales", spark=session)
    assert session.table("gold.sales").count() == files + 1
    with pytest.raises(package.UsageError, match="create it first"):
        package.ingest(tmp_path / "landing", "gold.absent", spark=session)
