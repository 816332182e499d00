"""Seeded folders from seven writers, whose columns and footers drift from file to file.

Each writer fills two folders. In the common one, the types are those that most engines read.
In its own one, they are those that only its footer explains.
"""

import datetime as dt
import random
import shutil
import uuid
from decimal import Decimal

import duckdb
import fastparquet
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from support.hive_files import HiveFiles

ZONE = "America/Los_Angeles"
FILES = 4
NAMES = ["ada", "Bo", "", "émile", "zoë", None]
GRADES = ["low", "mid", "high", "unused"]


class Part:
    """The rows of one file. The first file has only the columns that all have."""

    def __init__(self, seed, number):
        self.number = number
        self.random = random.Random(f"{seed} {number}")
        self.rows = self.random.randint(6, 12)
        self.ids = [number + FILES * k for k in self.random.sample(range(self.rows), self.rows)]
        self.names = ["Bo", *self.pick(NAMES)[1:]]
        self.amounts = [Decimal(n).scaleb(-2) for n in self.numbers(-(10**9), 10**9)]
        start = dt.datetime(2024, 1, 1)
        self.times = [start + dt.timedelta(hours=n, microseconds=n) for n in self.numbers(0, 9000)]
        self.added = [] if number == 0 else [f"added_{number % 2}"]

    def pick(self, values):
        return self.random.choices(values, k=self.rows)

    def numbers(self, least, most):
        return [self.random.randint(least, most) for _ in range(self.rows)]

    def arrow(self):
        return pa.table(
            {
                "id": self.ids,
                "name": self.names,
                "amount": pa.array(self.amounts, pa.decimal128(10, 2)),
                "seen": self.times,
                **{name: self.pick([0.5, -2.0]) for name in self.added},
            }
        )

    def frame(self):
        return self.arrow().to_pandas().astype({"amount": float})

    def cities(self):
        """Returns values of many categories, most of them new and unused."""
        return [f"city {self.number} {n}" for n in self.random.sample(range(900), 20)]


