"""Times how readers scan every column of our files, beside the same rows in a peer's."""

import functools
import time
from collections.abc import Callable, Sequence
from typing import Any

import duckdb
import polars as pl
from measure import DATA
from shapes import spark_session

Files = Sequence[str]

# Spark also stores the partition column in its files, where no Delta reader looks for it.
PARTITION_COLUMN = "sale_date"
REPEATS = 5


@functools.cache
def spark() -> Any:
    return spark_session(DATA / "scratch")


def checksum(files: Files) -> object:
    """Returns DuckDB's checksum of every column of every row."""
    with duckdb.connect(config={"enable_external_file_cache": False}) as db:
        rows = db.read_parquet(list(files), hive_partitioning=False)
        # Writers differ in whether a timestamp is marked as UTC, so instants are compared.
        columns = [
            f"epoch_us({name})" if "TIMESTAMP" in str(kind) else name
            for name, kind in zip(rows.columns, rows.types, strict=True)
            if name != PARTITION_COLUMN
        ]
        return rows.aggregate(f"count(*), sum(hash({', '.join(columns)}))").fetchall()


def scan_in_polars(files: Files) -> None:
    rows = pl.scan_parquet(list(files), hive_partitioning=False)
    for _ in rows.select(pl.exclude(PARTITION_COLUMN)).collect_batches():
        pass


def scan_in_spark(files: Files) -> None:
    rows = spark().read.option("recursiveFileLookup", True).parquet(*files)
    rows.drop(PARTITION_COLUMN).write.format("noop").mode("overwrite").save()


READERS: dict[str, Callable[[Files], object]] = {
    "DuckDB": checksum,
    "Polars": scan_in_polars,
    "Spark": scan_in_spark,
}


def readers(with_spark: bool = False) -> list[str]:
    return [name for name in READERS if with_spark or name != "Spark"]


def compare_scans(reader: str, ours: Files, theirs: Files) -> str:
    """Returns the best time for our files, and its ratio to the best for theirs.

    They take turns, so that a busy spell or a reader's warming up favours neither.
    """

    def seconds(files: Files) -> float:
        start = time.perf_counter()
        READERS[reader](files)
        return time.perf_counter() - start

    turns = [(seconds(ours), seconds(theirs)) for _ in range(REPEATS)]
    our_best, their_best = map(min, zip(*turns, strict=True))
    return f"{our_best:.2f} s, {our_best / their_best:.2f}x"
