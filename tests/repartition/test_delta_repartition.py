"""delta-rs writes and judges."""

import datetime
import json
import os
import random

import polars
import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake
from support.delta_log import contents
from support.faults import VACUUM_ALL
from support.proxy import proxy
from support.rows import bag, delta_rs_rows

DAY = datetime.date(2026, 1, 30)
NOON = datetime.datetime(2026, 1, 30, 12, tzinfo=datetime.UTC)


def sales(first=0, count=120, seed=0):
    pick = random.Random(seed + first)
    ids = range(first, first + count)
    return pa.table(
        {
            "id": pa.array(ids, pa.int64()),
            "sale_date": [DAY + datetime.timedelta(pick.randrange(4)) for _ in ids],
            "store": [pick.choice(["a b", "c/d=é", "007", None]) for _ in ids],
            "kind": pa.array([pick.choice([1, 2, None]) for _ in ids], pa.int32()),
            "ts": [NOON + datetime.timedelta(hours=pick.randrange(60)) for _ in ids],
            "tags": [pick.choice([None, [], ["x", None, str(n)]]) for n in ids],
        }
    )


@pytest.fixture
def table(tmp_path):
    write_deltalake(tmp_path / "t", sales(), partition_by=["sale_date", "store"])
    return tmp_path / "t"


def partition_columns(table):
    return DeltaTable(table).metadata().partition_columns


def rows_without(table, column):
    return bag(
        DeltaTable(table).to_pyarrow_table(engine="datafusion").drop_columns(column).to_pylist()
    )


@pytest.mark.parametrize(
    ("flag", "columns", "files"),
    [
        ("sale_date", ["sale_date"], 4),
        ("STORE", ["store"], 4),
        ("none", [], 1),
        ("kind", ["kind"], 3),
        ("store, kind", ["store", "kind"], 12),
    ],
)
def test_one_commit_changes_the_partitions_and_no_row(desilt, table, flag, columns, files):
    before, stored = delta_rs_rows(table), contents(table)
    preview = desilt("compact", table, "--partition-by", flag, "--dry-run")
    assert (preview["files_removed"], preview["files_added"]) == (16, files)
    assert "partitionBy" in " ".join(preview["warnings"])
    assert contents(table) == stored

    result = desilt("compact", table, "--partition-by", flag)
    assert (result["commits"], result["files_removed"], result["files_added"]) == (1, 16, files)
    assert partition_columns(table) == columns
    assert delta_rs_rows(table) == delta_rs_rows(table, version=0) == before
    assert desilt("compact", table, "--partition-by", flag)["commits"] == 0

    desilt("undo", table)
    assert partition_columns(table) == ["sale_date", "store"]
    assert delta_rs_rows(table) == before


@pytest.mark.parametrize(
    ("flag", "column", "value"),
    [
        ("month(sale_date)", "sale_date_month", lambda row: row["sale_date"].replace(day=1)),
        ("year(sale_date)", "sale_date_year", lambda row: row["sale_date"].year),
        ("days(ts)", "ts_day", lambda row: row["ts"].date()),
        ("month(ts)", "ts_month", lambda row: row["ts"].date().replace(day=1)),
    ],
)
def test_a_period_becomes_a_generated_column(desilt, table, flag, column, value):
    before = delta_rs_rows(table)
    done = desilt.run("compact", table, "--partition-by", flag)
    assert done.stderr.count("upgrades the table's protocol") == 1
    assert partition_columns(table) == [column]
    assert rows_without(table, column) == before
    assert all(
        row[column] == value(row)
        for row in DeltaTable(table).to_pyarrow_table(engine="datafusion").to_pylist()
    )
    assert desilt("compact", table, "--partition-by", flag)["commits"] == 0
    desilt("undo", table)
    assert delta_rs_rows(table) == before


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--partition-by", ""], "names no column"),
        (["--partition-by", "shop"], "no top-level column shop"),
        (["--partition-by", "id"], "more files than it removes"),
        (["--partition-by", "hour(ts)"], "more files than it removes"),
        (["--partition-by", "tags"], "simple types"),
        (["--partition-by", "month(store)"], "store is a string"),
        (["--partition-by", "store,store"], "twice"),
        (["--partition-by", "store", "--where", "store = 'a'"], "--where"),
        (["--partition-by", "store", "--cluster-by", "id"], "either clustered or partitioned"),
        (["--cluster-by", "shop"], "no column shop"),
    ],
)
def test_a_bad_layout_leaves_the_table_untouched(desilt, table, flags, message):
    stored = contents(table)
    assert message in desilt.run("compact", table, *flags, code=2).stderr
    assert contents(table) == stored


