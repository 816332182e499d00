"""Remedies for delta-rs and PyIceberg under odd names and rows. test_remedies.py has the rest."""

import os
from datetime import date, timedelta

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import CommitProperties, DeltaTable, Transaction, write_deltalake
from pyiceberg.catalog.sql import SqlCatalog
from support.remedies import assert_predicted, files, in_shell, paste, remedies, run_until

ODD = 'it\'s a "day" $(x)'
FRAMES = {
    "polars": pl.from_arrow,
    "pandas": lambda rows: rows.to_pandas().set_axis([n * n + 5 for n in range(len(rows))]),
}


@pytest.fixture(params=FRAMES)
def frame(request):
    return FRAMES[request.param]


def sales(start, count=1, days=1):
    ids = range(start, start + count)
    dates = [date(2026, 1, 1) + timedelta(n % days) for n in ids]
    return pa.table({"id": ids, "ref": [f"r{n}" for n in ids], ODD: dates})


def rows_of(path):
    return DeltaTable(path).to_pyarrow_table().sort_by("id")


@pytest.fixture
def iceberg(tmp_path):
    catalog = SqlCatalog("c", uri=f"sqlite:///{tmp_path}/c.db", warehouse=str(tmp_path))
    catalog.create_namespace("db")
    return catalog.create_table("db.t", sales(0).schema)


def planned(table):
    return len(list(table.scan().plan_files()))


def test_trickle_inserts_in_delta_rs(desilt, tmp_path, frame):
    path = tmp_path / "it's $(here)"
    for n in range(9):
        write_deltalake(path, sales(n), mode="append")
    found = remedies(desilt, path, "trickle-inserts")
    job = paste(found["batch-inserts"])
    for n in range(9, 20):
        job["collect"](frame(sales(n)))
    job["flush"]()
    job["flush"]()
    assert_predicted(files(path) - 9, found["batch-inserts"])
    assert rows_of(path).to_pylist() == sales(0, 20).to_pylist()


def test_the_commands_for_trickle_inserts_run(desilt, tmp_path):
    path, landing = tmp_path / "it's $(here)", tmp_path / "it's $(here)_landing"
    landing.mkdir()
    for n in range(101):
        write_deltalake(path, sales(n), mode="append")
        pq.write_table(sales(101 + n), landing / f"{n}.parquet")
        os.utime(landing / f"{n}.parquet", (1e9, 1e9))
    found = remedies(desilt, path, "trickle-inserts")
    run_until(desilt, found["ingest"], lambda: files(path) > 101)
    assert_predicted(files(path) - 101, found["ingest"])
    run_until(desilt, found["upkeep"], lambda: files(path) < 5)
    assert rows_of(path).to_pylist() == sales(0, 202).to_pylist()


def test_small_merges_in_delta_rs(desilt, tmp_path, frame):
    write_deltalake(tmp_path, sales(0))
    for n in range(1, 10):
        merge = DeltaTable(tmp_path).merge(sales(n), "t.id = s.id", "s", "t")
        merge.when_matched_update_all().when_not_matched_insert_all().execute()
    remedy = remedies(desilt, tmp_path, "small-merges")["batch-merges"]
    job = paste(remedy)
    job["collect"](frame(sales(10, 5).set_column(1, "ref", [["stale"] * 5])))
    job["collect"](frame(sales(10, 10)))
    job["flush"]()
    assert_predicted(files(tmp_path) - 10, remedy)
    assert rows_of(tmp_path).to_pylist() == sales(0, 20).to_pylist()


def test_batched_merges_keep_each_row_without_a_key(desilt, tmp_path, frame):
    write_deltalake(tmp_path, sales(0))
    for n in range(1, 10):
        merge = DeltaTable(tmp_path).merge(sales(n), "t.ref = s.ref", "s", "t")
        merge.when_matched_update_all().when_not_matched_insert_all().execute()
    job = paste(remedies(desilt, tmp_path, "small-merges")["batch-merges"])
    job["collect"](frame(sales(10, 3).set_column(1, "ref", [[None, "r11", None]])))
    job["flush"]()
    assert rows_of(tmp_path)["id"].to_pylist() == list(range(13))


def test_a_job_that_overwrites_by_a_filter_is_not_told_to_append(desilt, tmp_path):
    for n in range(9):
        write_deltalake(tmp_path, sales(n), mode="overwrite", predicate=f"id = {n}")
    assert list(remedies(desilt, tmp_path, "trickle-inserts")) == ["upkeep"]


@pytest.mark.parametrize("column", [ODD, "ref"])
def test_over_partitioning_in_delta_rs(desilt, tmp_path, frame, column):
    rows = sales(0, 70, days=70)
    write_deltalake(tmp_path, rows, partition_by=column)
    remedy = remedies(desilt, tmp_path, "over-partitioning")["coarser-partitions"]
    job = paste(remedy)
    rewritten = files(tmp_path)
    assert_predicted(rewritten, remedy)
    assert rows_of(tmp_path).select(rows.column_names).to_pylist() == rows.to_pylist()
    write_deltalake(tmp_path, job["prepare"](frame(rows)), mode="append")
    assert_predicted(files(tmp_path) - rewritten, remedy)


