"""Reads a table's rows with engines other than ours, in a form that compares without order."""

from collections import Counter

import duckdb
import pyarrow as pa
from deltalake import DeltaTable, QueryBuilder


def bag(rows):
    """Counts rows by their repr, so that NaN equals NaN and nested values can be counted."""
    return Counter(map(repr, rows))


def delta_rs_rows(table, version=None, storage_options=None):
    opened = DeltaTable(str(table), version=version, storage_options=storage_options)
    result = QueryBuilder().register("t", opened).execute("select * from t").read_all()
    return bag(pa.table(result).to_pylist())


def duckdb_rows(paths):
    """Reads Parquet files by column name. DuckDB sees no log, so no deletion vectors."""
    with duckdb.connect() as db:
        db.execute("set TimeZone = 'UTC'")
        query = (
            "select columns(*)::varchar from"
            " read_parquet(?, union_by_name = true, hive_partitioning = false)"
        )
        result = db.execute(query, [[str(path) for path in paths]])
        names = [column[0] for column in result.description]
        return bag(sorted(zip(names, row, strict=True)) for row in result.fetchall())


def spark_rows(frame):
    """Spells rows inside the JVM, because Python cannot hold every value that Spark can."""
    return bag(row[0] for row in frame.selectExpr("cast(struct(*) as string)").collect())


def spark_delta_rows(spark, table, **options):
    return spark_rows(spark.read.format("delta").options(**options).load(str(table)))
