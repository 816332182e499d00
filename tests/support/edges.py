"""A column for each edge of each type, and filters that statistics must not defeat.

The table has three rows: every column's low value, every column's high value, and nulls. A filter
joins one comparison for each column, so a single wrong bound hides the row that it must find.
"""

import operator
import uuid
from dataclasses import dataclass

import pyarrow as pa

LOW, HIGH, NULL = range(3)
UTC = pa.timestamp("us", "UTC")
LAST_LETTER = "\U0010ffff"


@dataclass
class Edge:
    name: str
    kind: pa.DataType
    low: str
    high: str
    formats: tuple = ("delta", "iceberg", "folder")

    @property
    def is_bytes(self):
        return pa.types.is_binary(self.kind) or pa.types.is_fixed_size_binary(self.kind)

    def text(self, row):
        return (self.low, self.high)[row]

    def array(self):
        if self.kind == pa.uuid():
            return pa.array(
                [uuid.UUID(self.low).bytes, uuid.UUID(self.high).bytes, None], self.kind
            )
        if self.is_bytes:
            return pa.array([bytes.fromhex(self.low), bytes.fromhex(self.high), None], self.kind)
        return pa.array([self.low, self.high, None]).cast(self.kind)


def uuids(name, *halves):
    """Two UUIDs, each given by the first bytes of its two halves."""
    low, high = (str(uuid.UUID(f"{a:0<16}{b:0<16}")) for a, b in halves)
    return Edge(name, pa.uuid(), low, high, ("iceberg", "folder"))


EDGES = [
    Edge("flag", pa.bool_(), "false", "true"),
    Edge("int8s", pa.int8(), "-128", "127", ("delta", "folder")),
    Edge("int16s", pa.int16(), "-32768", "32767", ("delta", "folder")),
    Edge("int32s", pa.int32(), str(-(2**31)), str(2**31 - 1)),
    Edge("int64s", pa.int64(), str(-(2**63)), str(2**63 - 1)),
    Edge("uint32s", pa.uint32(), "1", str(2**32 - 1), ("folder",)),
    Edge("uint64s", pa.uint64(), "1", str(2**64 - 1), ("folder",)),
    Edge("floats", pa.float32(), "0.1", "0.7"),
    Edge("float_limits", pa.float32(), "1e-45", "3.4028234e38"),
    Edge("float_zero", pa.float32(), "0.0", "1"),
    Edge("double_limits", pa.float64(), "-1.7976931348623157e308", "5e-324"),
    Edge("from_zero", pa.float64(), "0.0", "3"),
    Edge("to_zero", pa.float64(), "-3", "0.0"),
    Edge("from_minus_zero", pa.float64(), "-0.0", "3"),
    Edge("to_minus_zero", pa.float64(), "-3", "-0.0"),
    Edge("infinite", pa.float64(), "-Infinity", "Infinity"),
    Edge("to_nan", pa.float64(), "1", "NaN"),
    Edge("decimal9", pa.decimal128(9, 2), "-9999999.99", "1.28"),
    Edge("decimal18", pa.decimal128(18), "-129", "123456789012345679"),
    Edge("decimal19", pa.decimal128(19, 19), "-0." + "0" * 18 + "1", "0." + "9" * 19),
    Edge("decimal38", pa.decimal128(38), "-" + "9" * 38, "9" * 38),
    Edge("dates", pa.date32(), "1969-12-31", "9999-12-31"),
    Edge("ancient_date", pa.date32(), "0001-01-01", "1582-10-20"),
    Edge("instants", UTC, "1969-12-31 23:59:59.999300Z", "2024-01-31 12:00:00.000700Z"),
    Edge("instant_limits", UTC, "0001-01-02 00:00:00Z", "9999-12-31 23:59:59.999999Z"),
    Edge("clock", pa.timestamp("us"), "1900-01-01 00:00:00.000001", "2024-01-31 12:00:00.000700"),
    Edge("from_empty", pa.string(), "", 'é"'),
    Edge("planes", pa.string(), "\uffff", "\U00010000"),
    Edge("long_text", pa.string(), "é" * 70 + "a", "é" * 70 + "z"),
    Edge("before_surrogates", pa.string(), "a" * 70, "\ud7ff" * 70),
    Edge("last_letters", pa.string(), LAST_LETTER * 69, LAST_LETTER * 70),
    Edge("bytes", pa.binary(), "", "ff" * 70),
    Edge("long_bytes", pa.binary(), "7f" * 70, "80" + "ff" * 70),
    Edge("fixed", pa.binary(2), "7f00", "8000", ("iceberg", "folder")),
    uuids("uuid_positive", ("10", "80"), ("70", "80")),
    uuids("uuid_negative", ("80", "80"), ("f0", "10")),
    uuids("uuid_mixed", ("10", "80"), ("f0", "80")),
    uuids("uuid_mixed_tail", ("10", "10"), ("10", "f0")),
]

OPERATORS = {
    "=": operator.eq,
    "<": operator.lt,
    ">": operator.gt,
}

# The operator, the row whose values it compares with, and the one row that passes.
FILTERS = [
    ("=", LOW, LOW),
    ("=", HIGH, HIGH),
    ("<", HIGH, LOW),
    (">", LOW, HIGH),
]


def edges_of(table_format):
    return [edge for edge in EDGES if table_format in edge.formats]


def rows_of(edges):
    return pa.table({"id": [LOW, HIGH, NULL]} | {edge.name: edge.array() for edge in edges})


def check_filters(edges, literal, matching):
    """`literal` spells an edge's value as SQL, and `matching` returns a condition's ids."""
    for sign, operand, row in FILTERS:
        parts = [f"{edge.name} {sign} {literal(edge, operand)}" for edge in edges]
        if matching(" and ".join(parts)) != [row]:
            raise AssertionError([part for part in parts if matching(part) != [row]])
    assert matching(" and ".join(f"{edge.name} is null" for edge in edges)) == [NULL]
    assert matching(" and ".join(f"{edge.name} is not null" for edge in edges)) == [LOW, HIGH]
