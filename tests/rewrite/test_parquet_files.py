"""Files as other writers leave them, and the cases that other compactors got wrong."""

import datetime as dt
import random
import shutil

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import convert_to_deltalake
from support.rows import bag, delta_rs_rows, duckdb_rows, spark_delta_rows, spark_rows
from support.tables import delta_of, live_files, noise

PUBLIC_FILES = [
    "alltypes_tiny_pages",
    "binary_truncated_min_max",
    "datapage_v2.snappy",
    "delta_byte_array",
    "hadoop_lz4_compressed",
    "int96_from_spark",
    "nan_in_stats",
    "nullable.impala",
    "old_list_structure",
    "rle_boolean_encoding",
]


def copies(original, folder):
    folder.mkdir()
    return [shutil.copyfile(original, folder / f"copy{n}.parquet") for n in range(3)]


@pytest.mark.parametrize("name", PUBLIC_FILES)
def test_copies_of_a_public_file_in_a_folder(desilt, spark, fixtures, tmp_path, name):
    inputs = copies(fixtures / "parquet" / f"{name}.parquet", tmp_path / "in")

    desilt("compact", tmp_path / "in", "--out", tmp_path / "out")

    [output] = (tmp_path / "out").glob("*.parquet")
    before, after = (spark.read.parquet(str(tmp_path / folder)) for folder in ["in", "out"])
    assert spark_rows(after) == spark_rows(before)
    original, merged = (pq.read_table(path) for path in [inputs[0], output])
    for column in original.column_names:
        assert repr(merged[column].to_pylist()) == repr(original[column].to_pylist() * 3)
    # DuckDB cannot read these originals: Hadoop's LZ4 framing, and the year 290,000.
    if name not in ["hadoop_lz4_compressed", "int96_from_spark"]:
        assert duckdb_rows([output]) == duckdb_rows(inputs)


# delta-rs cannot read the year 290,000 from INT96, so it has no "before" for that file.
@pytest.mark.parametrize("name", [n for n in PUBLIC_FILES if n != "int96_from_spark"])
def test_copies_of_a_public_file_in_a_delta_table(desilt, fixtures, tmp_path, name):
    root = tmp_path / "t"
    copies(fixtures / "parquet" / f"{name}.parquet", root)
    convert_to_deltalake(root)
    before = delta_rs_rows(root)

    assert desilt("compact", root)["files_added"] == 1

    assert delta_rs_rows(root) == before


@pytest.mark.parametrize("codec", ["snappy", "zstd", "gzip", "lz4", "lz4_raw", "uncompressed"])
def test_spark_reads_every_codec_and_its_page_indexes(desilt, spark, tmp_path, codec):
    parts = [noise(first, 5000) for first in range(0, 150_000, 5000)]
    root = delta_of(tmp_path / "t", parts)

    desilt("compact", root, "--codec", codec)

    [output] = live_files(root)
    rows = spark.read.parquet(str(output))
    wanted = pa.concat_tables(parts).to_pylist()[::14_999]
    tokens = ", ".join(f"'{row['token']}'" for row in wanted)
    for condition in [f"id in {tuple(row['id'] for row in wanted)}", f"token in ({tokens})"]:
        assert bag(row.asDict() for row in rows.where(condition).collect()) == bag(wanted)


@pytest.mark.parametrize("order", [[], ["--sort", "y"]])
def test_bloom_filters_are_rebuilt(desilt, spark, tmp_path, order):
    parts = [noise(first, 5000) for first in range(0, 100_000, 5000)]
    filters = {"token": {"ndv": 5000}, "x": {"ndv": 5000}}
    root = delta_of(tmp_path / "t", parts, bloom_filter_options=filters)

    desilt("compact", root, *order)

    [output] = live_files(root)

    def excluded(column, values):
        probe = "select bloom_filter_excludes from parquet_bloom_probe(?, ?, ?)"
        answers = [duckdb.execute(probe, [str(output), column, v]).fetchall() for v in values]
        return answers.count([(True,)])

    present = pa.concat_tables(parts)[::997].to_pydict()
    assert excluded("token", present["token"]) == excluded("x", present["x"]) == 0
    assert excluded("token", [f"absent {n}" for n in range(100)]) > 90
    assert excluded("x", range(-100, 0)) > 90
    assert excluded("y", range(-100, 0)) == 0
    rows = spark.read.parquet(str(output))
    assert rows.where(rows.token == present["token"][-1]).count() == 1


def instants(*values):
    return pa.table({"at": pa.array(values, pa.timestamp("us", "UTC"))})


def test_int96_of_years_1_and_9999_survives_beside_int64(desilt, spark, tmp_path):
    first = dt.datetime(1, 1, 1, 0, 0, 0, 1)
    last = dt.datetime(9999, 12, 31, 23, 59, 59, 999_999)
    recent = dt.datetime(2026, 1, 1)
    root = tmp_path / "t"
    root.mkdir()
    pq.write_table(instants(recent), root / "a.parquet")
    old = instants(first, last, None)
    pq.write_table(old, root / "b.parquet", use_deprecated_int96_timestamps=True)
    expected = bag(instants(recent, first, last, None)["at"].cast("int64").to_pylist())

    desilt("compact", root, "--out", tmp_path / "copy")
    spark.sql(f"convert to delta parquet.`{root}` no statistics")
    before = spark_delta_rows(spark, root)
    desilt("compact", root)

    # A folder keeps the two forms apart, since Hive reads them differently.
    for outputs, count in [(live_files(root), 1), (list((tmp_path / "copy").glob("*.parquet")), 2)]:
        tables = [pq.read_table(path, coerce_int96_timestamp_unit="us") for path in outputs]
        assert len(tables) == count
        assert bag(n for t in tables for n in t["at"].cast("int64").to_pylist()) == expected
    assert spark_delta_rows(spark, root) == before


