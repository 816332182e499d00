"""The benchmark's three workloads, at a fiftieth of their size, before three judges."""

import runpy
from pathlib import Path

import duckdb
import pytest
from deltalake import DeltaTable, QueryBuilder
from support.tables import live_files

MAKE = runpy.run_path(str(Path(__file__).resolve().parents[2] / "bench" / "make.py"))


def judged(spark, root):
    by_spark = spark.read.format("delta").load(str(root))
    query = QueryBuilder().register("t", DeltaTable(root)).execute("select * from t")
    by_delta_rs = duckdb.from_arrow(query.read_all())
    by_duckdb = duckdb.read_parquet([str(f) for f in live_files(root)], hive_partitioning=True)
    return [
        by_spark.selectExpr("count(*)", "sum(cast(xxhash64(*) as decimal(38)))").collect(),
        by_delta_rs.aggregate("count(*), sum(hash(*columns(*)))").fetchall(),
        by_duckdb.aggregate("count(*), sum(hash(*columns(*)))").fetchall(),
    ]


@pytest.mark.parametrize("workload", MAKE["WORKLOADS"])
def test_every_engine_reads_the_same_rows(desilt, spark, tmp_path, workload):
    files, rows_per_file = MAKE["WORKLOADS"][workload]
    MAKE["build"](tmp_path, files // 50, rows_per_file, seed=7)
    before = judged(spark, tmp_path)

    result = desilt("compact", tmp_path)

    assert (result["files_removed"], result["files_added"]) == (files // 50, 4)
    assert judged(spark, tmp_path) == before
    assert desilt("compact", tmp_path)["files_removed"] == 0
