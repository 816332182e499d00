"""Spark's checksummed pages are copied without being decompressed, and read as before."""

import shutil

import duckdb
import pyarrow.parquet as pq
import pytest

ROWS = 600_000
COLUMNS = [
    "id",
    "xxhash64(id) as signed",
    "if(id % 7 = 0, null, hash(id)) as narrow",
    "if(id % 5 = 0, null, concat('é', md5(string(id)))) as token",
    "named_struct('key', unhex(md5(string(-id)))) as nested",
]


@pytest.fixture(scope="module", params=["snappy", "zstd"])
def inputs(request, spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("spark") / "in"
    rows = spark.range(ROWS, numPartitions=1).selectExpr(*COLUMNS)
    rows.write.option("maxRecordsPerFile", 15_000).parquet(str(folder), compression=request.param)
    return folder


def test_rows_and_bounds_are_those_of_the_values(desilt, spark, inputs, tmp_path):
    desilt("compact", inputs, "--out", tmp_path / "out")

    [output] = (tmp_path / "out").glob("*.parquet")
    written = pq.read_table(output, page_checksum_verification=True).sort_by("id")
    assert written.equals(pq.read_table(inputs).sort_by("id").cast(written.schema))
    db = duckdb.connect()
    for name in ["signed", "narrow", "token"]:
        kind = "varchar" if name == "token" else "bigint"
        stated = f"""select min(stats_min_value::{kind}), max(stats_max_value::{kind}),
            sum(stats_null_count)
            from parquet_metadata('{output}') where path_in_schema = '{name}'"""
        actual = f"select min({name}), max({name}), count(*) - count({name}) from written"
        assert db.sql(stated).fetchall() == db.sql(actual).fetchall()
    # Spark skips pages by their index.
    ids = list(range(1, ROWS, 35_000))
    found = spark.read.parquet(str(output)).where(f"id in {tuple(ids)}").select("id", "token")
    assert [row.asDict() for row in found.orderBy("id").collect()] == (
        written.select(["id", "token"]).take(ids).to_pylist()
    )


def test_a_changed_byte_in_a_page_fails_the_task(desilt, inputs, tmp_path):
    copy = shutil.copytree(inputs, tmp_path / "in")
    last = max(copy.glob("*.parquet"))
    token = pq.read_metadata(last).row_group(0).column(3)
    data = bytearray(last.read_bytes())
    data[token.data_page_offset + token.total_compressed_size - 20] ^= 1
    last.write_bytes(data)

    done = desilt.run("compact", copy, "--out", tmp_path / "out", code=1)

    assert f"{last.name}: column token: a page is corrupt" in done.stderr
    assert not list((tmp_path / "out").glob("*.parquet"))
