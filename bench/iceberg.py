#!/usr/bin/env python3
"""Times Iceberg compaction beside Delta's on the same data files, and beside Spark's."""

import argparse
import functools
import shutil
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
from measure import BINARY, DATA, MB, Run, alternate, fresh_copy, print_header, print_row, run
from pyiceberg.catalog import load_catalog
from pyiceberg.io.pyarrow import (
    compute_statistics_plan,
    data_file_statistics_from_parquet_metadata,
    parquet_path_to_id_mapping,
)
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
from pyiceberg.table import Table
from pyiceberg.typedef import Record
from pyiceberg.utils.datetime import date_str_to_days
from shapes import spark_session, table

# Iceberg records absolute paths, so each table is built here, and put back here for each run.
HOME = DATA / "iceberg"
DATABASE = HOME / "catalog.db"
NAME = "lake.db.sales"
TARGET = 256 * MB


@functools.cache
def spark() -> Any:
    session = spark_session(DATA / "scratch")
    session.conf.set("spark.sql.catalog.lake", "org.apache.iceberg.spark.SparkCatalog")
    settings = {"type": "jdbc", "uri": f"jdbc:sqlite:{DATABASE}", "warehouse": str(HOME)}
    for key, value in (settings | {"cache-enabled": "false"}).items():
        session.conf.set(f"spark.sql.catalog.lake.{key}", value)
    # Iceberg's vectorized reader rejects the RLE booleans that PyArrow writes.
    session.conf.set("spark.sql.iceberg.vectorization.enabled", "false")
    return session


def import_to_iceberg(source: Path) -> Path:
    """Returns a saved Iceberg table that has the same data files as the Delta table."""
    saved = DATA / f"iceberg-{source.name}"
    if saved.exists():
        return saved
    data = HOME / "db" / "sales" / "data"
    shutil.rmtree(HOME / "db", ignore_errors=True)
    data.mkdir(parents=True)
    DATABASE.write_bytes(b"")
    subprocess.run(["cp", "-al", *source.glob("sale_date=*"), data], check=True)
    paths = sorted(data.glob("*/*.parquet"))
    catalog = load_catalog("lake", uri=f"sqlite:///{DATABASE}", warehouse=str(HOME))
    catalog.create_namespace("db")
    columns = pq.read_schema(paths[0]).append(pa.field("sale_date", pa.date32()))
    settings = {"write.parquet.compression-codec": "snappy", "write.target-file-size-bytes": TARGET}
    sales = catalog.create_table("db.sales", columns, properties=settings)
    sales.update_spec().add_identity("sale_date").commit()
    with sales.transaction() as change, change.update_snapshot().fast_append() as append:
        mapping = sales.schema().name_mapping.model_dump_json()
        change.set_properties({"schema.name-mapping.default": mapping})
        for file in describe_files(sales, paths):
            append.append_data_file(file)
    shutil.copy(DATABASE, HOME / "db" / DATABASE.name)
    return (HOME / "db").rename(saved)


def describe_files(sales: Table, paths: list[Path]) -> Iterator[DataFile]:
    """Describes each file, since PyIceberg's add_files takes no partition values from folders."""
    wanted = compute_statistics_plan(sales.schema(), sales.properties)
    ids = parquet_path_to_id_mapping(sales.schema())
    for path in paths:
        metrics = data_file_statistics_from_parquet_metadata(pq.read_metadata(path), wanted, ids)
        yield DataFile.from_args(
            content=DataFileContent.DATA,
            file_path=str(path),
            file_format=FileFormat.PARQUET,
            partition=Record(date_str_to_days(path.parent.name.removeprefix("sale_date="))),
            file_size_in_bytes=path.stat().st_size,
            **metrics.to_serialized_dict(),
        )


def restore(saved: Path) -> None:
    shutil.copyfile(saved / DATABASE.name, DATABASE)
    fresh_copy(saved, HOME / "db")


def checksum(paths: list[str]) -> object:
    rows = duckdb.read_parquet(paths, hive_partitioning=True)
    return rows.aggregate(f"count(*), sum(hash({', '.join(sorted(rows.columns))}))").fetchall()


def race(source: Path, runs: int, with_spark: bool) -> dict[str, Run]:
    saved = import_to_iceberg(source)

    def delta() -> Run:
        return run([BINARY, "compact", fresh_copy(source, DATA / "desilt"), "--target-size=256MB"])

    def iceberg() -> Run:
        restore(saved)
        env = {"PYICEBERG_CATALOG__LAKE__URI": f"sqlite:///{DATABASE}"}
        return run([BINARY, "compact", NAME], env)

    def rewrite_data_files() -> Run:
        restore(saved)
        session = spark()
        start = time.perf_counter()
        session.sql("call lake.system.rewrite_data_files('db.sales')").collect()
        return Run(time.perf_counter() - start, 0)

    contenders = {"delta": delta, "iceberg": iceberg}
    if with_spark:
        rewrite_data_files()  # Warms the JVM.
        contenders = {"spark": rewrite_data_files} | contenders
    return alternate(contenders, runs)


def check_rows(source: Path) -> None:
    compacted = load_catalog("lake", uri=f"sqlite:///{DATABASE}").load_table("db.sales")
    ours = [task.file.file_path for task in compacted.scan().plan_files()]
    if checksum(ours) != checksum([str(path) for path in source.glob("sale_date=*/*.parquet")]):
        raise SystemExit(f"{source.name}: the rows changed")


if __name__ == "__main__":
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("shapes", nargs="*", default=["stream", "shuffle", "tiny"])
    cli.add_argument("--scale", type=float, default=1.0)
    cli.add_argument("--runs", type=int, default=3)
    cli.add_argument("--no-spark", action="store_true", help="do not time rewrite_data_files")
    args = cli.parse_args()
    print_header("Table", "Desilt, Iceberg", "Desilt, Delta", "Ratio", "Spark", "Speed-up")
    for shape in args.shapes:
        delta_table = table(shape, args.scale)
        results = race(delta_table, args.runs, not args.no_spark)
        ours = results["iceberg"]
        delta = results["delta"]
        peer = results.get("spark")
        against_spark = ["", ""]
        if peer:
            against_spark = [f"{peer.seconds:.1f} s", f"{peer.seconds / ours.seconds:.1f}x"]
        ratio = f"{ours.seconds / delta.seconds:.2f}x"
        print_row(shape, ours.time_and_memory(), delta.time_and_memory(), ratio, *against_spark)
        check_rows(delta_table)
