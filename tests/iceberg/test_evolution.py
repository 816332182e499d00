"""Evolved schemas and specs, every type, hidden partitioning, orders and statistics."""

import json
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
from support.iceberg import local, with_ids

TYPES = {
    "b": ("boolean", "id % 2 = 0"),
    "f": ("float", "array(float('nan'), -0.0, 1.5, null)[id % 4]"),
    "d": ("double", "id / 3"),
    "small": ("decimal(5, 2)", "-id / 4"),
    "big": ("decimal(38, 1)", "id * 12345678901234567890123.4 - 128"),
    "day": ("date", "date'1969-12-30' + int(id)"),
    "ts": ("timestamp", "timestamp'1969-12-31 22:30:00.000007' + make_dt_interval(0, id)"),
    "ntz": ("timestamp_ntz", "timestamp_ntz'2024-01-31 12:00:00' + make_dt_interval(id)"),
    "s": ("string", "array('a b', 'a+b/ü%', '', null, 'null', repeat('\U0010ffff', 17))[id % 6]"),
    "bin": ("binary", "unhex(repeat('ff', id * 5))"),
}
COLUMNS = ", ".join(f"{name} {kind}" for name, (kind, _) in TYPES.items())
VALUES = ", ".join(f"cast({value} as {kind})" for kind, value in TYPES.values())


def test_evolved_schemas_keep_values_in_their_columns(run, lake):
    table = lake.create(
        "id int, a string, b string, f float, m decimal(5, 2), s struct<x: int, y: string>,"
        " l array<struct<p: int>>, kv map<string, int>"
    )
    table.sql(
        "insert into $t values (1, 'a', 'b', 1.5, 1.25, (1, 'y'), array(struct(1)), map('k', 1))",
        "alter table $t rename column a to swap",
        "alter table $t rename column b to a",
        "alter table $t drop column s.y",
        "alter table $t add columns (b string first, s.y int, l.element.q string)",
        "alter table $t alter column id type bigint",
        "alter table $t alter column f type double",
        "alter table $t alter column m type decimal(25, 2)",
        "insert into $t values"
        " ('new', 5000000000, 's', 'a', 0.1, 1e20, (2, 3), array((2, 'q')), null)",
    )
    before = table.rows()
    python_before = table.pyiceberg_rows()

    assert run("compact", table.name)["files_added"] == 1

    assert table.rows() == before and table.pyiceberg_rows() == python_before


def test_statistics_equal_those_that_spark_computes(run, lake):
    settings = {"write.metadata.metrics.column.d": "counts"}
    table = lake.create(f"id bigint, {COLUMNS}, st struct<x: int>", **settings)
    rows = f"insert into $t select id, {VALUES}, if(id = 3, null, struct(int(id))) from range"
    table.sql(rows + "(0, 4, 1, 1)", rows + "(4, 8, 1, 1)")
    before = table.rows()

    run("compact", table.name)

    (ours,) = table.files()
    assert table.rows() == before
    assert table.rows("select id from $t where isnan(f) or s > 'z' or big < 0").total() == 3
    table.sql("insert overwrite $t select * from $t")
    (theirs,) = table.files()
    for metric in ("value_counts", "null_value_counts", "nan_value_counts"):
        assert dict(getattr(ours, metric)) == dict(getattr(theirs, metric))
    # Spark gives up the bounds of a column with a NaN.
    for metric in ("lower_bounds", "upper_bounds"):
        ours_but_f, theirs_but_f = ({**getattr(file, metric), 3: None} for file in (ours, theirs))
        assert ours_but_f == theirs_but_f


def test_sparks_vectorized_reader_takes_our_encodings(run, lake):
    table = lake.create(f"id bigint, {COLUMNS}")
    source = "select id as serial, id % 9 as id from range(0, 5000, 1, 2)"
    table.sql(f"insert into $t select serial, {VALUES} from ({source})")
    before = table.rows()

    assert run("compact", table.name)["files_added"] == 1

    assert table.rows() == before


