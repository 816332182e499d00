import gzip
import json
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable
from support.landing import lines


def test_new_fields_are_an_error_until_merged_or_dropped(either):
    either.drop("a.json", lines([{"id": 1, "user": {"name": "a"}}]))
    either.ingest()
    either.drop("b.json", lines([{"id": 2, "user": {"age": 3}, "secret": "x", "zip": 420}]))
    message = either.error("--rejects", either.folder / "rejects")
    assert 'b.json, line 1: the table has no column "user.age"' in message
    result = either.ingest("--merge-schema", "--drop", "secret", "--type", "zip=decimal(5,1)")
    assert [column["name"] for column in result["columns_added"]] == ["user.age", "zip"]
    assert either.rows() == [
        {"id": 1, "user": {"name": "a", "age": None}, "zip": None},
        {"id": 2, "user": {"name": None, "age": 3}, "zip": Decimal("420.0")},
    ]


def test_a_bad_record_stops_its_batch_or_is_set_aside(either):
    either.create(pa.schema([pa.field("id", pa.int64(), nullable=False), ("v", pa.string())]))
    bad = ['{"v":"no id"}', "{oops", '{"id":"x"}', '{"id":3,"ID":4}']
    either.drop("a.json", '{"id":1}\n')
    path = either.drop("b.json", "\n".join(['{"id":2}', *bad, ""]))
    either.drop("c.json", '[{"id":5},{"id":')
    either.drop("d.json.gz", gzip.compress(b'{"id":6}')[:-3])
    assert f"{path}, line 2: column id: it is NOT NULL" in either.error()
    assert (either.ids(), either.data_files()) == ([], [])

    flags = ("--rejects", either.source / "rejects")
    (rejects,) = either.ingest(*flags)["rejects"]
    found = sorted(map(json.loads, Path(rejects).read_text().splitlines()), key=lambda r: r["file"])
    assert [(r["line"], r["record"]) for r in found[:4]] == list(enumerate(bad, 2))
    assert [r["whole_file"] for r in found[4:]] == [True, True]
    assert either.ingest(*flags)["commits"] == 0
    either.drop("c.json", '[{"id":5}]')
    either.ingest(*flags)
    assert either.ids() == [1, 2, 5]


def test_a_later_bad_batch_is_a_partial_success(delta):
    delta.drop("a.json", '{"id":1}\n', age=2000)
    delta.drop("b.json", "oops\n", age=1000)
    assert delta.ingest("--batch-size", "1B", code=5)["rows"] == 1
    assert delta.ids() == [1]


def test_partition_values_round_trip_in_one_file_each(either):
    values = ["a b", "a+b", "a/b%3A=é", None]
    for n in range(3):
        records = ({"id": 4 * n + i, "k": v, "day": "2024-01-31"} for i, v in enumerate(values))
        either.drop(f"{n}.json", lines(records))
    assert either.ingest("--partition-by", "day,k")["files_added"] == 4
    day = date(2024, 1, 31)
    assert either.rows() == [{"id": i, "k": values[i % 4], "day": day} for i in range(12)]
    assert "partitioned by [day, k]" in either.error("--partition-by", "id", code=2)


def test_an_empty_delta_partition_value_is_not_silently_null(delta):
    delta.drop("a.json", '{"id":1,"k":"a"}\n{"id":2,"k":""}\n')
    assert "line 2: column k: an empty partition value" in delta.error("--partition-by", "k")
    delta.ingest("--partition-by", "k", "--coerce")
    assert [row["k"] for row in delta.rows()] == ["a", None]


def test_folder_names_fill_columns(delta):
    delta.drop("region=a%2Fb/x.json", '{"id":1}\n{"id":2,"region":"own"}')
    delta.ingest("--partition-by", "region")
    assert [row["region"] for row in delta.rows()] == ["a/b", "own"]


def test_iceberg_transforms_place_each_row(iceberg):
    records = [{"id": i, "ts": f"2024-01-0{1 + i % 2}T23:30:00-01:00"} for i in range(40)]
    iceberg.drop("a.json", lines(records))
    assert iceberg.ingest("--partition-by", "day(ts),bucket(4, id)")["files_added"] == 8
    found = iceberg.load().scan("id = 7 and ts >= '2024-01-03T00:00:00+00:00'")
    assert len(list(found.plan_files())) == 1
    assert found.to_arrow()["ts"].to_pylist() == [datetime(2024, 1, 3, 0, 30, tzinfo=UTC)]


