"""Metrics of files whose values are not all plain to see."""

import pyarrow as pa
import pyarrow.parquet as pq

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