def test_partition_values_of_every_type_and_transform_survive(run, lake):
    spec = "b, f, small, big, day, ntz, s, bin, hours(ts), bucket(3, s), truncate(2, id)"
    table = lake.create(f"id bigint, {COLUMNS}", spec)
    insert = f"insert into $t select id, {VALUES} from range(0, 6, 1, 1)"
    table.sql(insert, insert)
    partitions = "select partition, record_count from $t.partitions"
    before = table.rows()
    partitions_before = table.rows(partitions)

    assert run("compact", table.name)["files_added"] == 6

    assert table.rows() == before and table.rows(partitions) == partitions_before
    for condition in ("s = ''", "s is null", "small = -0.25", "ts < '1969-12-31 23:00:00'"):
        assert table.rows(f"select id from $t where {condition}").total() == 2


def test_two_specs_that_share_a_folder_stay_apart(run, lake, interrupted):
    table = lake.create("id bigint, a int, b int")
    insert = "insert into $t select id, id % 2, 1 - id % 2 from range(0, 4, 1, 1)"
    table.sql(insert, insert, "alter table $t add partition field truncate(1, a) as p")
    table.sql(insert, insert, "alter table $t drop partition field p")
    table.sql("alter table $t add partition field truncate(1, b) as p", insert, insert)
    before = table.rows()
    assert len({local(file.file_path).parent for file in table.files()}) == 3

    # A plan merges files within their own spec.
    interrupted(table)()

    assert len(table.files()) == 5
    assert table.rows() == before
    for file in table.files():
        source = {1: "a", 2: "b"}.get(file.spec_id)
        stored = pq.ParquetFile(local(file.file_path)).read()
        assert source is None or set(stored[source].to_pylist()) == {file.partition[0]}
    assert {file.spec_id for file in table.files()} == {0, 1, 2}

    run("compact", table.name)
    assert table.rows() == before
    assert {file.spec_id for file in table.files()} == {2}


def test_where_works_through_hidden_partitioning(run, lake):
    table = lake.create("id bigint, ts timestamp", "months(ts), bucket(4, id)")
    insert = "insert into $t select id % 8, add_months(date'2024-01-15', id div 8) from range(24)"
    table.sql(insert, insert)

    where = "ts >= '2024-02-01' and ts < '2024-03-01' and id = 3"
    assert run("compact", table.name, "--where", where)["files_added"] == 1

    (ours,) = {file.file_path for file in table.files() if "part-" in file.file_path}
    assert [row[0] for row in table.sql(f"select distinct _file from $t where {where}")] == [ours]


def test_the_tables_order_codec_and_size_are_the_defaults(run, lake):
    settings = {"write.parquet.compression-codec": "gzip", "write.target-file-size-bytes": 7 << 20}
    table = lake.create("id bigint, n int", **settings)
    insert = "insert into $t select id, nullif(id % 7, 0) from range(0, 50, 1, 1)"
    table.sql(insert, insert, "alter table $t write ordered by n desc nulls first, id")

    assert run("compact", table.name)["target"]["size"] == 7 << 20

    (file,) = table.files()
    stored = pq.ParquetFile(local(file.file_path))
    expected = table.sql("select * from $t order by n desc nulls first, id")
    assert stored.read().to_pylist() == [row.asDict() for row in expected]
    assert file.sort_order_id == 1 and stored.metadata.row_group(0).column(0).compression == "GZIP"
    assert run("compact", table.name)["commits"] == 0
    before = table.rows()
    call = "call lake.system.rewrite_data_files(table => '{}', strategy => 'sort',"
    call += " sort_order => 'zorder(id, n)', options => map('rewrite-all', 'true'))"
    assert run("sql", call.format(table.identifier))["files_added"] == 1
    assert table.rows() == before and not table.files()[0].sort_order_id


