"""New files follow the table's properties for Parquet."""

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.encoded import distinct_values
from support.landing import IcebergLanding

ROWS = 40_000
PREFIX = "write.parquet."


def make_table(desilt, folder, properties, **write_options):
    r = np.random.default_rng(1)
    rows = pa.table(
        {
            "id": np.arange(ROWS),
            "text": distinct_values(r, "prose", ROWS, 100),
            "buyer": pa.StructArray.from_arrays([pa.array(np.arange(ROWS))], ["id"]),
        }
    )
    folder.mkdir(exist_ok=True)
    landing = IcebergLanding(desilt, folder)
    table = landing.create(rows.schema)
    paths = [str(folder / f"{n}.parquet") for n in range(4)]
    for n, path in enumerate(paths):
        pq.write_table(rows.slice(n * ROWS // 4, ROWS // 4), path, **write_options)
    table.add_files(paths)
    settings = {PREFIX + name: value for name, value in properties.items()}
    table.transaction().set_properties(settings).commit_transaction()
    return landing, rows


def compacted_file(desilt, folder, properties, **write_options):
    landing, rows = make_table(desilt, folder, properties, **write_options)
    desilt("compact", landing.table, env=landing.env)
    assert landing.arrow().cast(rows.schema).sort_by("id").equals(rows)
    [task] = landing.load().scan().plan_files()
    return task.file.file_path.removeprefix("file://")


def row_group_sizes(path):
    query = "select sum(total_compressed_size) from parquet_metadata(?) group by row_group_id"
    return [size for (size,) in duckdb.execute(query, [path]).fetchall()]


@pytest.mark.parametrize("codec", ["zstd", "gzip"])
def test_a_higher_compression_level_gives_a_smaller_file(desilt, tmp_path, codec):
    def size_at(level):
        properties = {"compression-codec": codec, "compression-level": level}
        return sum(row_group_sizes(compacted_file(desilt, tmp_path / level, properties)))

    assert size_at("9") < 0.99 * size_at("1")


def test_row_groups_have_the_size_that_the_table_sets(desilt, tmp_path):
    properties = {"compression-codec": "snappy", "row-group-size-bytes": str(512 << 10)}

    sizes = sorted(row_group_sizes(compacted_file(desilt, tmp_path, properties)))

    assert len(sizes) > 3
    assert 350 << 10 < sizes[1] <= sizes[-1] < 700 << 10


def bloom_filter_sizes(path):
    query = "select path_in_schema, bloom_filter_length from parquet_metadata(?)"
    return dict(duckdb.execute(query, [path]).fetchall())


def test_the_table_decides_which_columns_have_bloom_filters_and_how_large(desilt, tmp_path):
    properties = {
        "bloom-filter-enabled.column.id": "true",
        "bloom-filter-enabled.column.buyer.id": "true",
        "bloom-filter-fpp.column.buyer.id": "0.0000001",
        "bloom-filter-max-bytes": str(128 << 10),
        "bloom-filter-enabled.column.text": "false",
    }

    path = compacted_file(desilt, tmp_path, properties, bloom_filter_options={"text": {"ndv": 99}})

    sizes = bloom_filter_sizes(path)
    assert (sizes["id"] >> 10, sizes["buyer, id"] >> 10, sizes["text"]) == (64, 128, None)
    probe = "select bloom_filter_excludes from parquet_bloom_probe(?, 'id', ?)"
    excluded = [duckdb.execute(probe, [path, n]).fetchall()[0][0] for n in range(-50, 50)]
    assert sum(excluded[:50]) > 45
    assert not any(excluded[50:])


def test_a_value_that_makes_no_sense_is_refused(desilt, tmp_path):
    landing, _ = make_table(desilt, tmp_path, {"compression-level": "high"})

    done = desilt.run("compact", landing.table, env=landing.env, code=3)

    assert "write.parquet.compression-level" in done.stderr