def test_nanoseconds_survive_in_a_table_of_microseconds(desilt, tmp_path):
    ticks = [1_700_000_000_123_456_789, -1, 0]
    part = pa.table({"at": pa.array(ticks, pa.timestamp("ns", "UTC"))})
    root = delta_of(tmp_path / "t", [part, part], use_deprecated_int96_timestamps=True)

    desilt("compact", root)

    [output] = live_files(root)
    assert pq.read_table(output)["at"].cast("int64").to_pylist() == ticks * 2


def test_strings_and_lists_outgrow_the_dictionary_across_row_groups(desilt, tmp_path):
    rows = duckdb.sql("""
        select range as id,
               case when range % 7 > 0 then 'v' || if(range < 99000, 0, range) end as name,
               case when range % 5 > 0 then
                    [case when i <> 1 then 'e' || (range // 2) end for i in range(range % 4)]
               end as tags
        from range(2400000)""").to_arrow_table()
    root = delta_of(tmp_path / "t", [rows.slice(n, 20_000) for n in range(0, len(rows), 20_000)])

    desilt("compact", root)

    [output] = live_files(root)
    groups = pq.read_metadata(output)
    assert groups.num_row_groups == 3
    assert {"RLE_DICTIONARY", "PLAIN"} <= set(groups.row_group(0).column(1).encodings)
    assert pq.read_table(output).cast(rows.schema).equals(rows)


@pytest.mark.parametrize("order", [[], ["--sort", "c DESC, a"]])
def test_columns_and_nested_fields_come_and_go(desilt, tmp_path, order):
    root = tmp_path / "t"
    root.mkdir()
    files = [
        [{"a": 1, "b": "x", "s": {"p": 1}, "l": [{"p": 1}, None, {"p": None}]}],
        [{"b": "y", "a": 2, "s": {"q": "n", "p": 2}, "l": [{"q": "m", "p": 2}]}],
        [{"a": 3, "c": 0.5}],
    ]
    for n, rows in enumerate(files):
        pq.write_table(pa.Table.from_pylist(rows), root / f"{n}.parquet")
    convert_to_deltalake(root)

    desilt("compact", root, *order)

    [output] = live_files(root)
    nothing = dict.fromkeys("abcsl")
    old_list = [{"p": 1, "q": None}, None, {"p": None, "q": None}]
    expected = [
        nothing | {"a": 1, "b": "x", "s": {"p": 1, "q": None}, "l": old_list},
        nothing | files[1][0],
        nothing | files[2][0],
    ]
    assert pq.read_table(output).to_pylist() == (expected[2:] + expected[:2] if order else expected)


def test_files_that_cannot_be_merged_exactly_stay_apart(desilt, tmp_path):
    (tmp_path / "in").mkdir()
    kinds = [pa.duration("s"), pa.duration("ms"), pa.float64()]
    for n in range(6):
        pq.write_table(pa.table({"d": pa.array([n], kinds[n % 3])}), tmp_path / f"in/{n}.parquet")

    done = desilt.run("compact", tmp_path / "in", "--out", tmp_path / "out")

    outputs = [pq.read_table(path)["d"] for path in (tmp_path / "out").glob("*.parquet")]
    found = {column.type: sorted(column.cast("int64").to_pylist()) for column in outputs}
    assert found == {kinds[0]: [0, 3], kinds[1]: [1, 4], kinds[2]: [2, 5]}
    assert "kept apart" in done.stdout + done.stderr


def flip_a_data_byte(data):
    at = len(data) // 3
    return data[:at] + bytes([data[at] ^ 0xFF]) + data[at + 1 :]


DAMAGE = {
    "missing": None,
    "empty": lambda data: b"",
    "truncated": lambda data: data[:-100],
    "zeroed": lambda data: data[:4] + bytes(len(data) // 2) + data[4 + len(data) // 2 :],
    "noise": lambda data: random.Random(1).randbytes(len(data)),
    "flipped": flip_a_data_byte,
    "lying footer": lambda data: data[:-8] + b"\xff\xff\xff\x7fPAR1",
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_is_named_and_nothing_is_committed(desilt, tmp_path, damage):
    root = delta_of(tmp_path / "t", [noise(n, 500) for n in range(4)], write_page_checksum=True)
    victim = live_files(root)[2]
    if DAMAGE[damage]:
        victim.write_bytes(DAMAGE[damage](victim.read_bytes()))
    else:
        victim.unlink()
    before = sorted(root.rglob("*"))

    done = desilt.run("compact", root, code=1)

    assert victim.name in done.stderr
    assert sorted(root.rglob("*")) == before
