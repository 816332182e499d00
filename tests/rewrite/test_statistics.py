"""Bounds in footers, Delta logs and Iceberg manifests, as each engine's filters use them."""

import json
import math
import uuid

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, QueryBuilder, write_deltalake
from pyiceberg import expressions
from pyiceberg.expressions.visitors import manifest_evaluator
from support.delta_log import replay
from support.edges import FILTERS, HIGH, LOW, OPERATORS, check_filters, edges_of, rows_of
from support.landing import DeltaLanding, IcebergLanding

ALL_COLUMNS = {"delta.dataSkippingNumIndexedCols": "-1"}
METRICS = "write.metadata.metrics.default"
PYICEBERG = {
    "=": expressions.EqualTo,
    "<": expressions.LessThan,
    ">": expressions.GreaterThan,
}


def one_by_one(rows):
    return [rows.slice(i, 1) for i in range(rows.num_rows)]


def ingest(landing, rows):
    sink = pa.BufferOutputStream()
    pq.write_table(rows, sink)
    landing.drop("rows.parquet", sink.getvalue().to_pybytes())
    landing.ingest()


def check_spark(frame, edges):
    types = dict(frame.dtypes)

    def literal(edge, row):
        if edge.is_bytes:
            return f"X'{edge.text(row)}'"
        return f"cast('{edge.text(row)}' as {types[edge.name]})"

    def matching(condition):
        return sorted(row.id for row in frame.where(condition).select("id").collect())

    check_filters(edges, literal, matching)
    assert matching("to_minus_zero >= 0 and to_nan > 5") == [HIGH]


def check_spark_extremes(frame, edges):
    """Spark answers from statistics only if all the aggregates of a query have them."""
    numbers = [e for e in edges if pa.types.is_floating(e.kind) or pa.types.is_integer(e.kind)]
    unbounded = [e for e in numbers if e.name in ("infinite", "to_nan", "to_minus_zero")]
    bounded = [e for e in numbers if e not in unbounded]
    for group in [bounded, *([edge] for edge in unbounded)]:
        query = frame.selectExpr(*(f"{f}({e.name})" for e in group for f in ("min", "max")))
        wanted = [value for edge in group for value in edge.array().to_pylist()[:2]]
        assert repr(list(query.collect()[0])) == repr(wanted)
        if group is bounded:
            assert "LocalTableScan" in query._jdf.queryExecution().executedPlan().toString()


def check_duckdb(path, edges):
    with duckdb.connect() as db:
        rows = db.read_parquet(str(path), hive_partitioning=False)
        types = dict(zip(rows.columns, rows.types, strict=True))

        def literal(edge, row):
            if edge.is_bytes:
                return f"unhex('{edge.text(row)}')"
            return f"cast('{edge.text(row)}' as {types[edge.name]})"

        def matching(condition):
            return sorted(row[0] for row in rows.filter(condition).select("id").fetchall())

        check_filters(edges, literal, matching)


def check_delta_rs(table, edges):
    query = QueryBuilder().register("t", DeltaTable(table))

    def literal(edge, row):
        if edge.is_bytes:
            return f"X'{edge.text(row)}'"
        if pa.types.is_decimal(edge.kind):
            return f"cast('{edge.text(row)}' as decimal({edge.kind.precision}, {edge.kind.scale}))"
        if pa.types.is_floating(edge.kind):
            return f"arrow_cast('{edge.text(row)}', 'Float{edge.kind.bit_width}')"
        if pa.types.is_timestamp(edge.kind):
            zone = f'Some("{edge.kind.tz}")' if edge.kind.tz else "None"
            return f"arrow_cast('{edge.text(row)}', 'Timestamp(Microsecond, {zone})')"
        if pa.types.is_integer(edge.kind) or edge.kind == pa.bool_():
            return edge.text(row)
        return f"'{edge.text(row)}'"

    def matching(condition):
        found = pa.table(query.execute(f"select id from t where {condition}").read_all())
        return sorted(found["id"].to_pylist())

    check_filters(edges, literal, matching)
    for edge in edges:
        extremes = query.execute(f"select min({edge.name}), max({edge.name}) from t").read_all()
        found = [column[0].as_py() for column in pa.table(extremes).columns]
        assert repr(found) == repr(edge.array().to_pylist()[:2]), edge.name


def check_pyiceberg(table, edges):
    for edge in edges:
        for sign, operand, _ in FILTERS:
            value = edge.array()[operand].as_py()
            if not isinstance(value, float) or math.isfinite(value):
                scan = table.scan(PYICEBERG[sign](edge.name, value))
                assert len(list(scan.plan_files())) == 1, (edge.name, sign, value)
    assert not list(table.scan(expressions.EqualTo("uuid_positive", uuid.UUID(int=1))).plan_files())


