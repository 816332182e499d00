"""Writes the Parquet files that fuzzing starts from. Run it with the tests' Python.

They are small and have no page checksums, so that changed bytes reach the decoders.
"""

import tempfile
from datetime import datetime, timezone
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable, write_deltalake

INTERNAL = Path(__file__).resolve().parent.parent / "internal"
NOON = datetime(2024, 1, 31, 12, tzinfo=timezone.utc)


def save(path: Path, rows: pa.Table, **options: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    plain = {"compression": "none", "store_schema": False, "use_dictionary": False}
    pq.write_table(rows, path, **(plain | options))


def write_data_files(folder: Path) -> None:
    numbers = [None if n % 5 == 0 else n * n for n in range(20)]
    words = [f"word{n % 3}" for n in range(20)]
    flat = pa.table({"n": numbers, "s": words, "t": words, "x": [n / 3 for n in range(20)]})
    encodings = {
        "n": "DELTA_BINARY_PACKED",
        "s": "DELTA_BYTE_ARRAY",
        "t": "DELTA_LENGTH_BYTE_ARRAY",
        "x": "BYTE_STREAM_SPLIT",
    }
    save(folder / "encodings.parquet", flat, column_encoding=encodings, data_page_version="2.0")
    save(folder / "dictionaries.parquet", flat, use_dictionary=True, row_group_size=12)
    for codec in ("snappy", "gzip", "zstd", "lz4", "brotli"):
        save(folder / f"{codec}.parquet", flat.select(["s"]), compression=codec)
    nested = {
        "lists": [[[1, None], []], None, [None, [2]]] * 3,
        "map": pa.array([[("a", True)], [], None] * 3, pa.map_(pa.string(), pa.bool_())),
        "struct": [{"b": True}, {"b": None}, None] * 3,
    }
    pages = {"data_page_size": 1, "write_batch_size": 4}
    save(folder / "nested.parquet", pa.table(nested), **pages)
    save(folder / "nested-v2.parquet", pa.table(nested), data_page_version="2.0")
    converted = {
        "int96": [NOON, None],
        "narrow": pa.array([Decimal("-1.5"), None], pa.decimal128(5, 1)),
        "wide": pa.array([Decimal(10**30), None], pa.decimal128(38)),
        "uuid": pa.array([bytes(range(16)), None], pa.uuid()),
    }
    save(folder / "types.parquet", pa.table(converted), use_deprecated_int96_timestamps=True)


def write_checkpoint(path: Path) -> None:
    rows = pa.table({"id": [1, 2], "t": [NOON, None], "p": ["a", None]})
    settings = {"delta.checkpoint.writeStatsAsStruct": "true"}
    with tempfile.TemporaryDirectory() as table:
        write_deltalake(table, rows, partition_by=["p"], configuration=settings)
        write_deltalake(table, rows, mode="overwrite")
        DeltaTable(table).create_checkpoint()
        (written,) = Path(table).glob("_delta_log/*.checkpoint.parquet")
        actions = pq.read_table(written, columns=["add", "remove", "metaData", "protocol"])
    save(path, actions, write_statistics=False)


write_data_files(INTERNAL / "parquet/testdata/seeds")
write_checkpoint(INTERNAL / "table/delta/testdata/checkpoint.parquet")
