"""Ingest stays within --memory, or refuses what cannot."""

import hashlib
import json
import os
import re

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, QueryBuilder
from pyiceberg.expressions import EqualTo

MB = 1 << 20


@pytest.fixture
def landing(tmp_path):
    (tmp_path / "landing").mkdir()
    return tmp_path / "landing"


@pytest.fixture
def load(desilt, landing, tmp_path, monkeypatch):
    """Loads the landing folder within so many MB, and answers a query about the table."""

    def run(megabytes, select, *flags, cores=64):
        monkeypatch.setenv("GOMAXPROCS", str(cores))
        table = tmp_path / "table"
        peak = desilt.peak_memory("ingest", landing, table, "--memory", f"{megabytes}MB", *flags)
        assert peak <= megabytes * MB
        return duckdb.sql(f"select {select} from '{table}/**/*.parquet'").fetchall()[0]

    return run


def multiply(first, count):
    for n in range(1, count):
        os.link(first, first.with_stem(str(n)))


def test_many_cores_share_the_memory(landing, load):
    random = np.random.default_rng(0)
    columns = {f"c{n}": random.random(100_000) for n in range(6)}
    pq.write_table(pa.table(columns), landing / "0.parquet")
    multiply(landing / "0.parquet", 24)
    assert load(256, "count(*)") == (2_400_000,)


@pytest.mark.parametrize("kind", ["json", "parquet"])
def test_three_thousand_columns(landing, load, kind):
    rows = [{f"c{n}": n + row for n in range(3000)} for row in range(20)]
    first = landing / f"0.{kind}"
    if kind == "json":
        first.write_text("".join(json.dumps(row) + "\n" for row in rows))
    else:
        pq.write_table(pa.Table.from_pylist(rows), first)
    multiply(first, 16)
    assert load(256, "count(*), max(c2999)") == (320, 3018)


def test_more_columns_than_the_memory_holds_are_refused(desilt, landing, tmp_path):
    (landing / "0.json").write_text(json.dumps({f"c{n}": n for n in range(3000)}) + "\n")
    done = desilt.run("ingest", landing, tmp_path / "table", "--memory", "128MB", code=1)
    assert "3,000 columns need 234 MB of memory; raise --memory" in done.stderr


