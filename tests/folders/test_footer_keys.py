"""What happens to each kind of footer key, and to the physical forms that some readers need."""

import json
import struct
from decimal import Decimal

import duckdb
import fastparquet
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.frames import SORTED, read_with_both_engines


def write_with_keys(path, table, keys, **options):
    with pq.ParquetWriter(path, table.schema, store_schema=False, **options) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata(keys)


def keys_of(path):
    return {
        key.decode(): value.decode()
        for key, value in (pq.read_metadata(path).metadata or {}).items()
    }


def test_an_unknown_key_must_be_equal_and_is_kept(root, compact):
    for n, keys in enumerate([{"unit": "EUR"}, {"unit": "USD"}, {}] * 2):
        write_with_keys(root / f"{n}.parquet", pa.table({"id": [n]}), keys)

    found = {keys_of(path).get("unit"): pq.read_table(path)["id"].to_pylist() for path in compact()}

    assert found == {"EUR": [0, 3], "USD": [1, 4], None: [2, 5]}
    assert 'the key "unit"' in compact.notes


def test_keys_about_one_write_keep_no_files_apart(root, compact):
    for n in range(3):
        keys = {"writer.model.name": f"3.1.{n}", "com.databricks.spark.jobGroupId": str(n)}
        write_with_keys(root / f"{n}.parquet", pa.table({"id": [n]}), keys)

    [output] = compact()

    assert keys_of(output) == {}


def test_files_of_different_writers_merge_where_no_hint_matters(root, compact):
    duckdb.execute(
        f"copy (select 0::bigint id, 'a' as name, [1.5::double] l) to '{root}/0.parquet'"
    )
    pd.DataFrame({"id": [1], "name": ["b"], "l": [[2.5]]}).to_parquet(root / "1.parquet")
    zoned = pl.Series([0], dtype=pl.Datetime("us", "Asia/Tokyo"))
    pl.DataFrame({"id": [2], "name": ["c"], "at": zoned}).write_parquet(root / "2.parquet")

    [output] = compact()

    assert pl.read_parquet(output)["name", "l"].rows() == [("a", [1.5]), ("b", [2.5]), ("c", None)]
    assert pl.read_parquet(output)["at"].dtype == zoned.dtype
    assert pq.read_schema(output).field("at").type == pa.timestamp("us", "Asia/Tokyo")


def test_signed_and_unsigned_128_bit_integers_stay_apart(root, compact):
    for n, kind in enumerate([pl.Int128, pl.UInt128] * 2):
        pl.DataFrame({"id": pl.Series([n], dtype=kind)}).write_parquet(root / f"{n}.parquet")

    columns = [pl.read_parquet(path)["id"] for path in compact()]

    assert {c.dtype: c.to_list() for c in columns} == {pl.Int128: [0, 2], pl.UInt128: [1, 3]}


def test_files_with_no_column_in_common_stay_apart(root, compact):
    for n, name in enumerate("abab"):
        pq.write_table(pa.table({name: [n]}), root / f"{n}.parquet")

    assert sorted(pq.read_schema(path).names for path in compact()) == [["a"], ["b"]]


@pytest.mark.parametrize("order", [["--sort", "n"], ["--zorder", "n, id"]], ids=["sort", "zorder"])
def test_an_order_may_name_a_column_that_older_files_lack(root, compact, order):
    for n in range(2):
        pq.write_table(pa.table({"id": [n]}, metadata={"era": "old"}), root / f"a{n}.parquet")
    for n, columns in enumerate([{"id": [2]}, {"id": [3, 4], "n": [9, 8]}]):
        pq.write_table(pa.table(columns), root / f"b{n}.parquet")

    found = sorted(pq.read_table(path)["id"].to_pylist() for path in compact(*order))

    assert list(map(sorted, found)) == [[0, 1], [2, 3, 4]]
    assert order[0] != "--sort" or found[1] == [2, 4, 3]


def test_files_without_rows_leave_their_schema(root, compact):
    empty = pa.table({"id": pa.array([], pa.duration("s"))})
    for n in range(3):
        pq.write_table(empty, root / f"{n}.parquet")

    [output] = compact()

    assert pq.read_table(output).equals(empty)
    assert duckdb.sql(f"from '{output}'").columns == ["id"]


def numbered(first):
    index = pd.RangeIndex(first, first + 3, name="order_id")
    return pd.DataFrame({"id": range(first, first + 3)}, index)


@SORTED
def test_a_named_range_index_stays_with_its_rows(root, compact, order):
    for n, first in enumerate([100, 103, 106, 500, 500]):
        numbered(first).to_parquet(root / f"{n}.parquet")

    frames = [pd.read_parquet(path) for path in compact(*order)]

    assert sorted(map(len, frames)) == ([3] * 5 if order else [3, 3, 9])
    for frame in frames:
        assert frame.index.name == "order_id" and list(frame.index) == list(frame["id"])


def test_unnamed_range_indexes_merge(root, compact):
    for n, rows in enumerate([range(3), range(5), range(40, 42)]):
        pd.DataFrame({"id": rows}, pd.RangeIndex(rows)).to_parquet(root / f"{n}.parquet")

    [output] = compact()

    pd.testing.assert_frame_equal(pd.read_parquet(output), pd.read_parquet(root))


