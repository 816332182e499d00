"""A query timed before and after a compaction, and what `savings` says of Iceberg."""

import desilt
import pytest
from deltalake import write_deltalake
from desilt.spark._timing import _around_last_compaction
from support.iceberg import Lake
from support.tables import delta_of, noise


def test_a_query_runs_at_the_versions_around_the_last_compaction(session, tmp_path):
    table = delta_of(tmp_path / "t", [noise(10 * n, 10) for n in range(12)])
    with pytest.raises(desilt.UsageError, match="no compaction"):
        desilt.spark.time_query(session, table, "select * from {table}")
    desilt.compact(table)
    files_read = []

    def query(rows):
        files_read.append(len(rows.inputFiles()))
        return rows.select("id")

    timing = desilt.spark.time_query(session, table, query, runs=1)
    assert (timing.version_before, timing.version_after, timing.other_commits) == ("0", "1", 0)
    assert files_read == [12, 1, 12, 1]
    assert desilt.savings(table).tables[0].files_removed == 12


def test_a_compaction_that_was_undone_is_not_timed(tmp_path):
    table = delta_of(tmp_path / "t", [noise(10 * n, 10) for n in range(12)])

    def versions():
        return _around_last_compaction(desilt.sql(f"DESCRIBE HISTORY '{table}'"), table)

    desilt.compact(table)
    desilt.undo(table)
    with pytest.raises(desilt.UsageError, match="no compaction"):
        versions()

    desilt.compact(table)
    write_deltalake(table, noise(1000, 10), mode="append")
    desilt.compact(table, full=True)
    assert versions() == ("4", "5", 0)
    desilt.undo(table)
    assert versions() == ("2", "3", 0)


def test_sql_on_an_iceberg_table_by_its_name(spark, tmp_path):
    spark = spark.newSession()
    lake = Lake(spark, tmp_path)
    table = lake.create("id int")
    table.sql("insert into $t values (1)", "insert into $t values (2)")
    before = table.load().current_snapshot().snapshot_id
    desilt.compact(table.name, env=lake.env)

    query = "select assert_true(count(*) = 2), '{x}' from {table}"
    timing = desilt.spark.time_query(spark, table.name, query, runs=1)
    assert timing.version_before == str(before)
    assert timing.version_after == str(table.load().current_snapshot().snapshot_id)
    saved = desilt.savings(table.name, env=lake.env)
    assert (saved.runs, saved.runs_untimed, saved.estimates.files) == (1, 0, 1)