def test_partitions_beyond_memory_still_get_one_file_each(delta):
    records = [{"id": i, "part": i % 100, "pad": f"{i:x>500}"} for i in range(30_000)]
    delta.drop("a.json", lines(records))
    flags = ("--partition-by", "part", "--memory", "16MB", "--temp-dir")
    assert "setting rows aside" in delta.error(*flags, delta.folder / "missing")
    assert delta.ingest(*flags, delta.folder)["files_added"] == 100
    assert delta.rows() == records


def test_files_are_cut_at_the_target_size_and_the_row_cap(delta):
    delta.drop("a.json", lines({"id": i, "noise": i * 2654435761 % 2**61} for i in range(50_000)))
    delta.ingest("--target-size", "100KB", "--codec", "uncompressed")
    sizes = sorted(path.stat().st_size for path in delta.data_files())
    assert len(sizes) > 5 and sizes[1] > 80_000 and sizes[-1] < 140_000
    before = set(delta.data_files())
    delta.ingest("--source-name", "again", "--max-records-per-file", "20000")
    counts = [pq.read_metadata(path).num_rows for path in set(delta.data_files()) - before]
    assert sorted(counts) == [10_000, 20_000, 20_000]


def test_a_dry_run_checks_every_record_and_changes_nothing(delta):
    path = delta.drop("a.csv", "id,v\n1,x\n2\n")
    assert "line 3" in delta.error("--dry-run")
    result = delta.ingest("--dry-run", "--rejects", delta.folder / "rejects")
    assert (result["rows"], result["rejected"], result["sources"]) == (1, 1, [str(path)])
    assert list(delta.folder.iterdir()) == [delta.source]


@pytest.mark.parametrize(("setting", "files"), [("true", 1), ("false", 50)])
def test_auto_compaction_follows_the_table_property(delta, setting, files):
    delta.create(
        pa.schema({"id": pa.int64()}),
        configuration={"delta.autoOptimize.autoCompact": setting},
        raise_if_key_not_exists=False,
    )
    delta.drop("a.json", lines({"id": i} for i in range(49)))
    assert "files_compacted" not in delta.ingest("--max-records-per-file", "1")
    delta.drop("b.json", lines([{"id": 49}]))
    delta.ingest()
    assert len(DeltaTable(str(delta.table)).file_uris()) == files
    assert delta.ids() == list(range(50))


def test_what_cannot_be_done_safely_is_refused(delta, desilt):
    delta.create(pa.schema({"id": pa.int64()})).alter.add_constraint({"positive": "id > 0"})
    delta.drop("a.json", '{"id":-1}')
    assert "positive" in delta.error(code=3)
    assert "holds a table" in desilt.run("ingest", delta.table, delta.folder / "t", code=3).stderr
    assert (
        "nothing at" in desilt.run("ingest", delta.folder / "no", delta.folder / "t", code=1).stderr
    )


def test_spark_reads_an_append_to_a_table_with_features(delta, spark):
    name = f"delta.`{delta.table}`"
    spark.sql(f"""
        create table {name} (id long, old string, v variant, code varchar(2) default 'zz')
        using delta partitioned by (old) tblproperties (
            'delta.columnMapping.mode' = 'name', 'delta.enableRowTracking' = 'true',
            'delta.feature.allowColumnDefaults' = 'supported')""")
    spark.sql(f"alter table {name} rename column old to new")
    delta.drop(
        "a.json", f'{{"id":1,"new":"a","v":{{"n":[{10**25 + 1},0.5]}}}}\n{{"code":"long"}}\n'
    )
    assert delta.ingest("--rejects", delta.folder / "rejects")["rejected"] == 1
    found = spark.sql(f"select id, new, to_json(v), code, _metadata.row_id from {name}").collect()
    assert list(map(tuple, found)) == [(1, "a", f'{{"n":[{10**25 + 1},0.5]}}', "zz", 0)]


def test_a_source_within_the_table_is_refused(delta):
    delta.create(pa.schema({"id": pa.int64()}))
    assert "vacuum would delete" in delta.error("--rejects", delta.table / "rejects", code=3)
    delta.source = delta.table / "landing"
    delta.drop("a.json", '{"id":1}')
    assert "vacuum would delete" in delta.error(code=3)


def test_a_dry_run_finds_what_a_generated_column_lacks(delta):
    delta.drop("a.json", lines([{"id": 1, "ts": "2024-01-31T23:00:00Z"}]))
    day = pa.field("day", pa.date32(), metadata={"delta.generationExpression": "CAST(ts AS DATE)"})
    delta.create(pa.schema([("id", pa.int64()), ("ts", pa.timestamp("us", "UTC")), day]))
    assert "--timezone" in delta.error("--dry-run", code=2)
    assert "--timezone" in delta.error(code=2)
    assert delta.ingest("--timezone", "UTC", "--dry-run")["rows"] == 1
