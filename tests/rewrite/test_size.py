"""Compaction does not make data larger, and keeps to its memory and target for any cell size."""

import os

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.encoded import (
    distinct_values,
    write_random_folder,
    write_with_duckdb,
    write_with_pyarrow,
)

SEEDS = range(int(os.environ.get("DESILT_SEEDS", 40)))
MB = 1 << 20
FOOTER_BYTES = 4 << 10


def files(folder):
    return sorted(folder.glob("*.parquet"))


def size(folder):
    return sum(path.stat().st_size for path in files(folder))


def encodings(folder):
    """Returns those of the first column."""
    found = set()
    for metadata in map(pq.read_metadata, files(folder)):
        for group in range(metadata.num_row_groups):
            found |= set(metadata.row_group(group).column(0).encodings)
    return found


def checksum(folder):
    return duckdb.sql(f"select count(*), sum(hash(t)) from '{folder}/*.parquet' t").fetchall()


def write_parts(folder, columns, **options):
    folder.mkdir()
    for n, column in enumerate(columns):
        path = folder / f"{n}.parquet"
        pq.write_table(pa.table({"x": column}), path, store_schema=False, **options)
        os.utime(path, (n + 1, n + 1))


@pytest.mark.parametrize("seed", SEEDS)
def test_the_output_is_no_larger_than_the_inputs(desilt, tmp_path, seed):
    source = tmp_path / "in"
    out = tmp_path / "out"
    rows, written_as = write_random_folder(np.random.default_rng(seed), source)

    desilt("compact", source, "--out", out)

    [merged] = files(out)
    assert pq.read_table(merged, page_checksum_verification=True).equals(rows)
    assert size(out) <= 1.05 * size(source) + FOOTER_BYTES, written_as


@pytest.mark.parametrize("codec", ["none", "snappy", "zstd"])
def test_files_with_a_few_values_of_their_own_do_not_grow(desilt, tmp_path, codec):
    source = tmp_path / "in"
    out = tmp_path / "out"
    r = np.random.default_rng(1)
    columns = [pa.array(r.integers(4, size=1000, dtype="int32") + 4 * n) for n in range(40)]
    decimals = [column.cast(pa.decimal128(12, 2)) for column in columns]
    write_parts(source, decimals, compression=codec, bloom_filter_options={"x": {"ndv": 4}})

    desilt("compact", source, "--out", out)

    [merged] = files(out)
    assert pq.read_table(merged)["x"].equals(pa.chunked_array(decimals))
    assert size(out) <= 1.05 * size(source) + FOOTER_BYTES
    assert pq.read_metadata(merged).num_row_groups <= 20
    for value in [0, 77, 159]:
        count = f"select count(*) from '{{}}/*.parquet' where x = {value}"
        assert (
            duckdb.sql(count.format(out)).fetchall() == duckdb.sql(count.format(source)).fetchall()
        )


def test_a_small_bloom_filter_in_one_input_does_not_become_a_large_one(desilt, tmp_path):
    source = tmp_path / "in"
    out = tmp_path / "out"
    values = np.random.default_rng(1).permutation(200_000).astype("int32")
    write_parts(source, [values], use_dictionary=False)
    few = pa.table({"x": values[:10]})
    pq.write_table(few, source / "few.parquet", bloom_filter_options={"x": {"ndv": 10}})
    os.utime(source / "few.parquet", (0, 0))

    desilt("compact", source, "--out", out)

    [merged] = files(out)
    assert size(out) <= 1.05 * size(source) + FOOTER_BYTES
    probe = "select bloom_filter_excludes from parquet_bloom_probe(?, 'x', ?)"
    for value in values[:100].tolist():
        assert duckdb.execute(probe, [str(merged), value]).fetchall() == [(False,)]


