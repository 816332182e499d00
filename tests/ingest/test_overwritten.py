import json
import random
import shutil

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake
from support.landing import lines


def test_rows_of_a_commit_that_another_engine_overwrote_are_loaded_again(delta):
    delta.drop("0.json", lines([{"id": 0}]))
    delta.ingest()
    rival_rows = pa.table({"id": [100]})
    for n in (1, 2, 3):
        delta.drop(f"{n}.json", lines([{"id": n}]))
        delta.ingest()
        max((delta.table / "_delta_log").glob("*.json")).unlink()
        write_deltalake(delta.table, rival_rows, mode="append")
        assert n not in delta.ids()
        assert delta.ingest()["files_read"] == 1
        assert delta.ids() == [*range(n + 1), *[100] * n]


def load(delta, *records, flags=()):
    """Loads one file, and returns the version of its commit."""
    delta.drop(f"{records[0]['id']}.json", lines(records))
    return int(delta.ingest(*flags)["version"])


def commit_path(table, version):
    return table / f"_delta_log/{version:020}.json"


def overwrite(delta, version):
    """Does what a writer does that found the version free a moment ago."""
    rival = {"commitInfo": {"operation": "WRITE", "timestamp": 1, "engineInfo": "rival"}}
    commit_path(delta.table, version).write_text(lines([rival]))


def data_files(delta, version):
    actions = map(json.loads, commit_path(delta.table, version).read_text().splitlines())
    return [delta.table / action["add"]["path"] for action in actions if "add" in action]


@pytest.mark.parametrize("checkpoint", [False, True])
def test_commits_overwritten_after_later_ones_come_back_without_their_source(delta, checkpoint):
    versions = [load(delta, {"id": n}) for n in range(5)]
    overwrite(delta, versions[1])
    overwrite(delta, versions[2])
    if checkpoint:
        DeltaTable(delta.table).create_checkpoint()
    for path in delta.source.iterdir():
        path.unlink()
    assert "overwrote" in delta.ingest("--dry-run")["warnings"][0]
    assert delta.ids() == [0, 3, 4]
    assert "overwrote" in delta.ingest()["warnings"][0]
    assert delta.ids() == [0, 1, 2, 3, 4]
    assert delta.ingest()["commits"] == 0


def test_rows_that_a_checkpoint_or_compaction_carried_on_are_not_doubled(delta):
    versions = [load(delta, {"id": n}) for n in range(3)]
    DeltaTable(delta.table).create_checkpoint()
    overwrite(delta, versions[1])
    assert delta.ingest()["commits"] == 0
    versions = [load(delta, {"id": n}) for n in (3, 4)]
    DeltaTable(delta.table).optimize.compact()
    overwrite(delta, versions[0])
    delta.ingest()
    assert delta.ids() == [0, 1, 2, 3, 4]


def test_columns_that_the_lost_commit_added_come_back(delta):
    load(delta, {"id": 0})
    version = load(delta, {"id": 1, "x": "a"}, flags=["--merge-schema"])
    load(delta, {"id": 2, "x": "b"})
    overwrite(delta, version)
    delta.ingest()
    assert [row["x"] for row in delta.rows()] == [None, "a", "b"]


def test_a_lost_commit_whose_files_were_vacuumed_is_loaded_again(delta):
    versions = [load(delta, {"id": n}) for n in range(4)]
    [path] = data_files(delta, versions[1])
    overwrite(delta, versions[1])
    path.unlink()
    assert delta.ingest()["files_read"] == 1
    assert delta.ids() == [0, 1, 2, 3]


def test_a_loss_that_cannot_be_made_good_fails_one_run(delta):
    versions = [load(delta, {"id": n}) for n in range(3)]
    overwrite(delta, versions[1])
    shutil.rmtree(delta.table / "_desilt/commits")
    assert "rows may be missing" in delta.error(code=5)
    assert delta.ingest()["commits"] == 0


def test_another_ingest_may_be_the_writer_that_overwrites(delta):
    load(delta, {"id": 0})
    delta.drop("9.json", lines([{"id": 9}]))
    rival_version = load(delta, {"id": 1})
    rival = commit_path(delta.table, rival_version).rename(delta.folder / "rival.json")
    (delta.source / "9.json").rename(delta.folder / "9.json")
    assert load(delta, {"id": 1}) == rival_version
    load(delta, {"id": 2})
    rival.replace(commit_path(delta.table, rival_version))
    (delta.folder / "9.json").rename(delta.source / "9.json")
    delta.ingest()
    assert delta.ids() == [0, 1, 2, 9]


def overwrite_by_ingest(delta, rival_ids):
    """Another ingest loads these files and overwrites the commit of file 1. File 9 is gone."""
    load(delta, {"id": 0})
    for n in rival_ids:
        delta.drop(f"{n}.json", lines([{"id": n}]))
    version = int(delta.ingest()["version"])
    rival = commit_path(delta.table, version).rename(delta.folder / "rival.json")
    (delta.source / "9.json").rename(delta.folder / "9.json")
    assert load(delta, {"id": 1}) == version
    load(delta, {"id": 2})
    rival.replace(commit_path(delta.table, version))


def test_the_rows_of_an_overwriting_ingest_stay_if_their_source_is_gone(delta):
    overwrite_by_ingest(delta, [9])
    delta.ingest()
    assert delta.ids() == [0, 1, 2, 9]
    (delta.folder / "9.json").rename(delta.source / "9.json")
    assert delta.ingest()["commits"] == 0


def test_rows_that_can_only_stay_with_some_that_are_doubled_fail_one_run(delta):
    overwrite_by_ingest(delta, [1, 9])
    assert "rows may be doubled" in delta.error(code=5)
    assert delta.ids() == [0, 1, 1, 2, 9]
    assert delta.ingest()["commits"] == 0


def test_the_rows_of_an_overwriting_ingest_stay_if_its_ledger_is_gone(delta):
    overwrite_by_ingest(delta, [9])
    (delta.table / f"_desilt/ingest/{2:020}.ledger").unlink()
    assert "rows may be doubled" in delta.error(code=5)
    assert delta.ids() == [0, 1, 2, 9]


@pytest.mark.parametrize("seed", range(2))
def test_any_overwrites_leave_each_row_once(delta, seed):
    chance = random.Random(seed)
    load(delta, {"id": 0, "day": 0}, flags=["--partition-by", "day"])
    for n in range(1, 30):
        newest = load(delta, {"id": n, "day": n % 3})
        for _ in range(chance.choice([0, 0, 1, 2])):
            overwrite(delta, max(1, newest - chance.randrange(4)))
    delta.ingest()
    assert delta.ids() == list(range(30))
    assert len(list(delta.table.glob("_desilt/commits/*/*"))) <= 20
    assert len(list(delta.table.glob("_desilt/ingest/*"))) <= 20