def test_pandas_columns_that_gain_nulls_stay_readable(root, compact):
    pd.DataFrame({"id": [0], "count": [7], "ok": [True], "late": [None]}).to_parquet(
        root / "0.parquet"
    )
    pd.DataFrame({"id": [1], "late": pd.array([2**60 + 1], "Int64")}).to_parquet(root / "1.parquet")

    [output] = compact()

    for frame in read_with_both_engines(output):
        assert [frame[name].dropna().tolist() for name in ["count", "ok", "late"]] == [
            [7],
            [True],
            [2**60 + 1],
        ]


def test_geoparquet_boxes_and_types_are_united(root, compact):
    files = [(0, "Point", None), (10, "Point Z", None), (20, "Point", {"id": "other"})]
    for n, kind, crs in files:
        column = {"encoding": "WKB", "geometry_types": [kind], "bbox": [n, -n, n, -n], "crs": crs}
        geo = {"version": "1.1.0", "primary_column": "g", "columns": {"g": column}}
        table = pa.table(
            {"g": [struct.pack("<BIdd", 1, 1, n, -n)]}, metadata={"geo": json.dumps(geo)}
        )
        pq.write_table(table, root / f"{n:02}.parquet")

    apart, merged = sorted(compact(), key=lambda path: pq.read_metadata(path).num_rows)

    for text in [keys_of(merged)["geo"], pq.read_schema(merged).metadata[b"geo"]]:
        column = json.loads(text)["columns"]["g"]
        assert (column["bbox"], column["geometry_types"]) == ([0, -10, 10, 0], ["Point", "Point Z"])
    assert "other" in keys_of(apart)["geo"]


def test_int96_of_each_hive_zone_stays_in_that_zone(root, compact):
    zones = ["America/Los_Angeles", "UTC"]
    for n, zone in enumerate(zones * 2):
        table = pa.table({"id": [n], "at": pa.array([10**18], pa.timestamp("ns"))})
        keys = {"writer.time.zone": zone}
        write_with_keys(root / f"{n}.parquet", table, keys, use_deprecated_int96_timestamps=True)

    outputs = compact()

    found = {keys_of(p)["writer.time.zone"]: pq.read_table(p)["id"].to_pylist() for p in outputs}
    assert found == {zones[0]: [0, 2], zones[1]: [1, 3]}
    assert all(pq.read_metadata(path).created_by.startswith("desilt ") for path in outputs)


def test_times_with_only_the_older_annotation_gain_no_zone(root, compact):
    for n in range(4):
        wait = pd.to_timedelta([n], "s").as_unit("us")
        if n % 2:
            fastparquet.write(str(root / f"{n}.parquet"), pd.DataFrame({"wait": wait}))
            fastparquet.update_file_custom_metadata(str(root / f"{n}.parquet"), {"pandas": None})
        else:
            duckdb.execute(f"copy (select timetz '00:00:0{n}+00' wait) to '{root}/{n}.parquet'")

    types = [str(duckdb.sql(f"from '{path}'").types[0]) for path in compact()]

    assert sorted(types) == ["TIME", "TIME WITH TIME ZONE"]


def test_a_column_with_a_spark_default_is_not_filled_with_null(root, compact):
    def field(name, kind, **metadata):
        return {"name": name, "type": kind, "nullable": True, "metadata": metadata}

    for n in range(4):
        columns = {"id": [n]}
        fields = [field("id", "long")]
        if n >= 2:
            columns["country"] = ["DE"]
            fields.append(field("country", "string", EXISTS_DEFAULT="'US'"))
        hint = json.dumps({"type": "struct", "fields": fields})
        keys = {"org.apache.spark.sql.parquet.row.metadata": hint}
        write_with_keys(root / f"{n}.parquet", pa.table(columns), keys)

    assert sorted(pq.read_schema(path).names for path in compact()) == [["id"], ["id", "country"]]


@SORTED
@pytest.mark.parametrize("precision", [2, 3, 9, 10, 18])
def test_decimals_stored_as_bytes_stay_bytes(root, compact, order, precision):
    most = 10**precision - 1
    unique = [Decimal(n * (most // 99)).scaleb(-1) for n in range(-99, 99)]
    repeated = [Decimal(most).scaleb(-1), None, Decimal(-most).scaleb(-1)] * 66
    kind = pa.decimal128(precision, 1)
    for n, as_integer in enumerate([True, False]):
        part = slice(99 * n, 99 * n + 99)
        table = pa.table({"id": pa.array(unique[part], kind), "r": pa.array(repeated[part], kind)})
        filters = {"id": {"ndv": 100}}
        options = {"store_decimal_as_integer": as_integer, "bloom_filter_options": filters}
        pq.write_table(table, root / f"{n}.parquet", **options)

    [output] = compact(*order)

    assert pq.read_table(output).sort_by("id").to_pydict() == {"id": unique, "r": repeated}
    chunk = pq.read_metadata(output).row_group(0).column(0)
    assert chunk.physical_type == "FIXED_LEN_BYTE_ARRAY"
    assert pq.ParquetFile(output).schema.column(0).length == (
        pq.ParquetFile(root / "1.parquet").schema.column(0).length
    )
    assert (chunk.statistics.min, chunk.statistics.max) == (unique[0], unique[-1])