def append_empty_names(path, partition_by, name_type="string"):
    names = pa.array(["", None, "x"] * 4).cast(name_type)
    for day in (1, 2, 1, 2):
        rows = pa.table({"id": range(12), "name": names, "day": [day] * 12, "kind": [1, 2] * 6})
        write_deltalake(path, rows, partition_by=partition_by, mode="append")


def rows_by_reader(path):
    """Polars takes an empty partition value for null, and delta-rs's SQL does not."""
    return delta_rs_rows(path), bag(polars.read_delta(str(path)).to_dicts())


@pytest.mark.parametrize("partition_by", [None, "name", "name,kind"])
def test_an_empty_string_in_the_log_stays_apart_from_null(desilt, tmp_path, partition_by):
    append_empty_names(tmp_path, ["name", "day"])
    before = rows_by_reader(tmp_path)
    assert sum(count for row, count in before[0].items() if "''" in row) == 16
    flags = ["--partition-by", partition_by] if partition_by else []
    assert desilt("compact", tmp_path, *flags)["files_removed"] == 12
    assert rows_by_reader(tmp_path) == before
    desilt("vacuum", tmp_path, *VACUUM_ALL)
    assert len(list(tmp_path.rglob("part-*.parquet"))) == len(DeltaTable(tmp_path).file_uris())
    assert rows_by_reader(tmp_path) == before


@pytest.mark.parametrize("name_type", ["string", "binary"])
def test_an_empty_value_in_the_log_cannot_move_into_the_files(desilt, tmp_path, name_type):
    append_empty_names(tmp_path, ["name", "day"], name_type)
    stored = contents(tmp_path)
    for flags in (
        ["--partition-by", "day", "--dry-run"],
        ["--partition-by", "none"],
        ["--cluster-by", "id"],
    ):
        assert "value of name is empty" in desilt.run("compact", tmp_path, *flags, code=3).stderr
    assert contents(tmp_path) == stored


def test_a_partition_column_is_dropped_once_its_empty_strings_are_updated(desilt, tmp_path):
    append_empty_names(tmp_path, ["name", "day"])
    DeltaTable(tmp_path).update({"name": "nullif(name, '')"})
    before = rows_by_reader(tmp_path)
    desilt("compact", tmp_path, "--partition-by", "none")
    assert partition_columns(tmp_path) == [] and rows_by_reader(tmp_path) == before


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [("day", "name", "value of name is empty"), ("name", "day", "empty value as null")],
)
def test_undo_does_not_move_a_newer_empty_value(desilt, tmp_path, old, new, reason):
    rows = pa.table({"id": [1, 2], "name": ["x", "y"], "day": [1, 2], "kind": [1, 1]})
    write_deltalake(tmp_path, rows, partition_by=[old])
    desilt("compact", tmp_path, "--partition-by", new)
    write_deltalake(tmp_path, rows, mode="append")
    stored = contents(tmp_path)
    assert desilt("undo", tmp_path, "--dry-run")["files_restored"] == 2
    assert contents(tmp_path) == stored

    append_empty_names(tmp_path, [new])
    stored = contents(tmp_path)
    for flags in (["--dry-run"], []):
        assert reason in desilt.run("undo", tmp_path, *flags, code=3).stderr
    assert contents(tmp_path) == stored


def test_an_empty_string_cannot_become_a_partition(desilt, tmp_path):
    for name in ("x", ""):
        write_deltalake(tmp_path, pa.table({"id": [1], "name": [name]}), mode="append")
    stored = contents(tmp_path)
    for flags in (["--dry-run"], []):
        refusal = desilt.run("compact", tmp_path, "--partition-by", "name", *flags, code=3).stderr
        assert "empty value as null" in refusal and "--cluster-by" in refusal
    assert contents(tmp_path) == stored
    before = delta_rs_rows(tmp_path)
    desilt("compact", tmp_path, "--cluster-by", "name")
    assert delta_rs_rows(tmp_path) == before


