"""Random schemas, nulls, encodings, codecs and page sizes, judged by PyArrow and DuckDB."""

import json
import math
import os
import random

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable
from support.random_tables import (
    CODECS,
    DELTA_TYPES,
    PARQUET_TYPES,
    older,
    random_rows,
    random_schema,
    write_randomly,
)
from support.rows import duckdb_rows
from support.tables import live_files

SEEDS = range(int(os.environ.get("DESILT_SEEDS", 40)))


def write_files(r, root, schema, evolve):
    """Returns the rows of all files in order of arrival, under the full schema."""
    root.mkdir()
    rows = []
    for n in range(r.randint(2, 6)):
        own = pa.schema(older(r, schema)) if evolve and n > 0 else schema
        part = random_rows(r, own, len(rows), r.choice([0, 1, 9, 100, 400]) + (n == 0))
        path = root / f"{n}.parquet"
        write_randomly(r, pa.Table.from_pylist(part, own), path)
        os.utime(path, (n + 1, n + 1))
        rows += part
    return rows


def make_delta(root, schema):
    files = sorted(root.glob("*.parquet"))
    DeltaTable.create(root, schema)
    adds = [
        {"path": f.name, "size": f.stat().st_size, "modificationTime": n, "dataChange": True}
        for n, f in enumerate(files)
    ]
    lines = [json.dumps({"add": add | {"partitionValues": {}}}) + "\n" for add in adds]
    (root / "_delta_log" / f"{1:020}.json").write_text("".join(lines))


def read(paths):
    tables = [pq.ParquetFile(p, page_checksum_verification=True).read() for p in paths]
    return pa.concat_tables(tables)


def assert_rows(table, rows, schema):
    expected = pa.Table.from_pylist(rows, schema)
    assert sorted(table.column_names) == sorted(schema.names)
    for name in schema.names:
        assert repr(table[name].to_pylist()) == repr(expected[name].to_pylist()), name


def assert_true_statistics(path):
    file = pq.ParquetFile(path)
    for n in range(file.num_row_groups):
        rows = file.read_row_group(n)
        group = file.metadata.row_group(n)
        for chunk in map(group.column, range(group.num_columns)):
            assert chunk.has_offset_index
            if chunk.path_in_schema not in rows.column_names:
                continue
            column = rows[chunk.path_in_schema]
            stats = chunk.statistics
            if column.type in (pa.null(), pa.float16()):
                continue
            values = column.drop_null().to_pylist()
            assert stats.null_count == column.null_count
            if values and all(v == v for v in values):
                assert (stats.min, stats.max) == (min(values), max(values)), chunk.path_in_schema
                assert chunk.has_column_index
            else:
                assert not stats.has_min_max


@pytest.mark.parametrize("seed", SEEDS)
def test_a_folder_of_any_parquet_type_keeps_its_rows(desilt, tmp_path, seed):
    r = random.Random(seed)
    schema = random_schema(r, PARQUET_TYPES)
    rows = write_files(r, tmp_path / "in", schema, evolve=seed % 2)
    codec = r.choice([[], ["--codec", r.choice([*CODECS, "lz4_raw"])]])

    desilt("compact", tmp_path / "in", "--out", tmp_path / "out", *codec)

    [output] = (tmp_path / "out").glob("*.parquet")
    assert_rows(read([output]), rows, schema)
    assert_true_statistics(output)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_delta_table_of_evolving_files_keeps_its_rows(desilt, tmp_path, seed):
    r = random.Random(f"delta {seed}")
    root = tmp_path / "t"
    schema = random_schema(r, DELTA_TYPES)
    rows = write_files(r, root, schema, evolve=True)
    make_delta(root, schema)

    desilt("compact", root)

    [output] = live_files(root)
    assert_rows(read([output]), rows, schema)
    assert_true_statistics(output)
    pq.write_table(pa.Table.from_pylist(rows, schema), tmp_path / "expected.parquet")
    assert duckdb_rows([output]) == duckdb_rows([tmp_path / "expected.parquet"])


@pytest.mark.parametrize("seed", SEEDS)
def test_a_sort_by_any_columns_is_right_and_stable(desilt, tmp_path, seed):
    r = random.Random(f"sort {seed}")
    root = tmp_path / "t"
    keys = [pa.field(f"k{n}", r.choice(list(DELTA_TYPES))) for n in range(r.randint(1, 3))]
    schema = pa.schema([*random_schema(r, DELTA_TYPES), *keys])
    rows = write_files(r, root, schema, evolve=True)
    make_delta(root, schema)
    order = [(key.name, r.random() < 0.5, r.random() < 0.5) for key in keys]
    spelled = [
        f"{name} {'DESC' if descending else 'ASC'} NULLS {'LAST' if last else 'FIRST'}"
        for name, descending, last in order
    ]

    desilt("compact", root, "--sort", ", ".join(spelled))

    for name, descending, last in reversed(order):
        nulls = [row for row in rows if row.get(name) is None]
        rest = [row for row in rows if row.get(name) is not None]
        rest.sort(key=lambda row, name=name: as_spark_compares(row[name]), reverse=descending)
        rows = rest + nulls if last else nulls + rest
    assert_rows(read(live_files(root)), rows, schema)


@pytest.mark.parametrize("seed", SEEDS[::4])
def test_a_zorder_that_spills_keeps_rows_of_any_type(desilt, tmp_path, seed):
    r = random.Random(f"zorder {seed}")
    root = tmp_path / "t"
    orderable = [kind for kind in PARQUET_TYPES if kind not in (pa.float16(), pa.null())]
    keys = [pa.field(f"k{n}", r.choice(orderable)) for n in range(r.randint(2, 4))]
    schema = pa.schema([*random_schema(r, PARQUET_TYPES), *keys])
    rows = random_rows(r, schema, 0, 500)
    part = pa.Table.from_pylist(rows, schema)
    root.mkdir()
    for n in range(40):
        ids = pa.array(range(500 * n, 500 * n + 500))
        write_randomly(r, part.set_column(0, schema.field(0), ids), root / f"{n}.parquet")

    order = ["--zorder", ",".join(key.name for key in keys), "--memory", "16MB"]
    desilt("compact", root, "--out", tmp_path / "out", *order)

    outputs = list((tmp_path / "out").glob("*.parquet"))
    table = read(outputs)
    expected = [row | {"id": n} for n, row in enumerate(rows * 40)]
    assert_rows(table.take(pc.sort_indices(table["id"])), expected, schema)
    for output in outputs:
        assert_true_statistics(output)


def as_spark_compares(value):
    if isinstance(value, float):
        return (True, 0) if math.isnan(value) else (False, value)
    return value.encode() if isinstance(value, str) else value
