#!/usr/bin/env python3
"""Times compaction of an Iceberg table that a change stream wrote, with deletes of both kinds.

Each commit upserts rows as Flink does: a data file, equality deletes of its keys, and position
deletes of the rows that changed again within the commit. Spark runs rewrite_data_files. Polars
and DuckDB are given the files and do the joins themselves, with no commit.
"""

import argparse
import importlib
import shutil
import sys
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from make import SALES
from measure import BINARY, DATA, MB, ROOT, Run, command_line, run, warm, write_files
from peers import attach_catalog, compare_outputs, iceberg_files, race, timed
from pyiceberg.catalog import load_catalog
from scans import spark

sys.path.append(str(ROOT / "tests"))
iceberg = importlib.import_module("support.iceberg")

COMMITS = 400
ROWS_PER_COMMIT = 12_800
# These shares of a commit's rows replace an earlier row, and are deleted again by position.
UPDATED, SUPERSEDED = 0.2, 0.02

POLARS = """
def scan(kind):
    rows = pl.scan_parquet(f"{source}/{kind}-*.parquet", include_file_paths="path")
    return rows.with_columns(commit=pl.col("path").str.slice(-14, 6).cast(pl.Int32)).drop("path")
rows = scan("data").with_columns(pos=pl.int_range(pl.len()).over("commit"))
rows = rows.join(scan("positions").select("commit", "pos"), on=["commit", "pos"], how="anti")
last = scan("keys").group_by("sale_id").agg(deleted=pl.col("commit").max())
rows = rows.join(last, on="sale_id", how="left").filter(pl.col("deleted") <= pl.col("commit"))
rows.drop("commit", "pos", "deleted").sink_parquet(f"{out}/rows.parquet", compression="zstd")
"""
DUCKDB = """
def scan(kind):
    files = f"read_parquet('{source}/{kind}-*.parquet', filename = true, file_row_number = true)"
    return f"(select *, filename[-14:-9]::int as number from {files})"
db = duckdb.connect(config={"memory_limit": "10GB", "preserve_insertion_order": False})
db.execute(f'''
    set enable_progress_bar = false;
    copy (select d.* exclude (filename, file_row_number, number) from {scan("data")} d
          anti join {scan("positions")} p on d.number = p.number and d.file_row_number = p.pos
          anti join {scan("keys")} k on d.sale_id = k.sale_id and d.number < k.number)
    to '{out}/rows.parquet' (compression zstd)''')
"""


def commit_rows(number: int, random: np.random.Generator) -> pa.Table:
    first = number * ROWS_PER_COMMIT
    params = {"first": first, "rows": ROWS_PER_COMMIT, "day": "2026-12-01", "seed": 1}
    rows: pa.Table = duckdb.execute(SALES, params).to_arrow_table()
    keys = np.arange(first, first + ROWS_PER_COMMIT)
    updates = min(first, int(UPDATED * ROWS_PER_COMMIT))
    keys[:updates] = random.choice(max(1, first), updates, replace=False)
    columns = dict(zip(rows.column_names, rows.columns, strict=True)) | {"sale_id": pa.array(keys)}
    return iceberg.with_ids(**{name: (n + 1, columns[name]) for n, name in enumerate(columns)})


def build(lake: Any, commits: int) -> None:
    random = np.random.default_rng(1)
    sample = lake.root / "sample.parquet"
    pq.write_table(commit_rows(0, random), sample)
    columns = lake.spark.read.parquet(str(sample)).schema.toDDL()
    table = lake.create(columns, **{"write.target-file-size-bytes": 256 * MB})
    handle = table.java()
    folder = table.root / "data"
    folder.mkdir()
    key_ids = lake.spark._sc._gateway.new_array(lake.spark._jvm.int, 1)
    key_ids[0] = 1

    def write(builder: Any, path: Path, rows: pa.Table) -> Any:
        pq.write_table(rows, path, compression="zstd", store_decimal_as_integer=True)
        builder = builder.withPath(str(path)).withFileSizeInBytes(path.stat().st_size)
        return builder.withRecordCount(len(rows)).build()

    for number in range(commits):
        rows = commit_rows(number, random)
        data, keys, positions = (
            folder / f"{kind}-{number:06}.parquet" for kind in ("data", "keys", "positions")
        )
        dropped = np.flatnonzero(random.random(len(rows)) < SUPERSEDED)
        by_position = iceberg.with_ids(
            file_path=(iceberg.FILE_PATH, pa.array([str(data)] * len(dropped))),
            pos=(iceberg.POS, pa.array(dropped)),
        )
        deletes = lake.java.FileMetadata.deleteFileBuilder
        by_key = deletes(handle.spec()).ofEqualityDeletes(key_ids)
        of_one_file = deletes(handle.spec()).ofPositionDeletes().withReferencedDataFile(str(data))
        change = handle.newRowDelta()
        change.addRows(write(lake.java.DataFiles.builder(handle.spec()), data, rows))
        change.addDeletes(write(by_key, keys, rows.select(["sale_id"])))
        change.addDeletes(write(of_one_file, positions, by_position))
        change.commit()


def cdc_table(scale: float) -> Path:
    """Returns the folder of the table and its catalog, building them the first time."""
    home = DATA / f"cdc-x{scale:g}"
    if not (home / "built.db").exists():
        shutil.rmtree(home, ignore_errors=True)
        build(iceberg.Lake(spark(), home), int(COMMITS * scale))
        shutil.copy(home / "catalog.db", home / "built.db")
    return home


def main(args: argparse.Namespace) -> None:
    home = cdc_table(args.scale)
    properties = iceberg.sqlite_properties(home)
    catalog = load_catalog(iceberg.CATALOG, **properties)
    identifier = ".".join(catalog.list_tables("db")[0])
    folder = iceberg.local(catalog.load_table(identifier).location()) / "data"

    def restore() -> None:
        catalog.close()
        shutil.copy(home / "built.db", home / "catalog.db")
        built = (home / "built.db").stat().st_mtime_ns
        for file in folder.parent.glob("*/*"):
            if file.stat().st_mtime_ns > built:
                file.unlink()
        warm(folder)

    def rewrite_data_files() -> Run:
        restore()
        call = f"call {iceberg.CATALOG}.system.rewrite_data_files('{identifier}')"
        return timed(lambda: spark().sql(call).collect())

    def desilt() -> Run:
        restore()
        name = f"{iceberg.CATALOG}.{identifier}"
        return run([BINARY, "compact", name], iceberg.catalog_env(properties))

    contenders = {
        "desilt": desilt,
        "polars": lambda: write_files("polars", POLARS, folder),
        "duckdb": lambda: write_files("duckdb", DUCKDB, folder),
        "spark": rewrite_data_files,
    }
    if "spark" in args.peers:
        attach_catalog(iceberg.CATALOG, home)
        # Iceberg's vectorized reader rejects the RLE booleans that PyArrow may write.
        spark().conf.set("spark.sql.iceberg.vectorization.enabled", "false")
        rewrite_data_files()  # Warms the JVM.
    peers = race("Equality and position deletes", contenders, args)
    compare_outputs(iceberg_files(catalog.load_table(identifier)), peers)


if __name__ == "__main__":
    main(command_line(__doc__, ["polars", "duckdb", "spark"]).parse_args())
