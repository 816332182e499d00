"""Five other engines read the same rows from every kind of page that compaction writes."""

import os
from decimal import Decimal

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, QueryBuilder, convert_to_deltalake
from support.encoded import distinct_values, write_with_pyarrow
from support.tables import live_files

ROWS = 72_000


def with_nulls(r, values):
    return values.take(pa.array(np.arange(len(values)), mask=r.random(len(values)) < 0.2))


def as_lists(r, values):
    ends = np.sort(r.integers(len(values), size=len(values)))
    return pa.ListArray.from_arrays(np.concatenate([[0], ends]).astype("int32"), values)


def nearly_distinct(r, kind, repeats):
    """Returns distinct values, of which a share is replaced by others from anywhere."""
    if kind == "number":
        values = pa.array(r.permutation(10 * ROWS)[:ROWS])
    else:
        values = distinct_values(r, kind, ROWS, 24)
    index = np.arange(ROWS)
    replaced = r.random(ROWS) < repeats
    index[replaced] = np.maximum(0, index[replaced] - r.integers(1, 3000, replaced.sum()))
    return values.take(index)


def encoded_columns():
    """Returns columns by name, each with the encoding that its inputs and its output have."""
    r = np.random.default_rng(1)
    rising = np.cumsum(r.integers(1, 1000, ROWS))
    keys = distinct_values(r, "key", ROWS, 0)
    extremes = rising.copy()
    extremes[::5000] = -(2**63)
    extremes[1::5000] = 2**63 - 1
    narrow = rising.astype("int32")
    narrow[::5000] = -(2**31)
    narrow[1::5000] = 2**31 - 1
    waves = np.sin(np.arange(ROWS) / 900) + 2
    decimals = pa.array([Decimal(n) for n in rising.tolist()], pa.decimal128(30, 0))
    texts = distinct_values(r, "noise", 900, 1500)
    return {
        "sequence": (pa.array(np.arange(ROWS)), "DELTA_BINARY_PACKED"),
        "extremes": (with_nulls(r, pa.array(extremes)), "DELTA_BINARY_PACKED"),
        "narrow": (pa.array(narrow), "DELTA_BINARY_PACKED"),
        "numbers": (as_lists(r, pa.array(rising)), "DELTA_BINARY_PACKED"),
        "prefixed": (with_nulls(r, keys), "DELTA_BYTE_ARRAY"),
        "names": (as_lists(r, keys), "DELTA_BYTE_ARRAY"),
        "amount": (decimals, "DELTA_BYTE_ARRAY"),
        "tokens": (distinct_values(r, "noise", ROWS, 10), "DELTA_LENGTH_BYTE_ARRAY"),
        "flags": (with_nulls(r, pa.array(rising // 300_000 % 2 == 0)), "PLAIN"),
        "runs": (pa.array(rising // 300_000 % 2 == 0), "RLE"),
        "split_double": (with_nulls(r, pa.array(waves)), "BYTE_STREAM_SPLIT"),
        "split_float": (pa.array(waves.astype("float32")), "BYTE_STREAM_SPLIT"),
        "split_long": (pa.array(rising), "BYTE_STREAM_SPLIT"),
        "split_decimal": (decimals, "BYTE_STREAM_SPLIT"),
        "joined": (with_nulls(r, distinct_values(r, "prose", ROWS, 60)), "DICTIONARY"),
        "spliced": (with_nulls(r, nearly_distinct(r, "prose", 0.005)), "DICTIONARY"),
        "copied": (with_nulls(r, distinct_values(r, "noise", ROWS, 32)), "PLAIN"),
        "short_runs": (pa.array(rising // 7000 % 300), "DICTIONARY"),
        "large_dictionary": (texts.take(np.arange(ROWS) // 80), "DICTIONARY"),
    }


# The pages of 12 files are large enough to be copied, and most of those of 40 are not.
# Arrow leaves some V2 pages uncompressed, where Snappy would not make them smaller.
@pytest.fixture(
    scope="module",
    params=["zstd 12 1.0", "zstd 12 2.0", "gzip 12 2.0", "snappy 12 2.0", "snappy 40 2.0"],
)
def compacted(request, desilt, tmp_path_factory):
    """Returns a compacted Delta table, its first inputs, and its rows."""
    codec, files, version = request.param.split()
    file_rows = ROWS // int(files)
    options = {"compression": codec, "data_page_version": version}
    columns = encoded_columns()
    table = pa.table({name: values for name, (values, _) in columns.items()})
    encodings = {
        f"{name}.list.element" if pa.types.is_list(values.type) else name: encoding
        for name, (values, encoding) in columns.items()
    }
    root = tmp_path_factory.mktemp("pages")
    for n in range(int(files)):
        part = table.slice(n * file_rows, file_rows)
        write_with_pyarrow(part, root / f"{n:02}.parquet", encodings, **options)
    convert_to_deltalake(root)
    inputs = live_files(root)

    desilt("compact", root)

    [output] = live_files(root)
    chunks = pq.read_metadata(output).row_group(0).to_dict()["columns"]
    written = {chunk["path_in_schema"]: chunk["encodings"] for chunk in chunks}
    for path, encoding in encodings.items():
        # The first two lose their dictionary, and Zstandard compresses the third as well in PLAIN.
        if path not in ("joined", "spliced") and (codec, path) != ("zstd", "split_long"):
            assert encoding.replace("DICT", "RLE_DICT") in written[path], path
    return root, inputs, table


def read_with_delta_rs(root, names):
    query = QueryBuilder().register("t", DeltaTable(root))
    return pa.table(query.execute(f"select {', '.join(names)} from t").read_all())


def read_with_pyarrow(root, names):
    return pq.read_table(live_files(root)[0], columns=names, page_checksum_verification=True)


def read_with_duckdb(root, names):
    return duckdb.read_parquet(str(live_files(root)[0])).select(*names).to_arrow_table()


def read_with_polars(root, names):
    return pl.read_parquet(live_files(root)[0], columns=names).to_arrow()


# Each reader has the columns whose encoding it takes from no writer.
READERS = {
    "pyarrow": (read_with_pyarrow, []),
    "duckdb": (read_with_duckdb, ["split_decimal"]),
    "polars": (read_with_polars, ["amount", "split_decimal"]),
    "delta-rs": (read_with_delta_rs, []),
}


@pytest.mark.parametrize("reader", READERS)
def test_other_readers_see_the_same_rows(compacted, reader):
    root, _, rows = compacted
    read, unreadable = READERS[reader]
    rows = rows.drop_columns(unreadable)

    assert read(root, rows.column_names).cast(rows.schema).sort_by("sequence").equals(rows)


@pytest.mark.parametrize("vectorized", [True, False])
def test_spark_sees_the_same_rows(compacted, spark, vectorized):
    root, inputs, rows = compacted
    session = spark.newSession()
    session.conf.set("spark.sql.parquet.enableVectorizedReader", vectorized)
    # The vectorized reader takes BYTE_STREAM_SPLIT from no writer.
    names = [name for name in rows.column_names if not (vectorized and name.startswith("split"))]

    def checksum(paths):
        frame = session.read.parquet(*map(str, paths))
        return frame.selectExpr("count(*)", f"bit_xor(xxhash64({', '.join(names)}))").first()

    assert checksum(live_files(root)) == checksum(inputs)


def test_a_widened_decimal_gets_no_encoding_that_readers_take_only_for_integers(desilt, tmp_path):
    rising = np.cumsum(np.random.default_rng(1).integers(1, 1000, 18_000))
    values = [Decimal(n) for n in rising.tolist()]
    table = pa.table({"x": pa.array(values, pa.decimal128(18, 0))})
    for n in range(2):
        part = table.slice(n * 9000, 9000)
        path = tmp_path / f"{n}.parquet"
        write_with_pyarrow(part, path, {"x": "BYTE_STREAM_SPLIT"}, store_decimal_as_integer=True)
    convert_to_deltalake(tmp_path)
    [commit] = (tmp_path / "_delta_log").glob("*.json")
    commit.write_text(commit.read_text().replace("decimal(18,0)", "decimal(24,0)"))

    desilt("compact", tmp_path)

    for read in (read_with_duckdb, read_with_polars):
        column = read(tmp_path, ["x"])["x"]
        assert column.type == pa.decimal128(24, 0)
        assert sorted(column.to_pylist()) == values


def write_tokens(folder, codec, encoding, version):
    """Returns the rows, and the last of their files."""
    table = pa.table({"x": distinct_values(np.random.default_rng(1), "noise", 80_000, 32)})
    folder.mkdir()
    for n in range(8):
        path = folder / f"{n}.parquet"
        part = table.slice(n * 10_000, 10_000)
        write_with_pyarrow(
            part, path, {"x": encoding}, compression=codec, data_page_version=version
        )
        os.utime(path, (n + 1, n + 1))
    return table, path


REUSED = [
    *((codec, "DICTIONARY", "1.0") for codec in ["snappy", "zstd", "gzip"]),
    *((codec, "PLAIN", "1.0") for codec in ["snappy", "gzip", "lz4", "brotli"]),
    *((codec, "DELTA_BYTE_ARRAY", "2.0") for codec in ["zstd", "gzip"]),
]


@pytest.mark.parametrize(("codec", "encoding", "version"), REUSED)
def test_well_compressed_values_are_not_compressed_again(
    desilt, tmp_path, codec, encoding, version
):
    rows, last = write_tokens(tmp_path / "in", codec, encoding, version)

    desilt("compact", tmp_path / "in", "--out", tmp_path / "out")

    [output] = (tmp_path / "out").glob("*.parquet")
    assert last.read_bytes()[1000:20_000] in output.read_bytes()
    assert pq.read_table(output, page_checksum_verification=True).equals(rows)
    assert pl.read_parquet(output).to_arrow().cast(rows.schema).equals(rows)


@pytest.mark.parametrize(("codec", "encoding", "version"), REUSED)
def test_a_corrupt_page_without_a_checksum_is_not_copied(
    desilt, tmp_path, codec, encoding, version
):
    _, last = write_tokens(tmp_path / "in", codec, encoding, version)
    data = bytearray(last.read_bytes())
    data[300:100_000] = bytes(100_000 - 300)
    last.write_bytes(data)

    done = desilt.run("compact", tmp_path / "in", "--out", tmp_path / "out", code=1)

    assert last.name in done.stderr
    assert not list((tmp_path / "out").glob("*.parquet"))


def test_other_engines_read_a_copied_frame_that_uses_its_initial_offsets(desilt, spark, tmp_path):
    root = tmp_path / "table"
    rows, _ = write_tokens(root, "zstd", "DELTA_BYTE_ARRAY", "2.0")
    convert_to_deltalake(root)

    desilt("compact", root)

    by_spark = spark.read.parquet(str(live_files(root)[0])).toArrow()
    for table in [by_spark, *(read(root, ["x"]) for read, _ in READERS.values())]:
        assert table.cast(rows.schema).sort_by("x").equals(rows.sort_by("x"))


# Zstandard frames of numbers often start with an inherited offset, and are then not joined.
@pytest.mark.parametrize(
    ("codec", "repeats", "kind"),
    [("snappy", 3, "number"), ("snappy", 0, "number"), ("snappy", 3, "text"), ("zstd", 0, "text")],
)
def test_a_dictionary_in_many_pages_is_not_compressed_again(desilt, tmp_path, codec, repeats, kind):
    r = np.random.default_rng(1)
    if kind == "number":
        values = pa.array(r.permutation(1 << 22)[:320_000])
    else:
        values = distinct_values(r, "noise", 320_000, 16)
    # The repeats come last in each file, so that the block's start stays as it is.
    index = np.arange(320_000).reshape(8, -1)
    index[:, len(index[0]) - 5 - repeats : -5] = index[:, :repeats]
    rows = pa.table({"x": values.take(index.ravel())})
    (tmp_path / "in").mkdir()
    for n in range(8):
        path = tmp_path / "in" / f"{n}.parquet"
        part = rows.slice(n * 40_000, 40_000)
        pq.write_table(part, path, compression=codec, max_rows_per_page=7000)
        os.utime(path, (n + 1, n + 1))

    desilt("compact", tmp_path / "in", "--out", tmp_path / "out")

    [output] = (tmp_path / "out").glob("*.parquet")
    assert path.read_bytes()[1000:20_000] in output.read_bytes()
    assert pq.read_table(output, page_checksum_verification=True).equals(rows)
    assert pl.read_parquet(output).to_arrow().cast(rows.schema).equals(rows)


@pytest.fixture(scope="module", params=["snappy", "zstd"])
def compressed_afresh(request, desilt, tmp_path_factory):
    """Returns a table whose random numbers and hashes took the codecs' short cuts, and its rows."""
    r = np.random.default_rng(1)
    count = 3 * ROWS
    rows = pa.table(
        {
            "sequence": np.arange(count),
            "number": with_nulls(r, pa.array(r.integers(1 << 22, size=count))),
            "counter": np.cumsum(r.integers(1, 3, count)).astype("int32"),
            "instant": np.cumsum(r.integers(1 << 23, size=count)),
            "short_runs": np.cumsum(r.random(count) < 0.8),
            "hash": [r.bytes(32).hex() for _ in range(count)],
            "short_hash": with_nulls(r, pa.array([r.bytes(16).hex() for _ in range(count)])),
        }
    )
    root = tmp_path_factory.mktemp("afresh")
    # Pages this small are not copied.
    for n in range(2):
        part = rows.slice(n * count // 2, count // 2)
        options = {"compression": request.param, "use_dictionary": False, "max_rows_per_page": 200}
        pq.write_table(part, root / f"{n}.parquet", **options)
    convert_to_deltalake(root)
    desilt("compact", root)
    return root, rows


def test_other_readers_see_the_same_rows_in_pages_compressed_afresh(compressed_afresh):
    root, rows = compressed_afresh

    for read, _ in READERS.values():
        assert read(root, rows.column_names).cast(rows.schema).sort_by("sequence").equals(rows)


def test_spark_sees_the_same_rows_in_pages_compressed_afresh(compressed_afresh, spark):
    root, rows = compressed_afresh

    read = spark.read.parquet(str(live_files(root)[0])).toArrow()

    assert read.cast(rows.schema).sort_by("sequence").equals(rows)


@pytest.mark.parametrize("codec", ["snappy", "zstd"])
@pytest.mark.parametrize("page_rows", [700, 20_000])
def test_dictionaries_of_nearly_distinct_values_become_plain_pages(
    desilt, tmp_path, codec, page_rows
):
    r = np.random.default_rng(page_rows)
    shapes = {"flat": lambda r, values: values, "nulls": with_nulls, "lists": as_lists}
    rows = pa.table(
        {"sequence": np.arange(ROWS)}
        | {
            f"{kind}_{shape}_{per_mille}": arrange(r, nearly_distinct(r, kind, per_mille / 1000))
            for kind in ["number", "prose", "key"]
            for shape, arrange in shapes.items()
            for per_mille in [0, 5, 40]
        }
    )
    for n in range(8):
        part = rows.slice(n * ROWS // 8, ROWS // 8)
        path = tmp_path / f"{n}.parquet"
        pq.write_table(part, path, compression=codec, max_rows_per_page=page_rows)
    convert_to_deltalake(tmp_path)
    before = sum(path.stat().st_size for path in live_files(tmp_path))

    desilt("compact", tmp_path)

    assert sum(path.stat().st_size for path in live_files(tmp_path)) < before
    for read, _ in READERS.values():
        assert read(tmp_path, rows.column_names).cast(rows.schema).sort_by("sequence").equals(rows)
