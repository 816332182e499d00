"""Statistics, partition values and retention, as delta-rs sees them."""

import json
import math
import os
import time
import uuid
from datetime import datetime, timezone
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, QueryBuilder, write_deltalake
from support.delta_log import VACUUM_NOW, actions, commits, data_files, replay
from support.rows import delta_rs_rows

DAY = 86_400


def append_each(table, columns, **options):
    rows = pa.table(columns)
    for i in range(rows.num_rows):
        write_deltalake(table, rows.slice(i, 1), mode="append", **options)


def matching(table, condition):
    query = QueryBuilder().register("t", DeltaTable(table))
    return sorted(pa.table(query.execute(f"select id from t where {condition}"))["id"].to_pylist())


def edit_log(table, change):
    for path, commit in zip(sorted(table.glob("_delta_log/*.json")), commits(table), strict=True):
        for add in actions(commit, "add"):
            change(add)
        path.write_text("".join(json.dumps(action) + "\n" for action in commit))


def age(days, *paths):
    for path in paths:
        os.utime(path, (time.time() - days * DAY,) * 2)


def test_nan_and_infinity_leave_no_bounds(desilt, tmp_path):
    append_each(tmp_path, {"id": [0, 1, 2], "x": [1.0, math.nan, math.inf]})
    desilt("compact", tmp_path)
    (add,) = replay(tmp_path).values()
    stats = json.loads(add["stats"], parse_constant=pytest.fail)
    assert stats["minValues"] == {"id": 0} and stats["maxValues"] == {"id": 2}
    assert matching(tmp_path, "x = 1") == [0]
    assert matching(tmp_path, "isnan(x)") == [1]
    assert 2 in matching(tmp_path, "x > 5")


@pytest.mark.parametrize("as_struct", [False, True])
def test_bounds_enclose_exact_values_in_checkpoints_too(desilt, checkpoint, tmp_path, as_struct):
    moment = datetime(2024, 1, 31, 12, 0, 0, 700, timezone.utc)
    columns = {
        "id": [0, 1],
        "d": pa.array([Decimal(123456789012345679)] * 2, pa.decimal128(18)),
        "t": [moment] * 2,
        "s": ["é" * 40 + "z"] * 2,
    }
    settings = {
        "delta.checkpoint.writeStatsAsStruct": str(as_struct).lower(),
        "delta.checkpoint.writeStatsAsJson": str(not as_struct).lower(),
    }
    append_each(tmp_path, columns, configuration=settings)
    desilt("compact", tmp_path)
    for _ in ("commit", "checkpoint"):
        (add,) = pa.table(DeltaTable(tmp_path).get_add_actions(flatten=True)).to_pylist()
        assert add["min.d"] == add["max.d"] == 123456789012345679
        assert add["min.t"] <= moment <= add["max.t"]
        assert add["min.s"] <= columns["s"][0] <= add["max.s"]
        assert matching(tmp_path, "d = 123456789012345679") == [0, 1]
        assert matching(tmp_path, "t = '2024-01-31T12:00:00.000700Z'") == [0, 1]
        checkpoint(tmp_path, alone=True)


def test_odd_partition_values_round_trip(desilt, checkpoint, tmp_path, monkeypatch):
    values = ["a b", "a+b", None, "a%20b", "10:30", "x/y=z", "é?#"]
    table = tmp_path / "a table"
    append_each(table, {"id": range(2 * len(values)), "p": values * 2}, partition_by=["p"])
    before = delta_rs_rows(table)
    monkeypatch.chdir(tmp_path)
    assert desilt("compact", "a table")["files_added"] == len(values)
    checkpoint(table)
    assert desilt("vacuum", "./a table/", *VACUUM_NOW)["files_deleted"] == 2 * len(values)
    assert delta_rs_rows(table) == before and data_files(table) == replay(table).keys()


def test_one_timestamp_spelled_two_ways_is_one_partition(desilt, tmp_path):
    noon = datetime(2024, 1, 31, 12, tzinfo=timezone.utc)
    append_each(tmp_path, {"id": [0, 1, 2], "t": [noon] * 3}, partition_by=["t"])
    spellings = ["2024-01-31 12:00:00", "2024-01-31 12:00:00.000000", "2024-01-31T12:00:00Z"]
    edit_log(tmp_path, lambda add: add.update(partitionValues={"t": spellings.pop()}))
    before = delta_rs_rows(tmp_path)
    desilt("compact", tmp_path)
    assert len(replay(tmp_path)) == 1 and delta_rs_rows(tmp_path) == before


def test_old_files_stay_for_the_retention_after_their_removal(desilt, tmp_path):
    append_each(tmp_path, {"id": [0, 1]})
    age(365, *tmp_path.glob("*.parquet"))
    desilt("compact", tmp_path)
    uncommitted, abandoned = (f"part-00000-{uuid.uuid4()}-c000.parquet" for _ in range(2))
    for name in (uncommitted, abandoned):
        pq.write_table(pa.table({"id": [9]}), tmp_path / name)
    age(8, tmp_path / abandoned)
    stored = data_files(tmp_path)
    desilt.run("vacuum", tmp_path, "--retain", "1h", code=3)
    desilt("vacuum", tmp_path)
    assert stored - data_files(tmp_path) == {abandoned}
    assert delta_rs_rows(tmp_path, version=1) == delta_rs_rows(tmp_path)


@pytest.mark.parametrize(("expired", "oldest_kept"), [(5, 2), (8, 5)])
def test_retained_versions_open_after_log_cleanup(desilt, tmp_path, expired, oldest_kept):
    append_each(tmp_path, {"id": range(8)}, configuration={"delta.checkpointInterval": "3"})
    age(31, *sorted(tmp_path.glob("_delta_log/*.json"))[:expired])
    desilt("vacuum", tmp_path)
    assert int(min(tmp_path.glob("_delta_log/0*")).name[:20]) == oldest_kept
    for version in range(oldest_kept, 8):
        assert sum(delta_rs_rows(tmp_path, version).values()) == version + 1


def test_analyze_gives_readers_statistics_and_changes_no_data(desilt, tmp_path):
    append_each(tmp_path, {"id": [3, 4], "s": ["a", None]})
    edit_log(tmp_path, lambda add: add.pop("stats"))
    before = delta_rs_rows(tmp_path)
    assert desilt("analyze", tmp_path)["files_analyzed"] == 2
    adds = pa.table(DeltaTable(tmp_path).get_add_actions(flatten=True)).to_pylist()
    assert sorted((add["max.id"], add["null_count.s"]) for add in adds) == [(3, 0), (4, 1)]
    assert not any(add["dataChange"] for add in actions(commits(tmp_path)[-1], "add"))
    assert desilt("analyze", tmp_path)["files_analyzed"] == 0
    assert delta_rs_rows(tmp_path) == before
