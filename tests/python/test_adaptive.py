"""shape, tune and check, judged by the files that Spark then writes."""

from collections import Counter

import desilt
import pytest
from desilt.spark import Change, check, shape, tune
from support.rows import spark_rows

MB = 1 << 20
ADVISORY = "spark.sql.adaptive.advisoryPartitionSizeInBytes"
MINIMUM = "spark.sql.adaptive.coalescePartitions.minPartitionNum"


def sales(session, rows, tasks, day):
    columns = [f"date_add(date '2026-01-01', int({day})) as day", "md5(string(id)) as ref"]
    return session.range(0, rows, 1, tasks).selectExpr("id", "id % 500 as store", *columns)


def sizes(folder):
    return sorted(path.stat().st_size for path in folder.rglob("part-*.parquet"))


@pytest.mark.parametrize(("kind", "tasks"), [("parquet", 200), ("delta", 4)])
def test_a_wide_shuffle_writes_one_file_a_date(session, tmp_path, kind, tasks):
    wide = sales(session, 6000, 2, "id % 30").repartition(tasks, "id")
    shape(wide, partition_by="day").write.partitionBy("day").format(kind).save(str(tmp_path / "t"))
    assert len(sizes(tmp_path / "t")) == 30
    written = session.read.format(kind).load(str(tmp_path / "t")).select(wide.columns)
    assert spark_rows(written) == spark_rows(sales(session, 6000, 2, "id % 30"))


def test_a_hot_date_is_split_near_the_target(session, tmp_path):
    session.conf.set("spark.sql.shuffle.partitions", "200")
    skewed = sales(session, 200_000, 20, "if(id % 10 > 0, 0, 1 + (id div 10) % 29)")
    shape(skewed, ["day"], "1MB").write.partitionBy("day").parquet(str(tmp_path / "t"))
    hot = sizes(tmp_path / "t" / "day=2026-01-01")
    assert len(hot) >= 3 and all(MB / 2 < size < 2 * MB for size in hot)
    files = Counter(path.parent.name for path in (tmp_path / "t").rglob("part-*.parquet"))
    assert sorted(files.values())[:-1] == [1] * 29


def test_an_unpartitioned_write_is_cut_by_size_alone(session, tmp_path):
    rows = sales(session, 60_000, 12, "0")
    shape(rows).write.parquet(str(tmp_path / "whole"))
    shape(rows, target_size=MB, shuffle_ratio=1).write.parquet(str(tmp_path / "cut"))
    assert len(sizes(tmp_path / "whole")) == 1 and 3 <= len(sizes(tmp_path / "cut")) <= 6
    cut = session.read.parquet(str(tmp_path / "cut"))
    assert (cut.columns, cut.count()) == (rows.columns, 60_000)


def test_the_input_is_computed_once_and_no_setting_changes(session, tmp_path):
    from pyspark.sql.functions import udf

    calls = session.sparkContext.accumulator(0)

    @udf("long")
    def counted(n):
        calls.add(1)
        return n % 3

    rows = session.range(100).withColumn("a b", counted("id"))
    # Delta's extension sets these two whenever Spark builds an analyzer.
    for side in ["read", "write"]:
        session.conf.set(f"spark.sql.parquet.fieldId.{side}.enabled", "true")
    settings = session.conf.getAll
    shaped = shape(rows, "`a b`", "1.5 GiB")
    assert calls.value == 0 and session.conf.getAll == settings
    shaped.write.partitionBy("a b").parquet(str(tmp_path / "t"))
    assert (calls.value, len(sizes(tmp_path / "t"))) == (100, 3)


def test_shape_turns_away_what_it_cannot_arrange(session):
    with pytest.raises(desilt.UsageError, match="not a size"):
        shape(session.range(1), target_size="large")
    with pytest.raises(desilt.UsageError, match="foreachBatch"):
        shape(session.readStream.format("rate").load())
    session.conf.set("spark.sql.adaptive.enabled", "false")
    with pytest.raises(desilt.UsageError, match=r"tune\(spark\)"):
        shape(session.range(1))


def test_tune_makes_spark_coalesce_and_check_sees_it(session, tmp_path):
    def job():
        return session.range(5000).selectExpr("id % 1000 as key").groupBy("key").count()

    session.conf.set("spark.sql.shuffle.partitions", "20")
    session.conf.set("spark.sql.adaptive.enabled", "false")
    session.conf.set(MINIMUM, "20")
    before = check(job())
    assert not before and (before.partitions, before.tasks) == (20, 20)
    changes = tune(session)
    assert changes["spark.sql.adaptive.enabled"] == Change("false", "true")
    assert changes[MINIMUM] == Change("20", None) and changes[ADVISORY].after == "128MB"
    assert len(changes) == 4 and tune(session) == {}
    after = check(job())
    assert after and (after.partitions, after.tasks, after.split) == (20, 1, False)
    job().write.parquet(str(tmp_path / "t"))
    assert len(sizes(tmp_path / "t")) == after.tasks
    assert list(tune(session, "1GB")) == [ADVISORY] and tune(session) == {}


def test_check_looks_at_the_last_shuffle_only(session):
    counts = session.range(100).groupBy("id").count()
    assert not check(counts.repartition(3))
    joined = check(session.range(100).join(counts.hint("broadcast"), "id"))
    assert not joined and joined.partitions is None
    assert check(shape(session.range(0, 50_000, 1, 4), target_size="16KB")).split
