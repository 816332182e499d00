"""Small files in many encodings, cardinalities and cell sizes, as PyArrow and DuckDB write them."""

import os

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

INTEGER_ENCODINGS = ["DICTIONARY", "PLAIN", "DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT"]
FLOAT_ENCODINGS = ["DICTIONARY", "PLAIN", "BYTE_STREAM_SPLIT"]
TEXT_ENCODINGS = ["DICTIONARY", "PLAIN", "DELTA_LENGTH_BYTE_ARRAY", "DELTA_BYTE_ARRAY"]
ENCODINGS = {
    "int32": INTEGER_ENCODINGS,
    "int64": INTEGER_ENCODINGS,
    "float32": FLOAT_ENCODINGS,
    "float64": FLOAT_ENCODINGS,
    "decimal": ["DICTIONARY", "PLAIN"],
    "bool": ["PLAIN", "RLE"],
    "key": TEXT_ENCODINGS,
    "prose": TEXT_ENCODINGS,
    "noise": TEXT_ENCODINGS,
}


def pick(r, choices):
    return choices[r.integers(len(choices))]


def distinct_values(r, kind, count, cell_bytes):
    """Returns values in rising order, where the kind has a natural one."""
    if kind == "bool":
        return pa.array(np.arange(count) % 2 == 0)
    steps = np.cumsum(r.integers(1, pick(r, [2, 10, 5000]), count))
    if kind in ("int32", "int64"):
        return pa.array(steps.astype(kind))
    if kind in ("float32", "float64"):
        return pa.array((steps / pick(r, [1, 100, np.pi])).astype(kind))
    if kind == "decimal":
        return pa.array(steps.astype("int32")).cast(pa.decimal128(14, 2))
    if kind == "key":
        return pa.array([f"https://example.com/items/{step:012}" for step in steps.tolist()])
    if kind == "noise":
        return pa.array([r.bytes(cell_bytes // 2).hex() for _ in range(count)])
    words = np.array([r.bytes(r.integers(1, 5)).hex() for _ in range(500)], dtype=object)
    return pa.array([" ".join(row) for row in r.choice(words, (count, cell_bytes // 6 + 1))])


def random_column(r, kind, rows, cell_bytes, rows_per_file):
    count = max(1, min(rows, pick(r, [1, 7, 40, 300, 5000, rows // 3, rows])))
    row = np.arange(rows)
    file = row // rows_per_file
    files = file[-1] + 1
    own = max(2, count // files)
    index = {
        "shuffled": r.integers(count, size=rows),
        "sorted": row * count // rows,
        "cyclic": row % count,
        "skewed": (r.random(rows) ** 4 * count).astype(int),
        "runs": r.integers(count, size=rows)[row // pick(r, [3, 9, 50])],
        "drifting": row * count // rows + r.integers(pick(r, [2, 16]), size=rows),
        "own to each file": file * own + r.integers(own, size=rows),
        "few in some files": r.integers(r.choice([2, count], files)[file]) + r.integers(9) * file,
    }
    index = pick(r, [*index.values(), index["own to each file"]])
    nulls = r.random(rows) < pick(r, [0, 0, 0.1, 0.9])
    return distinct_values(r, kind, index.max() + 1, cell_bytes).take(pa.array(index, mask=nulls))


def write_with_pyarrow(table, path, encodings, **options):
    pq.write_table(
        table,
        path,
        use_dictionary=[name for name, kind in encodings.items() if kind == "DICTIONARY"],
        column_encoding={name: kind for name, kind in encodings.items() if kind != "DICTIONARY"},
        store_schema=False,
        **options,
    )


def write_with_duckdb(table, path, codec, version):
    codec = {"none": "uncompressed"}.get(codec, codec)
    with duckdb.connect(config={"threads": 1}) as db:
        db.register("source", table)
        db.execute(f"copy source to '{path}' (compression {codec}, parquet_version {version})")


def write_random_folder(r, root):
    """Returns the rows, and a description of how they were written."""
    kinds = [pick(r, list(ENCODINGS)) for _ in range(pick(r, [1, 1, 2, 4]))]
    has_cells = "prose" in kinds or "noise" in kinds
    cell_bytes = pick(r, [12, 200, 3000, 100_000]) if has_cells else 12
    rows = min(pick(r, [3000, 40_000, 200_000]), 4_000_000 // cell_bytes)
    rows_per_file = -(-rows // pick(r, [2, 5, 20, 60]))
    columns = {
        f"c{n}": random_column(r, kind, rows, cell_bytes, rows_per_file)
        for n, kind in enumerate(kinds)
    }
    table = pa.table(columns)
    encodings = {name: pick(r, ENCODINGS[kind]) for name, kind in zip(columns, kinds, strict=True)}
    if r.random() < 0.4:  # As most writers do by default.
        encodings = {
            name: "PLAIN" if table[name].type == "bool" else "DICTIONARY" for name in columns
        }
    codec = pick(r, ["none", "snappy", "snappy", "zstd", "zstd", "gzip", "lz4", "brotli"])
    writer = pick(r, ["1.0", "1.0", "2.0", "V1", "V2"])
    root.mkdir()
    for n, first in enumerate(range(0, rows, rows_per_file)):
        part = table.slice(first, rows_per_file)
        path = root / f"{n:03}.parquet"
        if writer.startswith("V"):
            write_with_duckdb(part, path, codec, writer)
        else:
            write_with_pyarrow(part, path, encodings, compression=codec, data_page_version=writer)
        os.utime(path, (n + 1, n + 1))
    return table, (kinds, encodings, codec, writer, rows, rows_per_file, cell_bytes)
