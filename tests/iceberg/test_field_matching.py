"""Every field of an Iceberg table's files is carried or was dropped, or its file stays."""

import pyarrow as pa
import pyarrow.parquet as pq
from support.iceberg import field, local
from support.shapes import has_byte_bounds, shape_type

LONG = pa.int64()


def import_files(table, folder, files):
    """Adds files of one row as they are, without the checks that engines make."""
    java = table.java()
    append = java.newAppend()
    for name, (fields, *values) in files.items():
        path = folder / f"{name}.parquet"
        pq.write_table(pa.table([[value] for value in values], schema=pa.schema(fields)), path)
        file = table.lake.java.DataFiles.builder(java.spec()).withPath(f"file://{path}")
        append.appendFile(file.withFileSizeInBytes(path.stat().st_size).withRecordCount(1).build())
    append.commit()


def map_names(table):
    java = table.java()
    mapping = table.lake.java.mapping
    text = mapping.NameMappingParser.toJson(mapping.MappingUtil.create(java.schema()))
    java.updateProperties().set("schema.name-mapping.default", text).commit()


def left_alone(table, result):
    paths = [local(file.file_path) for file in table.files() if "part-" not in file.file_path]
    assert all(f"{path} is left as it is" in " ".join(result["notes"]) for path in paths)
    return {path.stem for path in paths}


def test_files_with_ids_on_some_fields_are_merged_only_where_engines_agree(run, lake, tmp_path):
    table = lake.create("id bigint, s struct<a: bigint>, n bigint, l array<bigint>")
    map_names(table)
    key = field("id", LONG, 1)
    inner = field("s", pa.struct([field("a", LONG, 5)]), 2)
    numbers = field("l", pa.list_(field("element", LONG, 6)), 4)
    files = {
        "whole": ([key, inner, field("n", LONG, 3), numbers], 1, {"a": 5}, 6, [7]),
        "no_ids": ([("id", LONG), ("s", pa.struct([("a", LONG)]))], 2, {"a": 5}),
        "nested_without_id": ([key, field("s", pa.struct([("a", LONG)]), 2)], 3, {"a": 5}),
        "top_without_id": ([key, ("n", LONG)], 4, 6),
        "element_without_id": ([key, field("l", pa.list_(LONG), 4)], 5, [7]),
        "foreign_id": ([key, field("n", LONG, 101)], 6, 6),
    }
    import_files(table, tmp_path, files)
    before = table.pyiceberg_rows(), table.rows("select id, n from $t")

    result = run("compact", table.name)

    assert left_alone(table, result) == files.keys() - {"whole", "no_ids"}
    assert (table.pyiceberg_rows(), table.rows("select id, n from $t")) == before


def test_names_outside_the_mapping_stay_if_they_could_be_a_column(run, lake, tmp_path):
    table = lake.create("id bigint, early bigint, late bigint, n bigint")
    table.sql("alter table $t drop column early")
    map_names(table)
    table.sql("alter table $t drop column late")
    files = {
        "dropped_before_mapping": ([("id", LONG), ("early", LONG)], 1, 5),
        "dropped_since": ([("id", LONG), ("late", LONG)], 2, 5),
        "surplus": ([("id", LONG), ("n", LONG), ("__index_level_0__", LONG)], 3, 5, 0),
        "other_case": ([("id", LONG), ("N", LONG)], 4, 5),
        "other_name": ([("id", LONG), ("number", LONG)], 5, 5),
    }
    import_files(table, tmp_path, files)
    before = table.rows()

    result = run("compact", table.name)

    assert left_alone(table, result) == {"other_case", "other_name"}
    assert table.rows() == before


def test_a_file_without_ids_or_mapping_does_not_hold_up_the_others(run, lake, tmp_path):
    table = lake.create("id bigint")
    files = {f"own{n}": ([field("id", LONG, 1)], n) for n in range(2)}
    import_files(table, tmp_path, files | {"bare": ([("id", LONG)], 2)})

    assert left_alone(table, run("compact", table.name)) == {"bare"}

    assert table.ids() == [0, 1, 2]


def test_variants_merge_with_those_shredded_alike(run, lake):
    table = lake.create("id bigint, v variant", version=3, **{"write.parquet.shred-variants": True})
    for value in ("named_struct('a', id, 'l', array(id))", "named_struct('b', 'x' || id)"):
        table.sql(f"insert into $t select id, parse_json(to_json({value})) from range(0, 40, 1, 2)")
    before = table.rows("select *, _row_id from $t")

    result = run("compact", table.name)

    assert (result["files_removed"], result["files_added"]) == (4, 2)
    for (path,) in table.sql("select file_path from $t.files"):
        assert "typed_value" in str(pq.read_schema(local(path)))
    assert table.rows("select *, _row_id from $t") == before


def test_shapes_keep_their_type_and_get_no_bounds(desilt, run, lake, tmp_path):
    lake.spark.conf.set("spark.sql.geospatial.enabled", "true")
    columns = "id bigint, shape geometry(4326), place geography(4326)"
    table = lake.create(columns, version=3)
    point = "x'0101000000000000000000F03F0000000000000040'"
    shapes = f"st_setsrid(st_geomfromwkb({point}), 4326), st_geogfromwkb({point})"
    table.sql(f"insert into $t select id, {shapes} from range(0, 4, 1, 2)")
    query = "select id, hex(st_asbinary(shape)), st_srid(shape), hex(st_asbinary(place)) from $t"
    # PyIceberg cannot read Java's spelling of these types.
    files = "select file_path, lower_bounds, upper_bounds from $t.files"
    before = table.rows(query)
    theirs = local(table.sql(files)[0].file_path)

    assert run("compact", table.name)["files_added"] == 1

    (file,) = table.sql(files)
    ours = local(file.file_path)
    assert table.rows(query) == before
    assert shape_type(ours) == shape_type(theirs) and not has_byte_bounds(ours)
    assert not {2, 3} & {*file.lower_bounds, *file.upper_bounds}
    (tmp_path / "new.json").write_text('{"id": 9, "shape": "POINT (1 2)"}')
    refusal = desilt.run("ingest", tmp_path / "new.json", table.name, code=3, env=lake.env)
    assert "geometry" in refusal.stderr