def test_short_runs_of_ids_do_not_grow(desilt, tmp_path):
    source = tmp_path / "in"
    out = tmp_path / "out"
    source.mkdir()
    r = np.random.default_rng(1)
    for n in range(2):
        runs = pa.table({"x": r.integers(2000, size=10_000).repeat(7)})
        write_with_duckdb(runs, source / f"{n}.parquet", "none", "V1")

    desilt("compact", source, "--out", out)

    [merged] = files(out)
    assert size(out) <= 1.05 * size(source) + FOOTER_BYTES
    assert checksum(out) == checksum(source)
    assert pl.read_parquet(merged).equals(pl.read_parquet(source))


@pytest.mark.parametrize("repeats", [1, 4])
def test_ascending_keys_get_no_dictionary(desilt, tmp_path, repeats):
    source = tmp_path / "in"
    out = tmp_path / "out"
    write_parts(source, np.split(np.arange(300_000) // repeats, 30))

    desilt("compact", source, "--out", out)

    assert encodings(out) == {"RLE", "PLAIN"}


def test_only_encodings_that_the_inputs_use_are_written(desilt, tmp_path):
    table = pa.table({"x": range(50_000)})
    for encoding in ["PLAIN", "DELTA_BINARY_PACKED"]:
        source = tmp_path / encoding
        out = tmp_path / f"{encoding}-out"
        source.mkdir()
        for n in range(2):
            part = table.slice(n * 25_000, 25_000)
            write_with_pyarrow(part, source / f"{n}.parquet", {"x": encoding})

        desilt("compact", source, "--out", out)

        assert encodings(out) == {"RLE", encoding}


@pytest.mark.parametrize("order", [[], ["--sort", "id"]])
def test_repeated_text_keeps_a_dictionary_of_several_megabytes(desilt, tmp_path, order):
    source = tmp_path / "in"
    out = tmp_path / "out"
    r = np.random.default_rng(1)
    texts = distinct_values(r, "prose", 1500, 2000)
    source.mkdir()
    for n in range(2):
        column = pa.DictionaryArray.from_arrays(r.integers(len(texts), size=20_000), texts)
        table = pa.table({"x": column, "id": r.permutation(20_000)})
        options = {"dictionary_pagesize_limit": 8 * MB, "store_schema": False}
        pq.write_table(table, source / f"{n}.parquet", **options)

    desilt("compact", source, "--out", out, *order)

    assert size(out) < 0.6 * size(source)
    assert checksum(out) == checksum(source)


def repeated_cell(r, cell_bytes, rows):
    return pa.DictionaryArray.from_arrays([0] * rows, [r.bytes(cell_bytes // 2).hex()])


@pytest.mark.parametrize("order", [[], ["--sort", "x"]])
@pytest.mark.parametrize("unique_rows", [0, 100_000])
def test_a_large_cell_that_many_rows_share_is_never_expanded_at_once(
    desilt, tmp_path, unique_rows, order
):
    """After unique values, the column has no dictionary when the large cells arrive."""
    source = tmp_path / "in"
    out = tmp_path / "out"
    r = np.random.default_rng(1)
    unique = distinct_values(r, "noise", unique_rows, 32).cast(pa.string())
    cells = [repeated_cell(r, 600_000, 250) for _ in range(2)]
    write_parts(source, [unique, *cells], dictionary_pagesize_limit=MB)

    peak = desilt.peak_memory("compact", source, "--out", out, "--memory", "128MB", *order)

    assert peak < 128 * MB
    assert size(out) < 2 * size(source)
    assert checksum(out) == checksum(source)


def test_large_cells_among_small_ones_keep_to_the_target_size(desilt, tmp_path):
    source = tmp_path / "in"
    out = tmp_path / "out"
    r = np.random.default_rng(1)
    small = pa.array([b"x"] * 200_000)
    large = pa.array([r.bytes(200_000) for _ in range(100)])
    column = pa.concat_arrays([small, large])
    write_parts(source, [column, small], use_dictionary=False, write_batch_size=4)

    desilt("compact", source, "--out", out, "--target-size", "4MB", "--full")

    assert max(path.stat().st_size for path in files(out)) < 7 * MB
    assert checksum(out) == checksum(source)
