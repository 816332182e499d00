"""Each Parquet type and hint loads as the value that its writer meant, or is an error."""

import json
import uuid
import zipfile
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from zoneinfo import ZoneInfo

import duckdb
import fastparquet
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyspark
import pytest
from support.hive_files import HiveFiles


def write(landing, name, columns, **options):
    pq.write_table(pa.table(columns), landing.source / name, **options)


def load(landing, *flags):
    landing.ingest("--settle", "0s", *flags)
    return landing.rows()


def test_a_duration_is_its_seconds_whoever_wrote_it(either):
    for i, unit in enumerate(["s", "ms", "us", "ns"]):
        spans = pa.array([timedelta(seconds=5)], pa.duration(unit))
        write(either, f"{unit}.parquet", {"id": [i], "span": spans})
    spans = [timedelta(days=2, seconds=27_200), timedelta(seconds=-5, microseconds=1)]
    frame = pd.DataFrame({"id": [4, 5], "span": spans})
    fastparquet.write(str(either.source / "fast.parquet"), frame)
    pl.DataFrame({"id": [6], "span": [timedelta(days=1)]}).write_parquet(
        either.source / "p.parquet"
    )
    expected = [5, 5, 5, 5, 200_000, Decimal("-4.999999"), 86_400]
    assert [row["span"] for row in load(either)] == expected


def test_a_duration_needs_the_unit_of_an_integer_column(delta):
    delta.create(pa.schema({"id": pa.int64(), "span": pa.int64()}))
    write(delta, "a.parquet", {"id": [1], "span": [timedelta(seconds=5)]})
    assert "--epoch" in delta.error("--settle", "0s")
    assert load(delta, "--epoch", "ms") == [{"id": 1, "span": 5000}]


def test_a_time_of_day_never_wraps(delta):
    ticks = pa.array([200_000 * 10**6, 1_500_000]).view(pa.time64("us"))
    write(delta, "a.parquet", {"id": [1, 2], "span": ticks}, store_schema=False)
    message = delta.error("--settle", "0s")
    assert "column span" in message and "--type" in message
    rows = load(delta, "--type", "span=decimal(28,9)")
    assert [row["span"] for row in rows] == [200_000, Decimal("1.5")]


def test_types_that_tables_lack_keep_their_values(delta):
    key = uuid.UUID(int=7)
    nested = pa.array([{"laps": [timedelta(seconds=2)]}])
    columns = {
        "id": [1],
        "half": pa.array(np.array([-1.5], np.float16)),
        "flag": pa.ExtensionArray.from_storage(pa.bool8(), pa.array([2], pa.int8())),
        "key": pa.array([key.bytes], pa.uuid()),
        "clock": [time(1, 2, 3)],
        "nested": nested,
    }
    write(delta, "a.parquet", columns)
    big = {"id": [2], "big": pl.Series([-(2**100)], dtype=pl.Int128)}
    big["unsigned"] = pl.Series([2**128 - 1], dtype=pl.UInt128)
    pl.DataFrame(big).write_parquet(delta.source / "b.parquet")
    query = "select 3::bigint id, interval '14 months 2 days 3.5 seconds' gap"
    duckdb.sql(query).write_parquet(str(delta.source / "c.parquet"))
    present = [{k: v for k, v in row.items() if v is not None} for row in load(delta)]
    assert present == [
        {"id": 1, "half": -1.5, "flag": True, "key": str(key), "clock": "01:02:03"}
        | {"nested": {"laps": [2]}},
        {"id": 2, "big": str(-(2**100)), "unsigned": str(2**128 - 1)},
        {"id": 3, "gap": "P14M2DT3.500S"},
    ]


@pytest.mark.parametrize(
    ("flags", "row"),
    [(["--type", "month=long"], {"id": 1, "month": 648}), (["--drop", "month"], {"id": 1})],
)
def test_a_type_without_a_conversion_names_the_column_and_the_flag(delta, flags, row):
    frame = pd.DataFrame({"id": [1], "month": pd.period_range("2024-01", periods=1, freq="M")})
    frame.to_parquet(delta.source / "a.parquet")
    message = delta.error("--settle", "0s")
    assert "pandas.period" in message and "--type month=long" in message
    assert load(delta, *flags) == [row]


def test_spark_reads_back_its_legacy_calendar_and_intervals(delta, spark):
    days = ["0001-01-01", "1000-02-28", "1500-03-01", "1582-10-04", "1582-10-15", "1899-12-31"]
    values = ", ".join(f"({i}, '{day}')" for i, day in enumerate(days))
    rows = spark.sql(
        "select id, date(day) day, timestamp(day || ' 12:30:00.5') at,"
        " cast(day as timestamp_ntz) wall, interval 90 seconds span, interval 14 months months"
        f" from values {values} t(id, day)"
    ).coalesce(1)
    settings = {
        "spark.sql.parquet.datetimeRebaseModeInWrite": "LEGACY",
        "spark.sql.parquet.int96RebaseModeInWrite": "LEGACY",
        "spark.sql.parquet.outputTimestampType": "INT96",
        "spark.sql.session.timeZone": "America/Los_Angeles",
    }
    before = {name: spark.conf.get(name) for name in settings}
    try:
        for name, value in settings.items():
            spark.conf.set(name, value)
        rows.write.parquet(str(delta.source / "a"))
        spark.conf.set("spark.sql.parquet.outputTimestampType", "TIMESTAMP_MILLIS")
        rows.write.parquet(str(delta.source / "b"))
    finally:
        for name, value in before.items():
            spark.conf.set(name, value)
    delta.ingest("--settle", "0s")

    def shown(frame):
        return sorted(frame.selectExpr("string(day)", "unix_micros(at)", "string(wall)").collect())

    written = spark.read.parquet(str(delta.source / "a"), str(delta.source / "b"))
    assert shown(spark.read.parquet(*map(str, delta.data_files()))) == shown(written)
    table = delta.arrow()
    assert set(table["day"].to_pylist()) == set(map(date.fromisoformat, days))
    assert set(table["span"].to_pylist()) == {90}
    assert set(table["months"].to_pylist()) == {"P14M"}


