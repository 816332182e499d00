"""Spark writes and judges. DESILT_FULL_SIZE gives the date and store tables 6,000 files."""

import json
import os

import pyarrow as pa
import pytest
from support.iceberg import with_ids
from support.rows import spark_rows

DAYS, STORES = 4, 3
CHAIN = (30, 200) if os.environ.get("DESILT_FULL_SIZE") else (DAYS, STORES)
COLUMNS = "id bigint, sale_date date, store int, ts timestamp, wall timestamp_ntz"
GENERATED = [
    ("date", "CAST(ts AS DATE)"),
    ("int", "year(`ts`)"),
    ("int", "MONTH(ts)"),
    ("int", "DAY(ts)"),
    ("int", "HOUR(ts)"),
    ("string", "DATE_FORMAT(ts, 'yyyy-MM-dd-HH')"),
]


def sales(first, count, days=DAYS, stores=STORES):
    return f"""
        select id, date '2026-01-30' + cast(id % {days} as int) as sale_date,
            cast(id div {days} % {stores} as int) as store,
            timestamp '2026-01-31 22:00:00Z' + make_dt_interval(0, cast(id % 5 as int)) as ts,
            timestamp_ntz '1969-12-31 22:30:00' + make_dt_interval(0, cast(id % 3 as int)) as wall
        from range({first}, {first + count}, 1, 1)"""


ALL_SALES = sales(0, 3 * DAYS * STORES)


def delta_table(spark, path, properties="'a' = 'b'"):
    name = f"delta.`{path}`"
    spark.sql(
        f"create table {name} using delta partitioned by (sale_date, store)"
        f" tblproperties ({properties}, 'delta.writePartitionColumnsToParquet' = 'false')"
        f" as {ALL_SALES}"
    )
    return name


def append(spark, path, first):
    spark.sql(sales(first, 5)).write.format("delta").mode("append").save(str(path))


@pytest.mark.parametrize("kind", ["delta", "iceberg"])
def test_a_date_and_store_table_ends_with_a_file_for_each_day(desilt, lake, tmp_path, kind):
    spark, (days, stores) = lake.spark, CHAIN
    rows = sales(0, 3 * days * stores, days, stores)
    if kind == "delta":
        target, name, first = tmp_path, f"delta.`{tmp_path}`", 0
        spark.sql(f"create table {name} using delta partitioned by (sale_date, store) as {rows}")
    else:
        # Spark would otherwise hold a file open for each partition, and run out of memory.
        table = lake.create(COLUMNS, "sale_date, store", **{"write.spark.fanout.enabled": "false"})
        table.sql(f"insert into $t {rows}")
        target, name, first = table.name, table.name, table.load().current_snapshot().snapshot_id

    def read(suffix=""):
        return spark_rows(spark.sql(f"select * from {name} {suffix}"))

    result = desilt("compact", target, "--partition-by", "sale_date", env=lake.env)
    print(f"{kind}: {result['files_removed']} files became {result['files_added']}")
    assert (result["files_removed"], result["files_added"]) == (days * stores, days)
    assert spark.sql(f"select distinct input_file_name() from {name}").count() == days
    expected = spark_rows(spark.sql(rows))
    assert read() == expected
    spark.sql(f"insert into {name} {sales(10**6, 5)}")
    assert read() == expected + spark_rows(spark.sql(sales(10**6, 5)))
    assert read(f"version as of {first}") == expected


def test_delta_keeps_rows_and_their_ids_through_each_layout(desilt, spark, tmp_path):
    name = delta_table(
        spark,
        tmp_path,
        "'delta.enableDeletionVectors' = 'true', 'delta.enableRowTracking' = 'true',"
        " 'delta.columnMapping.mode' = 'id'",
    )
    spark.sql(f"delete from {name} where id in (1, 2)")
    query = f"select id, sale_date, store, ts, wall, _metadata.row_id from {name}"
    before = spark_rows(spark.sql(query))
    assert desilt("compact", tmp_path, "--partition-by", "sale_date")["files_added"] == DAYS
    assert desilt("compact", tmp_path, "--partition-by", "day(ts)")["files_added"] == 2
    assert spark_rows(spark.sql(query)) == before
    append(spark, tmp_path, 1000)
    spark.sql(f"delete from {name} where id = 1001")
    before = spark_rows(spark.sql(query))
    desilt("undo", tmp_path)
    assert "ts_day" not in spark.sql(f"select * from {name}").columns
    desilt("compact", tmp_path, "--cluster-by", "sale_date,store")
    assert spark_rows(spark.sql(query)) == before
    assert spark.sql(f"describe detail {name}").first().clusteringColumns == ["sale_date", "store"]
    append(spark, tmp_path, 2000)
    before = spark_rows(spark.sql(query))
    desilt("undo", tmp_path)
    append(spark, tmp_path, 10**6)
    assert spark_rows(spark.sql(f"{query} where id < 1e6")) == before
    assert spark.sql(f"describe detail {name}").first().partitionColumns == ["sale_date"]
    assert spark_rows(spark.sql(f"select * from {name} version as of 0")) == spark_rows(
        spark.sql(ALL_SALES)
    )