def test_a_large_cell_that_many_rows_share(landing, load):
    cells = pa.DictionaryArray.from_arrays([0] * 200, [os.urandom(MB // 2).hex()])
    pq.write_table(pa.table({"x": cells}), landing / "0.parquet", store_schema=False)
    multiply(landing / "0.parquet", 3)
    assert load(256, "count(*), min(strlen(x))") == (600, MB)


def test_large_cells_in_many_text_files(landing, load):
    rows = [f"{n},{os.urandom(MB // 2).hex()}\n" for n in range(8)]
    (landing / "0.csv").write_text("id,x\n" + "".join(rows))
    multiply(landing / "0.csv", 24)
    assert load(256, "count(*), min(strlen(x))") == (192, MB)


PARTITIONED = ["--partition-by", "k"]


@pytest.mark.parametrize(("cores", "flags"), [(2, []), (64, PARTITIONED)])
def test_three_thousand_columns_of_distinct_text(landing, load, cores, flags):
    rows = [{f"c{n}": f"{row}-{n}x" for n in range(3000)} | {"k": row % 8} for row in range(600)]
    (landing / "0.json").write_text("".join(json.dumps(row) + "\n" for row in rows))
    assert load(256, "count(distinct c2999)", *flags, cores=cores) == (600,)


@pytest.mark.parametrize(
    ("values", "cores", "flags"),
    [(1, 2, []), (1, 64, PARTITIONED), (1, 64, ["--codec", "zstd"]), (40, 64, [])],
)
def test_records_of_forty_megabytes(landing, load, values, cores, flags):
    text = os.urandom(20 * MB // values).hex() + "\n"
    records = [{"k": k} | {f"c{n}": f"{k}{text}" for n in range(values)} for k in range(2)]
    (landing / "0.json").write_text("".join(json.dumps(record) + "\n" for record in records))
    multiply(landing / "0.json", 2)
    digests = sorted(hashlib.md5(record["c0"].encode()).hexdigest() for record in 2 * records)
    assert load(256, "list_sort(list(md5(c0)))", *flags, cores=cores) == (digests,)


def test_small_records_between_huge_ones_in_envelopes(landing, load):
    text = os.urandom(20 * MB).hex() + "\n"
    envelope = json.dumps({"Records": [{"x": text}, {"x": "small"}]}) + "\n"
    (landing / "0.json").write_text(2 * envelope)
    multiply(landing / "0.json", 2)
    flags = ["--records", "Records", "--codec", "zstd"]
    assert load(256, "count(*), sum(strlen(x))", *flags) == (8, 4 * len(text + "small"))


def test_csv_cells_of_forty_megabytes_with_many_quotes(landing, load):
    text = os.urandom(19 * MB).hex('"', 25)
    quoted = text.replace('"', '""')
    (landing / "0.csv").write_text("k,x\n" + "".join(f'{k},"{quoted}"\n' for k in range(2)))
    digest = hashlib.md5(text.encode()).hexdigest()
    assert load(256, "list(md5(x))", "--codec", "zstd") == ([digest, digest],)


def test_readers_find_values_that_are_too_long_for_a_bound(either):
    texts = [start * 20_000 + end for start in "a\u00e9\U0010ffff" for end in "xy"]
    for n, text in enumerate(texts):
        either.drop(f"{n}.json", json.dumps({"id": n, "x": text}) + "\n")
    either.ingest("--max-records-per-file", "1")
    for text in texts:
        if hasattr(either, "load"):
            found = either.load().scan(row_filter=EqualTo("x", text)).to_arrow()
        else:
            query = QueryBuilder().register("t", DeltaTable(either.table))
            found = pa.table(query.execute(f"select x from t where x = '{text}'").read_all())
        assert found["x"].to_pylist() == [text]


def test_a_forty_megabyte_array(landing, load):
    (landing / "0.json").write_text('{"x":[' + "0," * (20 * MB) + "7]}\n")
    assert load(1024, "len(x), x[-1]") == (20 * MB + 1, 7)


def test_long_arrays_keep_their_shape(desilt, landing, load, tmp_path):
    items = [{"n": n, "tags": ["a\n"] * (n % 3)} for n in range(20_000)]
    (landing / "0.json").write_text(json.dumps({"a": [items, [], items[:2]], "b": 1}, indent=1))
    assert load(256, "a, b") == ([items, [], items[:2]], 1)
    (landing / "0.json").write_text(json.dumps({"Records": items}) + "\n")
    result = desilt("ingest", landing, tmp_path / "unwrapped", "--records", "Records")
    assert result["rows"] == len(items)


@pytest.mark.parametrize(
    "record",
    [
        pytest.param(lambda: '{"x":"' + "a" * (40 * MB) + '"}', id="text"),
        pytest.param(lambda: '{"x":{' + '"":0,' * MB + '"":0}}', id="members"),
        pytest.param(lambda: '{"x":[' + "0," * (4 * MB) + "0]}", id="columns"),
    ],
)
def test_a_record_past_its_share_of_the_memory_is_refused(desilt, landing, tmp_path, record):
    (landing / "0.json").write_text(record() + "\n")
    done = desilt.run("ingest", landing, tmp_path / "table", "--memory", "100MB", code=1)
    assert re.search("0.json, line 1: the record (takes over 25|is longer than 16)", done.stderr)
    assert "raise --memory" in done.stderr
    assert not list(tmp_path.glob("table/**/*.parquet"))


def test_parquet_pages_past_half_of_the_memory_are_refused(desilt, landing, tmp_path):
    columns = {f"c{n}": ["a" * MB] * 4 for n in range(16)}
    pq.write_table(pa.table(columns), landing / "0.parquet", use_dictionary=False)
    done = desilt.run("ingest", landing, tmp_path / "table", "--memory", "100MB", code=1)
    assert "half of --memory" in done.stderr