@pytest.mark.parametrize(
    ("command", "flag"), [("compact", "sale_date"), ("compact", "kind"), ("undo", "kind")]
)
def test_what_others_write_meanwhile_is_carried_over(desilt, s3, tmp_path, command, flag):
    url, access = f"{s3.root}/{tmp_path.name}", {"storage_options": s3.storage_options}
    write_deltalake(url, sales(), partition_by=["sale_date", "store"], **access)
    expected = sales().to_pylist()

    def append_and_delete(first, doomed):
        write_deltalake(url, sales(first, 3), mode="append", **access)
        DeltaTable(url, **access).delete(f"id = {doomed}")
        expected[:] = [row for row in expected + sales(first, 3).to_pylist() if row["id"] != doomed]

    arguments, columns, victims = ["--partition-by", flag], [flag], [7, 8]
    if command == "undo":
        desilt("compact", url, *arguments, env=s3.env)
        append_and_delete(500, 500)
        arguments, columns, victims = [], ["sale_date", "store"], [501, 1000]
    # Desilt's first new file, and then its first commit, wait until the other writer has committed.
    moments = [lambda r: r.method == "PUT" and ".parquet" in r.path, lambda r: r.commit]

    def overlap(request):
        if moments and moments[0](request):
            append_and_delete(3000 - 1000 * len(moments), victims.pop(0))
            moments.pop(0)

    with proxy(s3, overlap) as between:
        desilt(command, url, *arguments, env=between.env)
    assert not moments
    after = DeltaTable(url, **access)
    assert after.metadata().partition_columns == columns
    assert delta_rs_rows(url, **access) == bag(expected)


@pytest.mark.parametrize("flag", ["sale_date", "kind", "none"])
def test_undo_takes_newer_files_to_the_old_partitions(desilt, table, flag):
    old_files = set(DeltaTable(table).file_uris())
    desilt("compact", table, "--partition-by", flag)
    write_deltalake(table, sales(500, 40), mode="append")
    before, stored = delta_rs_rows(table), contents(table)
    assert "written since" in desilt("undo", table, "--dry-run")["notes"][0]
    assert contents(table) == stored
    result = desilt("undo", table)
    assert (result["version"], result["files_restored"]) == ("3", 16)
    assert partition_columns(table) == ["sale_date", "store"]
    assert old_files < set(DeltaTable(table).file_uris())
    assert delta_rs_rows(table) == before
    assert desilt("undo", table)["undone"] == []


def test_undo_keeps_newer_columns_and_properties(desilt, table):
    desilt("compact", table, "--partition-by", "sale_date")
    DeltaTable(table).alter.set_table_properties({"delta.logRetentionDuration": "interval 40 days"})
    wider = sales(500, 2).append_column("note", pa.array(["a", "b"]))
    write_deltalake(table, wider, mode="append", schema_mode="merge")
    before = delta_rs_rows(table)
    desilt("undo", table)
    assert partition_columns(table) == ["sale_date", "store"] and delta_rs_rows(table) == before
    assert "delta.logRetentionDuration" in DeltaTable(table).metadata().configuration


def test_undo_keeps_the_values_of_a_float_that_was_widened(desilt, tmp_path):
    rows = pa.table({"id": [1, 2], "rate": pa.array([0.1, 0.2], pa.float32())})
    write_deltalake(tmp_path, rows, partition_by=["rate"])
    desilt("compact", tmp_path, "--partition-by", "none")
    log = tmp_path / "_delta_log"
    (metadata,) = [
        line for line in (log / f"{1:020}.json").read_text().splitlines() if '"metaData"' in line
    ]
    (log / f"{2:020}.json").write_text(metadata.replace("float", "double") + "\n")
    before = delta_rs_rows(tmp_path)
    assert "rate has been widened" in desilt.run("undo", tmp_path, code=3).stderr
    assert delta_rs_rows(tmp_path) == before


@pytest.mark.parametrize("flag", ["sale_date", "month(sale_date)"])
def test_undo_leaves_no_change_data_feed_unreadable(desilt, table, flag):
    desilt("compact", table, "--partition-by", flag)
    DeltaTable(table).alter.set_table_properties({"delta.enableChangeDataFeed": "true"})
    if flag == "sale_date":
        write_deltalake(table, sales(500, 2), mode="append")
    refusal = desilt.run("undo", table, code=3).stderr
    assert "change data feed" in refusal and "--partition-by" in refusal