def test_a_table_that_lacks_a_file_is_not_just_called_healthy(desilt, tmp_path):
    write_deltalake(tmp_path, sales(0))
    next(tmp_path.glob("*.parquet")).unlink()
    assert "is not there" in " ".join(desilt("why", tmp_path)["notes"])


@pytest.mark.parametrize(("column", "name"), [(ODD, "partition-by"), ("ref", "cluster-by")])
def test_desilt_itself_cures_it_in_a_catalog(desilt, iceberg, tmp_path, monkeypatch, column, name):
    config = tmp_path / "my catalogs.yaml"
    config.write_text("health: {cores: 4}")
    monkeypatch.setenv("PYICEBERG_CATALOG__C__TYPE", "sql")
    monkeypatch.setenv("PYICEBERG_CATALOG__C__URI", f"sqlite:///{tmp_path}/c.db")
    iceberg.update_spec().add_identity(column).commit()
    iceberg.append(sales(0, 70, days=70))
    remedy = remedies(desilt, "c.db.t", "over-partitioning", "--config", config)[name]
    assert in_shell(desilt, remedy["code"]).wait() == 0
    rewritten = planned(iceberg.refresh())
    assert_predicted(rewritten, remedy)
    iceberg.append(sales(0, 70, days=70))
    assert_predicted(planned(iceberg) - rewritten, remedy)


def test_trickle_inserts_in_pyiceberg(desilt, iceberg, frame):
    for n in range(9):
        iceberg.append(sales(n))
    (remedy,) = remedies(desilt, iceberg.location(), "trickle-inserts").values()
    job = paste(remedy, table=iceberg)
    for n in range(9, 20):
        job["collect"](frame(sales(n)))
    job["flush"]()
    assert_predicted(planned(iceberg) - 9, remedy)
    assert iceberg.scan().to_arrow().sort_by("id").to_pylist() == sales(0, 20).to_pylist()


def test_an_upsert_in_pyiceberg_is_not_told_to_append(desilt, iceberg):
    for n in range(10):
        iceberg.upsert(sales(n, 2).set_column(1, "ref", [[f"v{n}"] * 2]), join_cols=["id"])
    causes = desilt("why", iceberg.location())["causes"]
    assert {remedy["name"] for cause in causes for remedy in cause["remedies"]} == {"upkeep"}


def test_fanout_in_pyiceberg(desilt, iceberg):
    iceberg.transaction().set_properties(
        {"write.target-file-size-bytes": 20_000}
    ).commit_transaction()
    iceberg.append(sales(0, 10_000))
    before = planned(iceberg)
    flags = ("--target-size", "64MB")
    remedy = remedies(desilt, iceberg.location(), "shuffle-fanout", *flags)["file-size"]
    paste(remedy, table=iceberg)
    iceberg.append(sales(0, 10_000))
    assert_predicted(planned(iceberg) - before, remedy)


def test_over_partitioning_in_pyiceberg(desilt, iceberg):
    iceberg.update_spec().add_identity(ODD).commit()
    iceberg.append(sales(0, 70, days=70))
    remedy = remedies(desilt, iceberg.location(), "over-partitioning")["coarser-partitions"]
    paste(remedy, table=iceberg)
    iceberg.append(sales(0, 70, days=70))
    assert_predicted(planned(iceberg) - 70, remedy)


def test_jobs_are_named_and_a_burst_gets_no_daily_rate(desilt, tmp_path):
    for n in range(2):
        for days, properties in [
            (8, CommitProperties(custom_metadata={"userMetadata": "nightly load"})),
            (1, CommitProperties(custom_metadata={"userMetadata": "ticker"})),
            (2, CommitProperties(app_transactions=[Transaction("mirror", n)])),
        ]:
            options = {"partition_by": ODD, "commit_properties": properties}
            write_deltalake(tmp_path, sales(0, 8, days), mode="append", **options)
    writers = desilt("why", tmp_path)["writers"]
    named = [(w.get("job") or w["id"], w["files_per_write"]) for w in writers]
    assert named == [("nightly load", 8), ("mirror", 2), ("ticker", 1)]
    text = desilt.run("why", tmp_path, "--all").stdout
    assert "last seen" in text
    assert "files a day" not in text


def test_a_fixed_writer_is_told_only_to_compact(desilt, tmp_path):
    rows = pa.Table.from_batches(sales(0, 150_000).to_batches(5000))
    for size in (1000, 1000, 1000, None, None):
        write_deltalake(tmp_path, rows, mode="append", target_file_size=size)
    (writer,) = desilt("why", tmp_path)["writers"]
    assert writer["improvement"].endswith("files a write until version 2, 1 since")
    causes = {cause["kind"]: cause for cause in desilt("why", tmp_path)["causes"]}
    (remedy,) = causes["shuffle-fanout"]["remedies"]
    assert in_shell(desilt, remedy["code"]).wait() == 0
    assert files(tmp_path) == 1
