"""Folders whose files differ in ways that Parquet's own schema does not show."""

import itertools

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.folders import data_files

SECONDS = pa.duration("s")
MILLIS = pa.duration("ms")


def part(wait, **others):
    """Returns a row whose `wait` has the given type or field, and is stored as the number 5."""
    field = wait if isinstance(wait, pa.Field) else pa.field("wait", wait)
    value = {child.name: 5 for child in field.type} if pa.types.is_struct(field.type) else 5
    schema = pa.schema([field, *((name, pa.int64()) for name in others)])
    return pa.Table.from_pylist([{"wait": value, **others}], schema)


def period(frequency):
    marks = {"ARROW:extension:name": "example.period", "ARROW:extension:metadata": frequency}
    return pa.field("wait", pa.int64(), metadata=marks)


def waits(root):
    """Returns each row's `wait` as Arrow reads it from its own file."""
    found = []
    for table in map(pq.read_table, data_files(root)):
        if "wait" in table.column_names:
            marks = table.schema.field("wait").metadata or {}
            frequency = marks.get(b"ARROW:extension:metadata")
            values = [value for value in table["wait"].to_pylist() if value is not None]
            named = [sorted(v.items()) if isinstance(v, dict) else v for v in values]
            found += [repr((value, frequency)) for value in named]
    return sorted(found)


CASES = {
    "no unit, then two": ([part(pa.int64()), part(SECONDS), part(MILLIS)], 3),
    "schemas that each add a column": ([part(SECONDS, a=1), part(SECONDS, b=1)], 1),
    "a schema that grows": ([part(SECONDS), part(SECONDS, a=1), part(SECONDS, a=2)], 1),
    "a column that comes later": ([pa.table({"a": [1]}), part(SECONDS, a=1), part(MILLIS, a=1)], 2),
    "units swapped within a struct": (
        [
            part(pa.struct([("a", SECONDS), ("b", MILLIS)])),
            part(pa.struct([("b", SECONDS), ("a", MILLIS)])),
        ],
        2,
    ),
    "extension types": ([part(period("D")), part(period("M")), part(period("D"))], 2),
}


@pytest.mark.parametrize("case", CASES)
def test_values_that_only_arrow_explains_keep_their_meaning(desilt, tmp_path, case):
    parts, files = CASES[case]
    for n, arrival in enumerate(itertools.permutations(parts)):
        (root := tmp_path / f"t{n}").mkdir()
        for k, table in enumerate(arrival):
            has_hint = table.schema != pa.schema([("wait", pa.int64())]) or table.field(0).metadata
            pq.write_table(table, root / f"{k}.parquet", store_schema=bool(has_hint))
        before = waits(root)

        desilt("compact", root, "--in-place")

        assert waits(root) == before
        assert len(data_files(root)) == files


@pytest.mark.parametrize("order", [["--sort", "id"], ["--zorder", "id, x"]])
def test_a_file_that_is_left_alone_does_not_unsettle_the_ordered_ones(desilt, tmp_path, order):
    def write(name, rows):
        query = f"select range as id, hash(range) as x from range({rows})"
        duckdb.execute(f"copy ({query}) to '{root}/{name}.parquet'")

    (root := tmp_path / "t").mkdir()
    write("a", 2000)
    write("b", 2000)
    numbered = pd.DataFrame({"id": range(9000), "x": range(9000)}).rename_axis("line")
    numbered.to_parquet(root / "numbered.parquet")
    first = desilt("compact", root, "--in-place", *order)
    assert first["rows"] == 4000 and "numbered.parquet is left" in " ".join(first["notes"])

    assert desilt("compact", root, "--in-place", *order)["files_removed"] == 0
    write("crumb", 10)
    assert desilt("compact", root, "--in-place", *order)["rows"] == 10
    assert desilt("compact", root, "--in-place", "--full", *order)["rows"] == 4010