def test_rows_that_are_split_keep_the_requested_order(desilt, table):
    desilt("compact", table, "--partition-by", "kind", "--sort", "id desc")
    for fragment in DeltaTable(table).to_pyarrow_dataset().get_fragments():
        ids = fragment.to_table(columns=["id"])["id"].to_pylist()
        assert ids == sorted(ids, reverse=True)


def test_clustering_takes_the_place_of_partitions(desilt, table):
    before = delta_rs_rows(table)
    done = desilt.run("compact", table, "--cluster-by", "sale_date,store", "--json")
    assert "feature clustering" in done.stderr
    assert json.loads(done.stdout)["order"] == "hilbert(sale_date, store)"
    assert partition_columns(table) == [] and delta_rs_rows(table) == before
    assert desilt("compact", table)["commits"] == 0
    desilt("undo", table)
    assert "clustering" not in DeltaTable(table).protocol().writer_features
    assert partition_columns(table) == ["sale_date", "store"] and delta_rs_rows(table) == before


def test_alter_table_records_clustering_only_without_partitions(desilt, table):
    statement = f"alter table '{table}' cluster by (store, id)"
    assert "--cluster-by" in desilt.run("sql", statement, code=3).stderr
    desilt("compact", table, "--partition-by", "none")
    assert "protocol" in desilt("sql", statement)["warnings"][0]
    assert desilt("compact", table)["order"] == "hilbert(store, id)"
    assert "order" not in desilt("sql", f"alter table '{table}' cluster by none")


@pytest.mark.parametrize("flag", ["month(sale_date)", "year(sale_date)", "day(ts)", "hour(ts)"])
def test_delta_rs_cannot_write_a_wrong_generated_value(desilt, tmp_path, flag):
    write_deltalake(tmp_path, sales(0, 1))
    desilt("compact", tmp_path, "--partition-by", flag)
    with pytest.raises(Exception, match="(?i)function|cast|coerce"):
        write_deltalake(tmp_path, sales(1, 1), mode="append")


def test_ingest_partitions_by_a_period(desilt, tmp_path):
    landing, table = tmp_path / "landing", tmp_path / "t"
    landing.mkdir()
    for n, ts in enumerate(["2026-01-01T23:30:00-02:00", "1969-12-31T23:59:59.5Z"]):
        (landing / f"{n}.json").write_text(json.dumps({"id": n, "ts": ts}))
        os.utime(landing / f"{n}.json", (1, 1))
        desilt("ingest", landing, table, "--partition-by", "day(ts)")
    days = DeltaTable(table).to_pyarrow_table(engine="datafusion")["ts_day"].to_pylist()
    assert partition_columns(table) == ["ts_day"]
    assert sorted(map(str, days)) == ["1969-12-31", "2026-01-02"]

    (landing / "2.json").write_text(json.dumps({"id": 2, "ts": ts, "ts_day": "2000-01-01"}))
    os.utime(landing / "2.json", (1, 1))
    assert "does not follow" in desilt.run("ingest", landing, table, code=1).stderr


def test_a_change_data_feed_is_not_left_unreadable(desilt, table):
    def feed(enabled):
        DeltaTable(table).alter.set_table_properties({"delta.enableChangeDataFeed": enabled})

    feed("true")
    DeltaTable(table).delete("id = 1")
    refusal = desilt.run("compact", table, "--partition-by", "sale_date", code=3).stderr
    assert "change data feed would then read store as null" in refusal
    feed("false")
    desilt("compact", table, "--partition-by", "sale_date")
    feed("true")
    # The feed has no change yet, and that of before is given up.
    version = int(desilt("compact", table, "--partition-by", "none")["version"])
    write_deltalake(table, sales(500, 3), mode="append")
    changes = pa.table(DeltaTable(table).load_cdf(starting_version=version).read_all())
    assert bag(changes.select(sales().column_names).to_pylist()) == bag(sales(500, 3).to_pylist())


@pytest.mark.parametrize("flag", ["--partition-by=kind", "--cluster-by=id"])
def test_a_layout_must_suit_the_columns_with_statistics(desilt, table, flag):
    DeltaTable(table).alter.set_table_properties({"delta.dataSkippingStatsColumns": "kind"})
    assert "dataSkippingStatsColumns" in desilt.run("compact", table, flag, code=3).stderr
