"""Seeded random schemas, rows and Parquet writer settings."""

import struct
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq

CODECS = ["none", "snappy", "gzip", "brotli", "lz4", "zstd"]
TEXT = ["", "a", "a\0b", "é", "日本語", "\U0010ffff" * 30, "x" * 63 + "é", "x" * 200, "\x7f" * 70]


def integer(bits, signed=True):
    least = -(1 << bits - 1) if signed else 0
    most = least + (1 << bits) - 1
    return lambda r: r.choice([least, most, 0, r.randint(least, most), r.randint(0, 99)])


def real(r):
    odd = [0.0, -0.0, float("inf"), float("-inf"), float("nan")]
    value = r.choice(odd) if r.random() < 0.02 else r.uniform(-1e6, 1e6)
    return struct.unpack("f", struct.pack("f", value))[0]


def decimal(precision, scale):
    most = 10**precision - 1
    return lambda r: Decimal(f"{r.choice([-most, most, r.randint(-most, most)])}e-{scale}")


def text(r):
    return r.choice(TEXT) + r.randbytes(r.choice([0, 2, 16])).hex()


DELTA_TYPES = {
    pa.bool_(): lambda r: r.random() < 0.3,
    **{kind: integer(kind.bit_width) for kind in [pa.int8(), pa.int16(), pa.int32(), pa.int64()]},
    pa.float32(): real,
    pa.float64(): real,
    pa.string(): text,
    pa.binary(): lambda r: r.randbytes(r.randrange(90)),
    pa.date32(): lambda r: r.randint(-700_000, 2_900_000),
    pa.timestamp("us", "UTC"): lambda r: r.randint(-(10**16), 10**17),
    **{pa.decimal128(p, s): decimal(p, s) for p, s in [(4, 1), (9, 9), (18, 2), (19, 0), (38, 10)]},
}
PARQUET_TYPES = DELTA_TYPES | {
    **{kind: integer(kind.bit_width, False) for kind in [pa.uint8(), pa.uint32(), pa.uint64()]},
    pa.binary(5): lambda r: r.randbytes(5),
    pa.float16(): lambda r: float(r.randint(-100, 100)),
    pa.time32("ms"): lambda r: r.randrange(86_400_000),
    pa.time64("us"): lambda r: r.randrange(86_400_000_000),
    pa.timestamp("ms"): lambda r: r.randint(-(10**12), 10**13),
    pa.timestamp("ns", "UTC"): lambda r: r.randint(-(10**18), 10**18),
    pa.decimal256(50, 5): decimal(50, 5),
    pa.null(): lambda r: None,
}


def random_field(r, name, primitives, depth=0):
    shape = r.choice(["primitive"] * 3 + ["struct", "list", "map"] * (depth < 3))
    if shape == "struct":
        count = r.randint(1, 3)
        kind = pa.struct(random_field(r, f"f{n}", primitives, depth + 1) for n in range(count))
    elif shape == "list":
        kind = pa.list_(random_field(r, "element", primitives, depth + 1))
    elif shape == "map":
        kind = pa.map_(pa.string(), random_field(r, "value", primitives, depth + 1))
    else:
        kind = r.choice(list(primitives))
    return pa.field(name, kind, nullable=kind == pa.null() or r.random() < 0.8)


def random_schema(r, primitives):
    columns = [random_field(r, f"c{n}", primitives) for n in range(r.randint(1, 6))]
    return pa.schema([pa.field("id", pa.int64()), *columns])


def older(r, fields):
    """Returns the fields as an earlier writer had them: reordered, and without some."""
    kept = [f for f in fields if f.name == "id" or not f.nullable or r.random() < 0.7]
    kept = kept or list(fields)[:1]
    return [f.with_type(older_type(r, f.type)) for f in r.sample(kept, len(kept))]


def older_type(r, kind):
    if pa.types.is_struct(kind):
        return pa.struct(older(r, kind))
    if pa.types.is_map(kind):
        return pa.map_(kind.key_type, kind.item_field.with_type(older_type(r, kind.item_type)))
    if pa.types.is_list(kind):
        return pa.list_(kind.value_field.with_type(older_type(r, kind.value_type)))
    return kind


def value_maker(r, field):
    kind = field.type
    nulls = r.choice([0, 0, 0.1, 0.5, 0.95, 1]) if field.nullable else 0
    if pa.types.is_struct(kind):
        parts = {f.name: value_maker(r, f) for f in kind}
        draw = lambda: {name: part() for name, part in parts.items()}  # noqa: E731
    elif pa.types.is_map(kind):
        part = value_maker(r, kind.item_field)
        draw = lambda: [(f"k{n}", part()) for n in range(r.randrange(3))]  # noqa: E731
    elif pa.types.is_list(kind):
        part = value_maker(r, kind.value_field)
        draw = lambda: [part() for _ in range(r.choice([0, 1, 2, 5]))]  # noqa: E731
    else:
        few = [PARQUET_TYPES[kind](r) for _ in range(r.choice([0, 0, 1, 3, 40]))]
        draw = lambda: r.choice(few) if few else PARQUET_TYPES[kind](r)  # noqa: E731
    return lambda: None if r.random() < nulls else draw()


def random_rows(r, schema, first, count):
    makers = {f.name: value_maker(r, f) for f in schema}
    rows = [{name: make() for name, make in makers.items()} for _ in range(count)]
    return [row | {"id": first + n} for n, row in enumerate(rows)]


ENCODINGS = {
    "BOOLEAN": ["PLAIN", "RLE"],
    "INT32": ["PLAIN", "DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT"],
    "INT64": ["PLAIN", "DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT"],
    "FLOAT": ["PLAIN", "BYTE_STREAM_SPLIT"],
    "DOUBLE": ["PLAIN", "BYTE_STREAM_SPLIT"],
    "BYTE_ARRAY": ["PLAIN", "DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"],
    "FIXED_LEN_BYTE_ARRAY": ["PLAIN", "DELTA_BYTE_ARRAY", "BYTE_STREAM_SPLIT"],
}


def write_randomly(r, table, path):
    options = {
        "compression": r.choice(CODECS + ["snappy"] * 3),
        "data_page_version": r.choice(["1.0", "2.0"]),
        "data_page_size": r.choice([1, 200, 1 << 20]),
        "write_batch_size": r.choice([1, 7, 1024]),
        "dictionary_pagesize_limit": r.choice([100, 1 << 20]),
        "row_group_size": r.choice([13, 100, 1 << 20]),
        "store_decimal_as_integer": r.random() < 0.5,
        "write_page_checksum": r.random() < 0.5,
        "write_statistics": r.random() < 0.8,
        "store_schema": False,
    }
    pq.write_table(table, path, **options)
    if r.random() < 0.5:
        columns = pq.ParquetFile(path).schema
        encodings = {c.path: r.choice(ENCODINGS[c.physical_type]) for c in columns}
        pq.write_table(table, path, use_dictionary=False, column_encoding=encodings, **options)