def test_bounds_in_a_folder(desilt, tmp_path):
    edges = edges_of("folder")
    for n, row in enumerate(one_by_one(rows_of(edges))):
        pq.write_table(row, tmp_path / f"{n}.parquet")

    desilt("compact", tmp_path, "--in-place")

    (path,) = tmp_path.glob("*.parquet")
    check_duckdb(path, edges)
    for edge in edges:
        if edge.kind != pa.uuid() and edge.name != "to_nan":
            for sign, operand, row in FILTERS:
                passes = OPERATORS[sign](pc.field(edge.name), edge.array()[operand])
                found = pq.read_table(path, columns=["id"], filters=passes)
                assert found["id"].to_pylist() == [row], (edge.name, sign)
    group = pq.read_metadata(path).row_group(0).to_dict()
    stats = {column["path_in_schema"]: column["statistics"] for column in group["columns"]}
    unbounded = {name for name in stats if not (stats[name] or {}).get("has_min_max")}
    assert unbounded == {"to_nan", "uuid_mixed", "uuid_mixed_tail"}
    # The format wants a bound of zero to enclose both zeros.
    assert repr([stats["from_zero"]["min"], stats["to_minus_zero"]["max"]]) == "[-0.0, 0.0]"


def delta_statistics(table):
    (add,) = replay(table).values()
    return add["stats"]


def test_bounds_in_delta(desilt, spark, tmp_path):
    edges = edges_of("delta")
    rows = rows_of(edges)
    table = tmp_path / "compacted"
    for row in one_by_one(rows):
        write_deltalake(table, row, mode="append", configuration=ALL_COLUMNS)

    desilt("compact", table)

    check_delta_rs(table, edges)
    frame = spark.read.format("delta").load(str(table))
    check_spark(frame, edges)
    check_spark_extremes(frame, edges)

    landing = DeltaLanding(desilt, tmp_path)
    landing.create(rows.schema, configuration=ALL_COLUMNS)
    ingest(landing, rows)
    assert delta_statistics(landing.table) == delta_statistics(table)

    commit = max(landing.table.glob("_delta_log/*.json"))
    lines = [json.loads(line) for line in commit.read_text().splitlines()]
    for line in lines:
        line.get("add", {}).pop("stats", None)
    commit.write_text("\n".join(map(json.dumps, lines)))
    assert desilt("analyze", landing.table)["files_analyzed"] == 1
    assert delta_statistics(landing.table) == delta_statistics(table)
    assert desilt("analyze", landing.table)["files_analyzed"] == 0


def iceberg_metrics(landing):
    (task,) = landing.load().scan().plan_files()
    names = (
        "value_counts",
        "null_value_counts",
        "nan_value_counts",
        "lower_bounds",
        "upper_bounds",
    )
    return {name: dict(getattr(task.file, name) or {}) for name in names}


def test_bounds_in_iceberg(desilt, spark, tmp_path):
    edges = edges_of("iceberg")
    rows = rows_of(edges)
    compacted = IcebergLanding(desilt, tmp_path / "compacted")
    # PyIceberg cannot shorten all of these strings into bounds.
    table = compacted.create(rows.schema, properties={METRICS: "counts"})
    for row in one_by_one(rows):
        table.append(row)
    table.transaction().remove_properties(METRICS).commit_transaction()

    desilt("compact", compacted.table, env=compacted.env)

    check_pyiceberg(compacted.load(), edges)
    frame = compacted.in_spark(spark)
    check_spark(frame, edges)
    check_spark_extremes(frame, edges)

    ingested = IcebergLanding(desilt, tmp_path / "ingested")
    ingested.create(rows.schema)
    ingest(ingested, rows)
    assert iceberg_metrics(ingested) == iceberg_metrics(compacted)

    analyzed = IcebergLanding(desilt, tmp_path / "analyzed")
    analyzed.create(rows.schema, properties={METRICS: "none"})
    ingest(analyzed, rows)
    analyzed.load().transaction().remove_properties(METRICS).commit_transaction()
    assert desilt("analyze", analyzed.table, env=analyzed.env)["files_analyzed"] == 1
    assert iceberg_metrics(analyzed) == iceberg_metrics(compacted)
    assert desilt("analyze", analyzed.table, env=analyzed.env)["files_analyzed"] == 0


def pyiceberg_opens_manifest_of(table, column, value):
    """Asks only about manifests, because PyIceberg matches no file by its UUID partition."""
    passes = manifest_evaluator(table.spec(), table.schema(), expressions.EqualTo(column, value))
    return any(
        entry.data_file.partition[0] == value
        for manifest in filter(passes, table.current_snapshot().manifests(table.io))
        for entry in manifest.fetch_manifest_entry(table.io)
    )


@pytest.mark.parametrize("name", ["uuid_mixed", "uuid_mixed_tail", "to_nan", "decimal38"])
def test_partition_summaries(desilt, spark, tmp_path, name):
    (edge,) = (edge for edge in edges_of("iceberg") if edge.name == name)
    landing = IcebergLanding(desilt, tmp_path)
    rows = rows_of([edge])
    with landing.create(rows.schema).update_spec() as spec:
        spec.add_identity(name)
    ingest(landing, rows)

    for _ in ("ingested", "compacted"):
        frame = landing.in_spark(spark)
        for row in (LOW, HIGH):
            literal = f"cast('{edge.text(row)}' as {dict(frame.dtypes)[name]})"
            assert [found.id for found in frame.where(f"{name} = {literal}").collect()] == [row]
            if edge.text(row) != "NaN":
                assert pyiceberg_opens_manifest_of(landing.load(), name, edge.array()[row].as_py())
        if name == "to_nan":
            assert frame.where("to_nan > 5").count() == 1
        desilt("compact", landing.table, "--full", env=landing.env)
