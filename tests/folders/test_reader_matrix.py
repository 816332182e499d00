"""Every writer against every reader, around plain and sorted compaction of a folder.

DESILT_MATRIX_SEEDS=N runs the long form: N seeds, and every filter in Spark and Hive too.
"""

import os

import pytest
from polars.exceptions import PanicException
from support.folder_readers import FILTERS, READERS
from support.folder_writers import FILES, WRITERS, ZONE, Part
from support.folders import data_files

SEEDS = int(os.environ.get("DESILT_MATRIX_SEEDS", "0"))


@pytest.fixture(scope="module")
def zoned_spark(spark):
    zones = spark._jvm.java.util.TimeZone
    before = zones.getDefault()
    zones.setDefault(zones.getTimeZone(ZONE))
    spark.conf.set("spark.sql.session.timeZone", ZONE)
    yield spark
    spark.conf.set("spark.sql.session.timeZone", before.getID())
    zones.setDefault(before)


def readings(root, spark):
    """Returns what each reader sees with each filter, if it can read the folder so."""
    seen = {}
    for reader, read in READERS.items():
        slow = reader in ["spark", "hive"] and not SEEDS
        for where in [FILTERS[0], FILTERS[-1]] if slow else FILTERS:
            try:
                seen[reader, where] = read(root, where, spark)
            except (Exception, PanicException) as problem:
                print(reader, where, "cannot read the inputs:", str(problem)[:300])
    return seen


@pytest.mark.parametrize("seed", range(SEEDS or 1))
@pytest.mark.parametrize("types", ["common", "own"])
@pytest.mark.parametrize("writer", WRITERS)
def test_each_reader_sees_the_same(desilt, zoned_spark, tmp_path, writer, types, seed):
    write, own_files = WRITERS[writer]
    root = tmp_path / "in"
    root.mkdir()
    parts = [Part(seed, number) for number in range(FILES)]
    for part in parts:
        write(part, root / f"{part.number}.parquet", types == "own", zoned_spark)
    before = readings(root, zoned_spark)
    # Hive 2 reads neither INT64 timestamps nor decimals stored as integers.
    for reader in {writer} if types == "own" else set(READERS) - {"hive"} | {writer}:
        assert {key[0] for key in before[reader, None]} == {n for part in parts for n in part.ids}
        assert 0 < len(before[reader, FILTERS[-1]]) <= len(before[reader, None])

    for name, order in [("plain", []), ("sorted", ["--sort", "name DESC, id"])]:
        result = desilt("compact", root, "--out", tmp_path / name, *order, env={"TZ": ZONE})

        files = own_files if types == "own" else 1
        assert len(data_files(tmp_path / name)) == files, result.get("notes")
        for (reader, where), expected in before.items():
            found = READERS[reader](tmp_path / name, where, zoned_spark)
            assert found == expected, (name, reader, where)