def test_a_change_data_feed_reads_on_across_other_partitions(desilt, spark, tmp_path):
    name = f"delta.`{tmp_path}`"
    # By default this Spark repeats the partition columns in its files.
    spark.sql(
        f"create table {name} using delta partitioned by (sale_date, store) tblproperties"
        f" (delta.enableChangeDataFeed = true, delta.enableDeletionVectors = true) as {ALL_SALES}"
    )
    spark.sql(f"update {name} set id = -id where id = 5")
    spark.sql(f"delete from {name} where store = 2")

    def changes(**bounds):
        reader = spark.read.format("delta").options(readChangeFeed=True, **bounds)
        return spark_rows(reader.load(str(tmp_path)).drop("sale_date_month", "_commit_timestamp"))

    before = changes(startingVersion=0)
    assert (
        "read ts as null" in desilt.run("compact", tmp_path, "--partition-by", "ts", code=3).stderr
    )
    desilt("compact", tmp_path, "--partition-by", "month(sale_date)")
    assert changes(startingVersion=0) == changes(startingVersion=0, endingVersion=2) == before
    spark.sql(f"update {name} set id = -id where id = 6")
    assert changes(startingVersion=0) == before + changes(startingVersion=4)
    assert changes(startingVersion=4).total() == 2
    late = spark.read.format("delta").options(readChangeFeed=True, startingVersion=0)
    february = late.load(str(tmp_path)).where("sale_date >= '2026-02-01' and _commit_version = 0")
    assert february.count() == 6 * STORES


def test_spark_maintains_generated_columns_in_any_time_zone(desilt, spark, tmp_path):
    name = f"delta.`{tmp_path}`"
    # Spark writes a file for each row, so that no partitioning is too fine.
    spark.sql(sales(0, 15)).write.format("delta").option("maxRecordsPerFile", 1).save(str(tmp_path))
    periods = [f"{period}({column})" for period in ("year", "month") for column in ("ts", "wall")]
    periods += ["day(ts)", "hour(ts)", "day(wall)", "hour(wall)"]
    desilt("compact", tmp_path, "--partition-by", ",".join(periods))
    spark.conf.set("spark.sql.session.timeZone", "America/Los_Angeles")
    try:
        # A change of metadata makes Spark check the expressions.
        spark.sql(f"alter table {name} add column note string")
        spark.sql(sales(15, 15)).write.format("delta").mode("append").save(str(tmp_path))
        late = spark.sql(f"select * from {name} where ts <= timestamp '2026-02-01 01:00:00Z'")
        assert late.count() == 24
    finally:
        spark.conf.set("spark.sql.session.timeZone", "UTC")
    rows = spark.sql(f"select * from {name}").drop("id", "sale_date", "store")
    assert set(spark_rows(rows).values()) == {2}


def test_a_stream_stops_and_then_continues_with_each_row_once(desilt, spark, tmp_path):
    path = tmp_path / "t"
    delta_table(spark, path)
    seen = []

    def stream(checkpoint, **options):
        source = spark.readStream.format("delta").options(**options).load(str(path))
        writer = source.writeStream.foreachBatch(
            lambda rows, _: seen.extend(spark_rows(rows).elements())
        )
        return writer.option("checkpointLocation", str(tmp_path / checkpoint)).start()

    running = stream("first")
    running.processAllAvailable()
    version = desilt("compact", path, "--partition-by", "sale_date")["version"]
    append(spark, path, 10**6)
    with pytest.raises(Exception, match="DELTA_SCHEMA_CHANGED"):
        running.processAllAvailable()
    running.stop()
    restarted = stream("second", startingVersion=version)
    restarted.processAllAvailable()
    restarted.stop()
    assert sorted(seen) == sorted(spark_rows(spark.read.format("delta").load(str(path))).elements())


def test_spark_reads_a_folders_copy_with_the_dropped_column(desilt, spark, tmp_path):
    source, out = str(tmp_path / "t"), str(tmp_path / "out")
    spark.sql(ALL_SALES).write.partitionBy("sale_date", "store").parquet(source)
    desilt("compact", source, "--partition-by", "store", "--out", out)
    before, after = spark.read.parquet(source), spark.read.parquet(out)
    assert after.dtypes == before.dtypes and spark_rows(after) == spark_rows(before)


