"""Columns and footers of the rarer kinds merge in a folder, and read as they did."""

from collections import Counter

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.folders import data_files, folder_rows
from support.rows import bag
from support.shapes import has_byte_bounds, shape_type, write_points

ORDERS = pytest.mark.parametrize("order", [[], ["--sort", "id"]], ids=["plain", "sorted"])


def edit_footer(path, replacements):
    data = path.read_bytes()
    start = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
    footer = data[start:-8]
    for old, new in replacements.items():
        assert old in footer
        footer = footer.replace(old, new)
    path.write_bytes(data[:start] + footer + len(footer).to_bytes(4, "little") + b"PAR1")


def arrow_rows(root):
    return bag(row for path in data_files(root) for row in pq.ParquetFile(path).read().to_pylist())


def write_with_total(root, total):
    """Writes files of two rows, whose footers count `total`."""
    for n in range(2):
        path = root / f"{n}.parquet"
        pq.write_table(pa.table({"id": [n, 5]}), path, store_schema=False)
        # The total is the field before the list of row groups, as a zigzag number.
        edit_footer(path, {b"\x16\x04\x19\x1c": b"\x16" + bytes([2 * total]) + b"\x19\x1c"})
        assert pq.read_metadata(path).num_rows == total


def test_a_row_total_of_zero_is_taken_from_the_row_groups(desilt, tmp_path):
    write_with_total(tmp_path, 0)
    before = arrow_rows(tmp_path)

    assert desilt("compact", tmp_path, "--in-place")["rows"] == before.total() == 4

    assert arrow_rows(tmp_path) == before and len(data_files(tmp_path)) == 1


def test_any_other_wrong_row_total_is_still_corruption(desilt, tmp_path):
    write_with_total(tmp_path, 1)

    assert "counts 1 rows" in desilt.run("compact", tmp_path, "--in-place", code=1).stderr


@ORDERS
def test_maps_without_values_stay_maps_and_apart_from_lists(desilt, tmp_path, order):
    keys = pa.list_(pa.field("element", pa.int32(), nullable=False))
    as_map = {
        b"\x15\x06\x4c\x3c": b"\x15\x02\x4c\x2c",  # both annotations, from LIST to MAP
        b"\x04list": b"\x09key_value",
        b"\x07element": b"\x03key",
    }
    for n in range(4):
        rows = pa.table({"id": [n, 8, 9], "tags": pa.array([[n, 7], [], None], keys)})
        pq.write_table(rows, tmp_path / f"{n}.parquet", store_schema=False)
        if n < 2:
            edit_footer(tmp_path / f"{n}.parquet", as_map)

    def schemas():
        described = (str(pq.ParquetFile(path).schema) for path in data_files(tmp_path))
        return {text.split("\n", 2)[2] for text in described}

    before = arrow_rows(tmp_path), schemas()
    assert any("(Map)" in text for text in before[1])

    assert desilt("compact", tmp_path, "--in-place", *order)["files_added"] == 2

    assert (arrow_rows(tmp_path), schemas()) == before


@ORDERS
def test_shapes_merge_only_with_their_own_type_and_crs(desilt, tmp_path, order):
    kinds = [
        {"crs": "OGC:CRS84"},
        {"crs": "EPSG:3857"},
        {"crs": "OGC:CRS84", "edges": "spherical"},
        {"crs": "EPSG:4269", "edges": "spherical"},
    ]
    for n, kind in enumerate(kinds * 2):
        write_points(tmp_path / f"{n}.parquet", 10 * n, **kind)

    def read():
        query = "select id, typeof(shape), shape::varchar from read_parquet(?)"
        return Counter(
            (shape_type(path), *row)
            for path in data_files(tmp_path)
            for row in duckdb.execute(query, [str(path)]).fetchall()
        )

    before = read()
    assert len({row[0] for row in before}) == 4 and "POINT (11 -1)" in str(before)

    assert desilt("compact", tmp_path, "--in-place", *order)["files_added"] == 4

    assert read() == before
    assert not any(map(has_byte_bounds, data_files(tmp_path)))


@ORDERS
def test_variants_merge_with_those_shredded_alike(desilt, tmp_path, order):
    values = ["{'n': range, 'tags': [range, null]}", "{'n': 'text ' || range}", "range * 1.5"]
    for n, value in enumerate(values * 2):
        odd = "when range % 7 = 0 then null when range % 7 = 1 then true::variant"
        query = f"select range + {100 * n} as id, case {odd} else ({value})::variant end as v"
        duckdb.execute(f"copy ({query} from range(50)) to '{tmp_path}/{n}.parquet'")
    assert all("typed_value" in str(pq.read_schema(path)) for path in data_files(tmp_path))
    before = folder_rows(tmp_path)

    result = desilt("compact", tmp_path, "--in-place", *order)

    assert (result["files_removed"], result["files_added"]) == (6, 3)
    assert folder_rows(tmp_path) == before


def test_a_struct_with_two_fields_of_one_name_is_left_alone(desilt, tmp_path):
    twins = pa.StructArray.from_arrays([pa.array([1]), pa.array([2])], names=["x", "x"])
    for n in range(2):
        pq.write_table(pa.table({"id": [n], "s": twins}), tmp_path / f"twins-{n}.parquet")
        pq.write_table(pa.table({"id": [n]}), tmp_path / f"plain-{n}.parquet")

    result = desilt("compact", tmp_path, "--in-place")

    assert result["files_removed"] == 2 and len(list(tmp_path.glob("twins-*"))) == 2
    assert "twins-0.parquet" in " ".join(result["notes"])