def write_pyarrow(part, path, own, spark):
    table = part.arrow()
    if own:
        columns = {
            "wait": pa.array(part.numbers(0, 99), pa.duration("s")),
            "local": pa.array(
                part.times, pa.timestamp("us", ["Asia/Tokyo", ZONE][part.number // 2])
            ),
            "vector": pa.array([[n, 0.5] for n in part.ids], pa.list_(pa.float32(), 2)),
            "tags": pa.array([[name] for name in part.pick(GRADES)]).cast(
                pa.list_(pa.dictionary(pa.int8(), pa.string()))
            ),
            "point": [{"x": n, f"y{part.number % 2}": 0.5} for n in part.ids],
            "counts": pa.array(
                [{"k": n} for n in part.ids], pa.map_(pa.string(), pa.duration("ms"))
            ),
        }
        for name, values in columns.items():
            table = table.append_column(name, [values])
    options = {"store_decimal_as_integer": own, "write_page_index": part.random.random() < 0.5}
    pq.write_table(table.replace_schema_metadata({"owner": "sales"}), path, **options)


def with_pandas_types(part):
    frame = part.frame()
    frame["grade"] = pd.Categorical(part.pick(GRADES[:3]), GRADES, ordered=True)
    cities = part.cities()
    frame["city"] = pd.Categorical(part.pick(cities), cities)
    frame["count"] = pd.array(part.pick([1, 2**60 + 1, None]), "Int64")
    frame["local"] = frame["seen"].dt.tz_localize("UTC").dt.tz_convert(ZONE)
    frame["wait"] = pd.to_timedelta(part.numbers(0, 99), "s").as_unit("us")
    frame.index = pd.Index([n + 0.5 for n in part.ids], name="key")
    frame.attrs = {"unit": "EUR"}
    return frame


def write_pandas(part, path, own, spark):
    (with_pandas_types(part) if own else part.frame()).to_parquet(path)


def write_fastparquet(part, path, own, spark):
    frame = with_pandas_types(part) if own else part.frame()
    fastparquet.write(str(path), frame, times="int96" if own else "int64")


def write_polars(part, path, own, spark):
    frame = pl.from_arrow(part.arrow())
    if own:
        frame = frame.with_columns(
            grade=pl.Series(part.pick(GRADES[:3]), dtype=pl.Enum(GRADES)),
            city=pl.Series(part.pick(part.cities()), dtype=pl.Categorical),
            huge=pl.Series(part.numbers(-(2**100), 2**100), dtype=pl.Int128),
            vector=pl.Series([[n] * (2 + part.number // 2) for n in part.ids]).list.to_array(
                2 + part.number // 2
            ),
            wait=pl.Series(part.numbers(0, 99), dtype=pl.Duration("ms")),
            local=pl.col("seen").dt.replace_time_zone("UTC").dt.convert_time_zone(ZONE),
        )
    frame.write_parquet(path)


def write_duckdb(part, path, own, spark):
    token = uuid.UUID(int=part.random.getrandbits(128))
    more = f""", to_days(id::int) as wait, '{token}'::uuid as token,
        seen::timestamptz as instant, seen::time as clock, id::utinyint as tiny,
        ('POINT(' || id || ' 1)')::geometry as place, map {{'k': [id]}} as nested"""
    with duckdb.connect(config={"threads": 1}) as db:
        db.execute(f"set TimeZone = '{ZONE}'")
        db.register("part", part.arrow())
        db.execute(f"copy (select * {more if own else ''} from part) to '{path}'")


def write_spark(part, path, own, spark):
    table = part.arrow()
    table = table.set_column(3, "seen", table["seen"].cast(pa.timestamp("us", "UTC")))
    frame = spark.createDataFrame(table).withMetadata("name", {"comment": f"draft {part.number}"})
    if own:
        frame = frame.selectExpr(
            "*",
            "make_dt_interval(cast(id as int)) as wait",
            "make_ym_interval(1, cast(id as int)) as age",
            "collate(name, 'UTF8_LCASE') as folded",
            "cast(seen as timestamp_ntz) as wall",
            f"array(named_struct('x', make_ym_interval(2), 'y{part.number % 2}', 0.5d)) as points",
        )
    spark.conf.set("spark.sql.parquet.writeLegacyFormat", not own and part.number % 2 == 1)
    staging = path.with_suffix(".staging")
    frame.coalesce(1).write.parquet(str(staging))
    spark.conf.unset("spark.sql.parquet.writeLegacyFormat")
    next(staging.glob("*.parquet")).rename(path)
    shutil.rmtree(staging)


HIVE_COMMON = {"id": "bigint", "name": "string", "amount": "decimal(10,2)", "seen": "timestamp"}
HIVE_OWN = {"small": "decimal(3,1)", "code": "char(3)", "born": "date", "marks": "array<int>"}


def write_hive(part, path, own, spark):
    columns = HIVE_COMMON | (HIVE_OWN if own else {}) | dict.fromkeys(part.added, "double")
    rows = []
    for row in zip(part.ids, part.names, part.amounts, part.times, strict=True):
        more = [f"-{row[0]}.5", "ab", row[3].date(), f"{row[0]}\x027"] if own else []
        rows.append([*row, *more, *(0.5 for _ in part.added)])
    HiveFiles(spark).write(path, columns, rows)


# Each writer, and the files that its own folder must become. The common one becomes one file.
WRITERS = {
    "spark": (write_spark, 1),
    "hive": (write_hive, 1),
    "pandas": (write_pandas, 1),
    "polars": (write_polars, 2),  # two sizes of array
    "duckdb": (write_duckdb, 1),
    "pyarrow": (write_pyarrow, 2),  # two time zones
    "fastparquet": (write_fastparquet, 1),
}
