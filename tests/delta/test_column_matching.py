"""Every column of a Delta table's files is carried, filled in as readers do, or its file stays."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake
from support.delta_log import replay
from support.iceberg import field
from support.rows import delta_rs_rows, duckdb_rows, spark_delta_rows
from support.shapes import has_byte_bounds, shape_type, write_points

LONG = pa.int64()


def column(name, kind, number=None, **metadata):
    if number:
        metadata["delta.columnMapping.id"] = number
        metadata["delta.columnMapping.physicalName"] = name
    return {"name": name, "type": kind, "nullable": True, "metadata": metadata}


def struct(*columns):
    return {"type": "struct", "fields": list(columns)}


def log_files(root, schema, mode=None, features=None):
    """Makes a table of the files in a folder, as a converter would."""
    protocol = {"minReaderVersion": 1, "minWriterVersion": 2}
    properties = {}
    if mode:
        protocol = {"minReaderVersion": 2, "minWriterVersion": 5}
        properties = {"delta.columnMapping.mode": mode, "delta.columnMapping.maxColumnId": "9"}
    if features:
        protocol = {"minReaderVersion": 3, "minWriterVersion": 7}
        protocol |= {"readerFeatures": features, "writerFeatures": features}
    metadata = {
        "id": root.name,
        "format": {"provider": "parquet", "options": {}},
        "schemaString": json.dumps(schema),
        "partitionColumns": [],
        "configuration": properties,
    }
    actions = [{"protocol": protocol}, {"metaData": metadata}]
    for path in sorted(root.glob("*.parquet")):
        add = {"path": path.name, "size": path.stat().st_size, "modificationTime": 1}
        actions.append({"add": add | {"partitionValues": {}, "dataChange": True}})
    (root / "_delta_log").mkdir()
    (root / "_delta_log" / f"{0:020}.json").write_text("\n".join(map(json.dumps, actions)))


def write(path, fields, *values):
    pq.write_table(pa.table([[value] for value in values], schema=pa.schema(fields)), path)


def left_alone(root, result):
    """The original files that are still live, each of which a note must name."""
    names = {name for name in replay(root) if not name.startswith("part-")}
    assert all(f"{name} is left as it is" in " ".join(result["notes"]) for name in names)
    return {name.removesuffix(".parquet") for name in names}


def test_files_with_ids_on_some_fields_are_merged_only_where_engines_agree(desilt, spark, tmp_path):
    key = field("id", LONG, 1)
    inner = field("s", pa.struct([field("a", LONG, 3)]), 2)
    files = {
        "whole": ([key, inner], 1, {"a": 5}),
        "renamed": ([field("old", LONG, 1), inner], 2, {"a": 5}),
        "dropped": ([key, field("s", LONG, 7)], 3, 5),
        "change_feed": ([key, ("_change_type", pa.string())], 4, None),
        "nested_without_id": ([key, field("s", pa.struct([("a", LONG)]), 2)], 5, {"a": 5}),
        "top_without_id": ([("id", LONG), inner], 6, {"a": 5}),
        "foreign_id": ([field("id", LONG, 101), inner], 7, {"a": 5}),
    }
    for name, content in files.items():
        write(tmp_path / f"{name}.parquet", *content)
    nested = column("s", struct(column("a", "long", 3)), 2)
    log_files(tmp_path, struct(column("id", "long", 1), nested), "id")
    before = spark_delta_rows(spark, tmp_path)

    result = desilt("compact", tmp_path)

    assert left_alone(tmp_path, result) == {"nested_without_id", "top_without_id", "foreign_id"}
    assert spark_delta_rows(spark, tmp_path) == before


def test_a_file_without_ids_is_read_by_physical_names_or_left_alone(desilt, tmp_path):
    for n in range(2):
        write(tmp_path / f"named{n}.parquet", [("id", LONG), ("n", LONG)], n, 5)
    write(tmp_path / "misnamed.parquet", [("id", LONG), ("number", LONG)], 3, 5)
    log_files(tmp_path, struct(column("id", "long", 1), column("n", "long", 2)), "id")
    before = delta_rs_rows(tmp_path)

    result = desilt("compact", tmp_path)

    assert left_alone(tmp_path, result) == {"misnamed"}
    assert delta_rs_rows(tmp_path) == before
    analysis = desilt("analyze", tmp_path)
    assert analysis["files_analyzed"] == 0 and "misnamed.parquet" in analysis["notes"][0]


def test_by_name_an_unknown_name_is_no_column_but_an_ambiguous_one_may_be(desilt, tmp_path):
    write(tmp_path / "plain.parquet", [("id", LONG), ("n", LONG)], 1, 5)
    write(tmp_path / "dropped.parquet", [("id", LONG), field("gone", LONG, 7)], 2, 5)
    write(tmp_path / "twice.parquet", [("id", LONG), ("n", LONG), ("N", LONG)], 3, 5, 6)
    write(tmp_path / "only_id.parquet", [("id", LONG), field("number", LONG, 2)], 4, 5)
    log_files(tmp_path, struct(column("id", "long", 1), column("n", "long", 2)), "name")
    before = delta_rs_rows(tmp_path)

    result = desilt("compact", tmp_path)

    assert left_alone(tmp_path, result) == {"twice", "only_id"}
    assert delta_rs_rows(tmp_path) == before


def test_a_file_of_another_type_does_not_hold_up_the_others(desilt, tmp_path):
    for n in range(2):
        write(tmp_path / f"{n}.parquet", [("id", LONG)], n)
    write(tmp_path / "text.parquet", [("id", pa.string())], "7")
    log_files(tmp_path, struct(column("id", "long")))
    before = delta_rs_rows(tmp_path)

    assert left_alone(tmp_path, desilt("compact", tmp_path)) == {"text"}

    assert delta_rs_rows(tmp_path) == before


def test_an_overwritten_schema_compacts(desilt, tmp_path):
    write_deltalake(tmp_path, pa.table({"old": ["x"], "id": ["text"]}))
    write_deltalake(tmp_path, pa.table({"id": [1]}), mode="overwrite", schema_mode="overwrite")
    write_deltalake(tmp_path, pa.table({"id": [2], "old": [3]}), mode="append", schema_mode="merge")
    before = delta_rs_rows(tmp_path)

    assert desilt("compact", tmp_path)["files_removed"] == 2

    assert delta_rs_rows(tmp_path) == before


def test_dropped_columns_and_hidden_ones_compact_under_ids(desilt, spark, tmp_path):
    features = ["enableChangeDataFeed", "enableRowTracking"]
    properties = ", ".join(f"'delta.{name}' = 'true'" for name in features)
    for statement in [
        "create table $t (id long, n long, p int) using delta partitioned by (p)"
        f" tblproperties ('delta.columnMapping.mode' = 'id', {properties})",
        "insert into $t values (1, 1, 0), (2, 2, 0)",
        "update $t set n = 7 where id = 1",
        "alter table $t drop column n",
        "alter table $t add column n string",
        "insert into $t values (3, 0, 'new')",
    ]:
        spark.sql(statement.replace("$t", f"delta.`{tmp_path}`"))
    before = spark_delta_rows(spark, tmp_path)
    inputs = replay(tmp_path)
    assert any("_change_type" in pq.read_schema(tmp_path / name).names for name in inputs)

    assert desilt("compact", tmp_path)["files_removed"] == len(inputs)

    assert spark_delta_rows(spark, tmp_path) == before


DEFAULTS = [
    ("string", r"'it\'s a \\ é'"),
    ("string", "''"),
    ("string", "null"),
    ("boolean", "true"),
    ("tinyint", "-3"),
    ("smallint", "300"),
    ("int", "6 * 7"),
    ("bigint", "5"),
    ("float", "0.1"),
    ("double", "1e300"),
    ("double", "double('NaN')"),
    ("decimal(9, 2)", "1.5"),
    ("decimal(30, 4)", "-1234.5"),
    ("date", "date'2024-02-29'"),
    ("timestamp_ntz", "timestamp_ntz'2024-02-29 01:02:03.000004'"),
    ("array<int>", "null"),
]


@pytest.mark.parametrize("mode", [None, "name"])
def test_a_missing_column_gets_the_default_that_spark_reads(desilt, spark, tmp_path, mode):
    # Spark spells the defaults, as it does for a table that is converted later.
    listed = ", ".join(f"c{n} {kind} default {value}" for n, (kind, value) in enumerate(DEFAULTS))
    spark.sql(f"create table defaults (id long, {listed}) using parquet")
    columns = json.loads(spark.table("defaults").schema.json())["fields"]
    spark.sql("drop table defaults")
    write(tmp_path / "lacking.parquet", [("id", LONG)], 1)
    write(tmp_path / "null.parquet", [("id", LONG), ("c0", pa.string())], 2, None)
    columns = [
        column(c["name"], c["type"], mode and n + 1, **c["metadata"]) for n, c in enumerate(columns)
    ]
    features = ["timestampNtz", "columnMapping"]
    log_files(tmp_path, struct(*columns), mode, features)
    before = spark_delta_rows(spark, tmp_path)
    assert "{1, it" in str(before) and "{2, null" in str(before)

    assert desilt("compact", tmp_path)["files_removed"] == 2

    assert spark_delta_rows(spark, tmp_path) == before


@pytest.mark.parametrize(
    ("kind", "stored", "default"),
    [
        ("timestamp", pa.timestamp("us", "UTC"), "TIMESTAMP '2024-01-01 00:00:00'"),
        ("string", pa.string(), "concat('a', 'b')"),
        ("date", pa.date32(), "DATE '1500-01-01'"),
    ],
)
def test_only_files_that_need_an_unknown_default_stay(desilt, tmp_path, kind, stored, default):
    write(tmp_path / "lacking.parquet", [("id", LONG)], 1)
    for n in range(2):
        write(tmp_path / f"{n}.parquet", [("id", LONG), ("c", stored)], n, None)
    log_files(tmp_path, struct(column("id", "long"), column("c", kind, EXISTS_DEFAULT=default)))

    result = desilt("compact", tmp_path)

    assert left_alone(tmp_path, result) == {"lacking"} and default in result["notes"][0]


def test_a_plan_that_does_not_know_a_default_is_not_committed(desilt, tmp_path):
    root = tmp_path / "t"
    plan = tmp_path / "plan.jsonl"
    results = tmp_path / "results"
    root.mkdir()
    for n in range(2):
        write(root / f"{n}.parquet", [("id", LONG)], n)
    log_files(root, struct(column("id", "long"), column("c", "string", EXISTS_DEFAULT="'US'")))
    desilt("plan", root, plan)
    # The first release planned without these defaults.
    plan.write_text(plan.read_text().replace('"default":"VVM="', '"default":null'))
    desilt("task", plan, "--results", results)

    assert "plan again" in desilt.run("commit", plan, results, code=3).stderr

    assert len(replay(root)) == 2


def test_variants_merge_with_those_shredded_alike_while_the_table_allows(desilt, spark, tmp_path):
    name = f"delta.`{tmp_path}`"
    shredding = "tblproperties ('delta.enableVariantShredding' = '{}')"
    spark.sql(f"create table {name} (id long, v variant) using delta {shredding.format('true')}")
    for value in ("named_struct('a', id, 'A', array(id, null))", "named_struct('b', 'x' || id)"):
        variant = f"if(id % 5 = 0, null, parse_json(to_json({value})))"
        spark.sql(f"insert into {name} select id, {variant} from range(0, 40, 1, 2)")
    before = spark_delta_rows(spark, tmp_path)

    result = desilt("compact", tmp_path, "--sort", "id")

    assert (result["files_removed"], result["files_added"]) == (4, 2)
    assert all("typed_value" in str(pq.read_schema(tmp_path / path)) for path in replay(tmp_path))
    assert spark_delta_rows(spark, tmp_path) == before
    spark.sql(f"alter table {name} set {shredding.format('false')}")
    result = desilt("compact", tmp_path, "--full")
    assert result["files_removed"] == 0 and "does not allow" in " ".join(result["notes"])


@pytest.mark.parametrize(
    ("kind", "parameters"),
    [
        ("geometry(EPSG:3857)", {"crs": "EPSG:3857"}),
        ("geography(EPSG:4269, SPHERICAL)", {"crs": "EPSG:4269", "edges": "spherical"}),
    ],
)
def test_shapes_keep_their_type_and_get_no_bounds(desilt, tmp_path, kind, parameters):
    for n in range(2):
        write_points(tmp_path / f"{n}.parquet", 10 * n, **parameters)
    log_files(tmp_path, struct(column("id", "long"), column("shape", kind)), None, ["geospatial"])
    before = duckdb_rows(tmp_path.glob("*.parquet"))

    desilt("compact", tmp_path)

    ((name, add),) = replay(tmp_path).items()
    assert duckdb_rows([tmp_path / name]) == before
    assert shape_type(tmp_path / name) == shape_type(tmp_path / "0.parquet")
    stats = json.loads(add["stats"])
    assert list(stats["minValues"]) == list(stats["maxValues"]) == ["id"]
    assert stats["nullCount"]["shape"] == 2 and not has_byte_bounds(tmp_path / name)


@pytest.mark.parametrize("partition_by", ["none", "kind"], ids=["whole", "split"])
@pytest.mark.parametrize(("mode", "ids"), [("name", False), ("name", True), ("id", True)])
def test_moved_rows_keep_the_logs_partition_value(desilt, tmp_path, mode, ids, partition_by):
    numbers = {"id": 1, "kind": 2, "till": 3}
    fields = [field(name, LONG, n) if ids else (name, LONG) for name, n in numbers.items()]
    for n in range(2):
        rows = [[2 * n, 2 * n + 1], [0, 1], [101, None]]
        pq.write_table(pa.table(rows, schema=pa.schema(fields)), tmp_path / f"{n}.parquet")
    log_files(tmp_path, struct(*(column(name, "long", n) for name, n in numbers.items())), mode)
    log = tmp_path / "_delta_log" / f"{0:020}.json"
    text = log.read_text().replace('"partitionColumns": []', '"partitionColumns": ["till"]')
    log.write_text(text.replace('"partitionValues": {}', '"partitionValues": {"till": "1"}'))
    desilt("compact", tmp_path, "--partition-by", partition_by)
    stored = [
        row for name in replay(tmp_path) for row in pq.read_table(tmp_path / name).to_pylist()
    ]
    assert sorted((row["id"], row["till"]) for row in stored) == [(n, 1) for n in range(4)]
    for add in replay(tmp_path).values():
        stats = json.loads(add["stats"])
        assert stats["minValues"]["till"] == stats["maxValues"]["till"] == 1
