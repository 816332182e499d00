"""Plain Hive-style Parquet folders, read as DuckDB users read them."""

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from support.rows import bag


def write_folder(root, dirs=("day=2026-01-01", "day=2026-01-02"), files=3):
    for d, folder in enumerate(dirs):
        (root / folder).mkdir(parents=True)
        for n in range(files):
            ids = [1000 * d + 10 * n + k for k in range(10)]
            part = pa.table({"id": ids, "note": [f"row {i}" if i % 3 else None for i in ids]})
            pq.write_table(part, root / folder / f"part-{n}.parquet")
    return root


def data_files(root):
    """Also those in hidden folders, which DuckDB's glob reads too."""
    return sorted(root.rglob("*.parquet"))


def folder_rows(root):
    query = (
        "select columns(*)::varchar from"
        " read_parquet(?, union_by_name = true, hive_partitioning = true)"
    )
    result = duckdb.execute(query, [f"{root}/**/*.parquet"])
    names = [column[0] for column in result.description]
    return bag(sorted(zip(names, row, strict=True)) for row in result.fetchall())
