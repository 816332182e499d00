"""Metrics of files whose values are not all plain to see."""

import datetime as dt

import pyarrow as pa
import pyarrow.parquet as pq
from support.landing import IcebergLanding

METRICS = "write.metadata.metrics.default"


def test_analyze_counts_the_partition_values_that_imported_files_lack(run, lake, tmp_path):
    (tmp_path / "part=a").mkdir()
    pq.write_table(pa.table({"id": [1, 2]}), tmp_path / "part=a" / "0.parquet")
    table = lake.create("id bigint, part string", "part", **{METRICS: "none"})
    table.sql(
        f"call lake.system.add_files('{table.identifier}', '`parquet`.`{tmp_path}`')",
        f"alter table $t set tblproperties ('{METRICS}' = 'full')",
    )

    assert run("analyze", table.name)["files_analyzed"] == 1

    (file,) = table.files()
    assert (file.null_value_counts[2], file.lower_bounds[2]) == (0, b"a")
    assert len(table.sql("select * from $t where part = 'a'")) == 2


def test_a_file_of_nothing_but_nan_is_above_any_number(run, lake):
    table = lake.create("x double")
    table.sql("insert into $t values (double('nan'))")

    run("compact", table.name, "--full")

    assert len(table.sql("select * from $t where x > 5")) == 1
    assert run("analyze", table.name)["files_analyzed"] == 0


def test_analyze_bounds_the_ancient_dates_of_a_legacy_file_once(desilt, spark, tmp_path):
    landing = IcebergLanding(desilt, tmp_path)
    rows = pa.table({"born": [dt.date(1000, 1, 1)]}, metadata={"org.apache.spark.version": "2.4.8"})
    pq.write_table(rows, tmp_path / "legacy.parquet")
    table = landing.create(rows.schema, properties={METRICS: "none"})
    table.add_files([str(tmp_path / "legacy.parquet")])
    table.transaction().remove_properties(METRICS).commit_transaction()

    runs = [desilt("analyze", landing.table, env=landing.env) for _ in range(2)]

    assert [run["files_analyzed"] for run in runs] == [1, 0]
    assert landing.in_spark(spark).where("born = date'1000-01-01'").count() == 1