def test_ingest_computes_generated_columns_as_spark_does(desilt, spark, tmp_path):
    path, landing = tmp_path / "t", tmp_path / "landing"
    builder = spark._jvm.io.delta.tables.DeltaTable
    table = builder.create(spark._jsparkSession).location(str(path)).addColumn("ts", "timestamp")
    for n, (kind, expression) in enumerate(GENERATED):
        column = builder.columnBuilder(f"c{n}").dataType(kind).generatedAlwaysAs(expression)
        table = table.addColumn(column.build())
    table.execute()
    times = ["2026-01-01T03:30:00Z", "1969-12-31T23:59:59.5Z", None]
    landing.mkdir()
    (landing / "a.json").write_text("".join(json.dumps({"ts": ts}) + "\n" for ts in times))
    os.utime(landing / "a.json", (1, 1))
    assert "--timezone" in desilt.run("ingest", landing, path, code=2).stderr
    desilt("ingest", landing, path, "--timezone", "America/Los_Angeles")
    spark.conf.set("spark.sql.session.timeZone", "America/Los_Angeles")
    try:
        rows = spark.read.format("delta").load(str(path))
        agree = " and ".join(f"c{n} <=> {rule[1]}" for n, rule in enumerate(GENERATED))
        assert rows.where(agree).count() == 3
    finally:
        spark.conf.set("spark.sql.session.timeZone", "UTC")


def test_alter_table_records_an_arrangement_for_the_next_compaction(desilt, lake):
    table = lake.create(COLUMNS, "sale_date, store")
    table.sql(f"insert into $t {ALL_SALES}")

    def alter(clause, *flags, code=0):
        return desilt("sql", f"alter table {table.name} {clause}", *flags, env=lake.env, code=code)

    assert alter("drop partition field store", "--dry-run")["partition_by"] == ["sale_date"]
    assert alter("add partition field bucket(2, id)")["partition_by"][1:] == [
        "store",
        "bucket(2, id)",
    ]
    alter("drop partition field id_bucket")
    alter("drop partition field store")
    alter("drop partition field store", code=2)
    alter("replace partition field sale_date with months(sale_date)")
    assert alter("write ordered by store desc, id")["order"] == "sort(store DESC NULLS LAST, id)"
    assert len(table.files()) == DAYS * STORES
    assert desilt("compact", table.name, env=lake.env)["files_added"] == 2
    assert table.rows() == table.rows(ALL_SALES)
    assert table.java().sortOrder().fields().size() == 2
    assert "order" not in alter("write unordered")


@pytest.mark.parametrize("version", [1, 2, 3])
def test_iceberg_moves_rows_to_the_new_spec_and_back(desilt, lake, version):
    table = lake.create(COLUMNS, "sale_date, store", version)
    table.sql(f"insert into $t {ALL_SALES}", "delete from $t where id in (1, 2)")
    query = "select *, _row_id from $t" if version == 3 else "select * from $t"
    before, first = table.rows(query), table.load().current_snapshot().snapshot_id

    def run(*flags, code=0):
        return desilt(flags[0], table.name, *flags[1:], env=lake.env, code=code)

    specs = len(table.load().specs())
    assert "more files" in str(run("compact", "--partition-by", "id", code=2))
    assert len(table.load().specs()) == specs
    assert run("compact", "--partition-by", "sale_date")["files_added"] == DAYS
    assert run("compact", "--partition-by", "day(ts)", "--cluster-by", "store")["files_added"] == 2
    assert table.rows(query) == before
    assert {file.spec_id for file in table.files()} == {table.load().spec().spec_id}
    assert table.rows("select * from $t where ts >= '2026-02-01'") == table.rows(
        "select * from $t where cast(ts as string) >= '2026-02-01'"
    )
    run("undo")
    assert len(table.files()) == DAYS and table.rows(query) == before
    assert table.load().sort_order().is_unsorted
    fields = table.load().spec().fields
    assert [field.name for field in fields if str(field.transform) != "void"] == ["sale_date"]
    table.sql("alter table $t add partition field bucket(2, id)")
    table.sql(f"insert into $t {sales(10**6, 5)}", "select * from $t.partitions")
    assert table.rows(f"{query} where id < 1e6") == before
    assert table.rows(f"select * from $t version as of {first}") == table.rows(
        "select * from $t where id < 1e6"
    )


def test_compact_takes_small_files_to_the_current_spec(desilt, lake):
    table = lake.create(COLUMNS, "sale_date, store")
    table.sql(f"insert into $t {ALL_SALES}", "alter table $t drop partition field store")
    before = table.rows()
    assert desilt("compact", table.name, env=lake.env)["files_added"] == DAYS
    assert table.rows() == before

    # Moving would multiply the files now, so they stay.
    table.sql("alter table $t add partition field id")
    result = desilt("compact", table.name, env=lake.env)
    assert result["commits"] == 0 and "older partitioning" in result["notes"][0]


def test_files_stay_in_their_spec_beside_a_writer_of_equality_deletes(desilt, lake):
    table = lake.create(COLUMNS, "store")
    table.sql(f"insert into $t {ALL_SALES}")
    table.delete_keys(with_ids(id=(1, pa.array([0], pa.int64()))), [1], "store=0")
    refused = desilt.run("compact", table.name, "--partition-by", "none", env=lake.env, code=3)
    assert "equality deletes" in refused.stderr
    table.sql("alter table $t drop partition field store")
    assert "equality deletes" in desilt("compact", table.name, env=lake.env)["notes"][0]
    assert {file.spec_id for file in table.files()} == {0}