def test_hive_2_needs_its_calendar_and_zone_only_for_ancient_values(delta, spark):
    columns = {"id": "int", "day": "date", "at": "timestamp"}
    hive = HiveFiles(spark)
    hive.write(delta.source / "000000_0", columns, [[0, "1582-10-15", "1970-01-02 00:00:00"]])
    assert load(delta)[0]["day"] == date(1582, 10, 15)
    days = ["0001-01-03", "1000-02-28", "1582-10-04", "1899-12-30"]
    rows = [[n + 1, day, f"{day} 12:30:00"] for n, day in enumerate(days)]
    hive.write(delta.source / "000001_0", columns, rows)
    assert "--calendar legacy" in delta.error("--settle", "0s", "--timezone", "UTC")
    assert "--timezone" in delta.error("--settle", "0s", "--calendar", "legacy")
    zone = spark._jvm.java.util.TimeZone.getDefault().getID()
    loaded = load(delta, "--calendar", "legacy", "--timezone", zone)[1:]
    assert [row["day"].isoformat() for row in loaded] == days
    walls = [row["at"].astimezone(ZoneInfo(zone)).isoformat(" ")[:19] for row in loaded]
    assert walls == [row[2] for row in rows]


@pytest.mark.parametrize(
    ("keys", "day", "at"),
    [
        ({"writer.time.zone": "Asia/Tokyo", "writer.date.proleptic": "false"}, 1, 1),
        ({"writer.time.zone": "UTC", "writer.date.proleptic": "true"}, 6, 1),
        ({"writer.time.zone": "Asia/Tokyo"}, 6, 6),
        ({}, 6, 6),
    ],
    ids=["hive 4", "hive 4 proleptic", "hive 3.1.2", "impala"],
)
def test_newer_hive_names_its_calendar_and_other_writers_are_gregorian(delta, keys, day, at):
    # 6 January 1000 is 1 January in the Julian calendar.
    stored = {"id": [1], "day": [date(1000, 1, 6)], "at": [datetime(1000, 1, 6, tzinfo=UTC)]}
    table = pa.table(stored).replace_schema_metadata(keys)
    pq.write_table(table, delta.source / "a.parquet", use_deprecated_int96_timestamps=True)
    [row] = load(delta)
    assert (row["day"].day, row["at"].day) == (day, at)


def write_legacy(landing, name, micros, **keys):
    table = pa.table(
        {"id": [name] * len(micros), "at": pa.array(micros, pa.timestamp("us", "UTC"))}
    )
    keys = {f"org.apache.spark.{key}": value for key, value in keys.items()}
    pq.write_table(table.replace_schema_metadata(keys), landing.source / name)


def test_old_timestamps_move_by_sparks_own_table_in_every_zone_that_is_accepted(delta):
    source = Path(__file__).parents[2] / "internal/engine/rewrite/rebase.go"
    zones = source.read_text().split("`")[1].split()
    (jar,) = (Path(pyspark.__file__).parent / "jars").glob("spark-sql-api*")
    shifts = json.loads(zipfile.ZipFile(jar).read("julian-gregorian-rebase-micros.json"))
    expected = {}
    for zone in (zone for zone in shifts if zone["tz"] in zones):
        name = zone["tz"].replace("/", "-") + ".parquet"
        seconds = [switch + 3 * 86_400 for switch in zone["switches"]]
        micros = [second * 10**6 for second in seconds]
        write_legacy(delta, name, micros, version="3.3.0", legacyDateTime="", timeZone=zone["tz"])
        moved = zip(seconds, zone["diffs"], strict=True)
        expected[name] = [(second + shift) * 10**6 for second, shift in moved]
    assert len(expected) == len(zones)
    delta.ingest("--settle", "0s")
    table = pq.read_table(delta.data_files())
    found = {}
    for name, at in zip(
        table["id"].to_pylist(), table["at"].cast("int64").to_pylist(), strict=True
    ):
        found.setdefault(name, []).append(at)
    assert [name for name in expected if found[name] != expected[name]] == []


def test_old_timestamps_of_spark_2_need_their_zone(delta):
    julian_first_day = -719_164 * 86_400 * 10**6
    write_legacy(delta, "a.parquet", [julian_first_day], version="2.4.8")
    assert "--timezone" in delta.error("--settle", "0s")
    assert "Spark 3.1" in delta.error("--settle", "0s", "--timezone", "Europe/Amsterdam")
    assert load(delta, "--timezone", "UTC")[0]["at"].date() == date(1, 1, 1)