def test_imported_files_take_partition_values_and_mapped_names(run, lake, tmp_path):
    for n in range(2):
        (tmp_path / "part=a").mkdir(exist_ok=True)
        rows = pa.table({"old": [f"v{n}", "w"], "id": [n, n + 10]})
        pq.write_table(rows, tmp_path / "part=a" / f"{n}.parquet")
    table = lake.create("id bigint, old string, part string", "part")
    table.sql(
        f"call lake.system.add_files('{table.identifier}', '`parquet`.`{tmp_path}`')",
        "alter table $t rename column old to new",
    )
    table.delete_keys(with_ids(id=(1, pa.array([10])), part=(3, pa.array(["a"]))), [1, 3], "part=a")
    before = table.rows()

    assert run("compact", table.name)["rows"] == 3
    vacuumed = run("vacuum", table.name, "--retain", "0s", "--allow-short-retention")

    assert table.rows() == before
    assert len(list(tmp_path.glob("part=a/*.parquet"))) == 2 and "outside" in vacuumed["notes"][0]


def test_version_3_defaults_and_variants(run, lake):
    table = lake.create("id bigint, v variant", version=3)
    table.sql("""insert into $t select 1, parse_json('{"a": [1, null]}')""")
    text = lake.java.types.Types.StringType.get()
    default = lake.java.expressions.Literal.of("none yet")
    table.java().updateSchema().addColumn("note", text, default).commit()
    table.sql("insert into $t select 2, null, null")
    before = table.rows()

    assert run("compact", table.name)["files_added"] == 1

    assert table.rows() == before and "none yet" in str(before)


def test_analyze_fills_in_metrics_and_keeps_deletes(run, lake):
    table = lake.create("id bigint", version=3, **{"write.metadata.metrics.default": "none"})
    table.sql("insert into $t select * from range(5, 9, 1, 1)", "delete from $t where id = 5")
    run(
        "sql",
        f"alter table {table.name} set tblproperties ('write.metadata.metrics.default' = 'full')",
    )
    before = table.rows("select *, _row_id, _last_updated_sequence_number from $t")

    run("analyze", table.name)

    version = table.load().metadata_location
    assert table.files()[0].lower_bounds[1] == (5).to_bytes(8, "little")
    assert table.rows("select *, _row_id, _last_updated_sequence_number from $t") == before
    run("analyze", table.name)
    assert table.load().metadata_location == version


def test_files_in_other_formats_are_left_alone(run, lake):
    table = lake.create("id bigint", **{"write.format.default": "avro"})
    table.sql("insert into $t values (1)", "insert into $t values (2)")
    table.sql("alter table $t set tblproperties ('write.format.default' = 'parquet')")
    table.sql("insert into $t values (3)", "insert into $t values (4)")

    result = run("compact", table.name)

    assert result["files_removed"] == 2 and "AVRO" in json.dumps(result)
    assert table.ids() == [1, 2, 3, 4]


def test_a_table_without_a_catalog_needs_confirmation_and_its_copy_is_read_only(
    desilt, lake, tmp_path
):
    lake.add_catalog("folder", {"type": "hadoop", "warehouse": str(tmp_path)})
    sql = lake.spark.sql
    root = tmp_path / "db" / "t"
    gzip = (
        "'write.metadata.compression-codec' = 'gzip', 'write.manifest.compression-codec' = 'zstd'"
    )
    sql(f"create table folder.db.t (id bigint) using iceberg tblproperties ({gzip})")
    sql("insert into folder.db.t select * from range(0, 4, 1, 2)")
    copy = shutil.copytree(root, tmp_path / "copy")

    assert "--folder-commits" in desilt.run("compact", root, code=3).stderr
    assert "copy" in desilt.run("vacuum", copy, "--folder-commits", code=3).stderr
    assert desilt("compact", root, "--folder-commits")["files_removed"] == 2

    sql("insert into folder.db.t values (4)")
    desilt("vacuum", root, "--folder-commits", "--retain", "0s", "--allow-short-retention")
    assert sorted(row.id for row in sql("select * from folder.db.t").collect()) == [0, 1, 2, 3, 4]
    assert len(list(root.glob("data/*.parquet"))) == 2
