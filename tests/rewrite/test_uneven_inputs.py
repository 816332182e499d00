"""Inputs whose row groups differ widely in the bytes that a row takes."""

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

GROUP_ROWS = 1 << 20


@pytest.mark.parametrize("filters", [None, {"x": {"ndv": GROUP_ROWS, "fpp": 0.01}}])
def test_a_heavy_row_group_beside_a_light_one_keeps_its_rows_and_filter(desilt, tmp_path, filters):
    source = tmp_path / "in"
    out = tmp_path / "out"
    source.mkdir()
    heavy = np.random.default_rng(1).integers(1, 1 << 62, size=GROUP_ROWS)
    rows = pa.table({"x": np.concatenate([heavy, np.zeros(GROUP_ROWS, "int64")])})
    for n in range(2):
        pq.write_table(rows, source / f"{n}.parquet", bloom_filter_options=filters)

    desilt("compact", source, "--out", out)

    [merged] = out.glob("*.parquet")
    assert pq.read_table(merged).equals(pa.concat_tables([rows, rows]))
    if filters:
        probe = "select bool_and(bloom_filter_excludes) from parquet_bloom_probe(?, 'x', ?)"
        answers = [duckdb.execute(probe, [str(merged), -n]).fetchall() for n in range(1, 21)]
        assert answers.count([(True,)]) >= 15
