"""Seven readers of a plain folder.

Each takes a folder and a filter, and returns {(id, column): (type, value)}, without nulls.
Those that take a folder's schema from its first file read file by file, which shows more.
"""

import operator
from decimal import Decimal

import duckdb
import fastparquet
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from support.folder_writers import HIVE_COMMON, HIVE_OWN, ZONE
from support.folders import data_files
from support.hive_files import HiveFiles

FILTERS = [None, ("id", ">", 17), ("name", "=", "Bo"), ("amount", "<", 0)]
OPERATORS = {">": operator.gt, "=": operator.eq, "<": operator.lt}


def without_nulls(value):
    """A struct that gains a field is the same value."""
    if isinstance(value, dict):
        return sorted((key, without_nulls(v)) for key, v in value.items() if v is not None)
    return [without_nulls(v) for v in value] if isinstance(value, list) else value


def cells(rows, types):
    return {
        (int(row["id"]), name): (types[name], repr(without_nulls(value)))
        for row in rows
        for name, value in row.items()
        if value is not None
    } | {(int(row["id"]), "copies"): sum(r["id"] == row["id"] for r in rows) for row in rows}


def file_by_file(read):
    def read_folder(root, where, spark):
        seen = {}
        for path in data_files(root):
            found = read(path, where)
            assert not seen.keys() & found.keys()
            seen |= found
        return seen

    return read_folder


def as_sql(where):
    if where is None:
        return "true"
    name, sign, value = where
    return f"{name} {sign} {value!r}"


def as_arrow(where):
    """Arrow compares a decimal column only with a decimal."""
    if where and where[0] == "amount":
        where = (*where[:2], Decimal(where[2]))
    return where and [where]


def read_spark(root, where, spark):
    frame = spark.read.option("mergeSchema", True).parquet(str(root)).where(as_sql(where))
    types = dict(frame.dtypes)
    text = frame.selectExpr(*(f"cast({name} as string)" for name in types))
    return cells([row.asDict() for row in text.collect()], types)


def read_hive(root, where, spark):
    """Hive filters rows after it has read them, so a filter only chooses the columns here."""
    hive = HiveFiles(spark)
    columns = HIVE_COMMON | HIVE_OWN | {"added_0": "double", "added_1": "double"}
    if where is not None:
        columns = {name: columns[name] for name in ["id", where[0]]}
    return cells([row for path in data_files(root) for row in hive.read(path, columns)], columns)


def read_duckdb(root, where, spark):
    with duckdb.connect(config={"threads": 1}) as db:
        db.execute(f"set TimeZone = '{ZONE}'")
        rows = db.sql(f"from read_parquet('{root}/*.parquet', union_by_name = true)")
        types = dict(zip(rows.columns, map(str, rows.types), strict=True))
        text = rows.filter(as_sql(where)).select("columns(*)::varchar")
        return cells([dict(zip(types, row, strict=True)) for row in text.fetchall()], types)


def arrow_type(kind):
    """Leaves out what merging may rightly change: a struct's fields, and an element's name."""
    if pa.types.is_struct(kind):
        return "struct"
    if pa.types.is_list(kind):
        return f"list<{arrow_type(kind.value_type)}>"
    return "map" + str(kind.item_type) if pa.types.is_map(kind) else str(kind)


@file_by_file
def read_pyarrow(path, where):
    table = pq.read_table(path, filters=as_arrow(where))
    return cells(table.to_pylist(), {field.name: arrow_type(field.type) for field in table.schema})


@file_by_file
def read_polars(path, where):
    frame = pl.scan_parquet(path)
    if where:
        frame = frame.filter(OPERATORS[where[1]](pl.col(where[0]), where[2]))
    frame = frame.collect()
    types = {
        name: "struct" if "Struct" in str(kind) else str(kind)
        for name, kind in frame.schema.items()
    }
    return cells(frame.to_dicts(), types)


def frame_cells(frame):
    about = (frame.index.names, frame.attrs)
    frame = frame.reset_index(drop=frame.index.name is None)
    types = {
        name: (str(kind), list(kind.categories) if getattr(kind, "ordered", False) else None, about)
        for name, kind in frame.dtypes.items()
    }
    columns = {
        name: [
            None if missing else value.tolist() if hasattr(value, "tolist") else value
            for value, missing in zip(column, column.isna(), strict=True)
        ]
        for name, column in frame.items()
    }
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return cells(rows, types)


@file_by_file
def read_pandas(path, where):
    return frame_cells(pd.read_parquet(path, filters=as_arrow(where)))


@file_by_file
def read_fastparquet(path, where):
    with open(path, "rb") as file:
        parquet = fastparquet.ParquetFile(file)
        frame = parquet.to_pandas(filters=[where] if where else None)
    # Its dtype for the text of other writers depends on whether a page uses a dictionary.
    if "fastparquet" not in str(parquet.pandas_metadata.get("creator")):
        frame = frame.astype({name: object for name in frame if frame[name].dtype == "str"})
    # Its filters only skip row groups.
    return frame_cells(frame[OPERATORS[where[1]](frame[where[0]], where[2])] if where else frame)


READERS = {
    "spark": read_spark,
    "hive": read_hive,
    "pandas": read_pandas,
    "polars": read_polars,
    "duckdb": read_duckdb,
    "pyarrow": read_pyarrow,
    "fastparquet": read_fastparquet,
}
