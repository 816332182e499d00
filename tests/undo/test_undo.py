"""Undo on tables that delta-rs and PyIceberg write and judge."""

import os
import random
import re
import subprocess

import desilt as package
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, Field, PostCommitHookProperties
from pyiceberg.types import LongType
from support.faults import VACUUM_ALL, faulty_binary, fragment, original_names
from support.iceberg import IcebergSubject
from support.subjects import DeltaSubject


@pytest.fixture(params=[DeltaSubject, IcebergSubject], ids=["delta", "iceberg"])
def subject(request, tmp_path):
    return request.param(tmp_path / "t")


@pytest.fixture
def run(desilt, subject):
    return lambda command, *flags, code=0: desilt(
        command, subject.name, *flags, code=code, env=subject.env
    )


def contents(subject):
    files = (path for path in subject.root.rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in files}


def refusal(run, subject):
    before = contents(subject)
    message = run("undo", code=3)["error"]["message"]
    assert run("undo", "--dry-run", code=3)["error"]["kind"] == "refused"
    assert contents(subject) == before
    return message


def forget_runs(subject):
    """Makes the commits look like those of the first release, which recorded no run."""
    for path in subject.root.rglob("*.json"):
        path.write_text(re.sub(r'"desilt\.run[\w-]*": ?"[^"]*", ?', "", path.read_text()))


def test_the_old_files_return_beside_what_was_written_since(run, subject):
    rows = fragment(subject)
    old = subject.live_files()
    compacted = run("compact")
    outputs = subject.live_files()
    subject.append([(30, "a", 30)])
    appended = sorted({*subject.live_files()} - {*outputs})
    stored = contents(subject)

    preview = run("undo", "--dry-run")
    assert contents(subject) == stored
    result = run("undo")

    assert result == preview | {"dry_run": False, "version": result["version"]}
    assert result["undone"] == [compacted["version"]]
    assert (result["files_restored"], result["files_removed"]) == (len(old), 2)
    assert result["bytes_restored"] == compacted["bytes_removed"]
    assert original_names(subject) == sorted(old + appended)
    run("vacuum", *VACUUM_ALL)
    assert subject.rows() == [*rows, (30, "a", 30)]
    assert run("compact")["files_removed"] == len(old) + 1
    assert subject.rows() == [*rows, (30, "a", 30)]


def test_a_second_undo_does_nothing_unless_it_names_the_earlier_compaction(run, subject):
    rows = fragment(subject)
    old = subject.live_files()
    assert run("undo")["undone"] == []
    first = run("compact")["version"]
    merged = subject.live_files()
    run("compact", "--sort", "value desc")
    assert "changed or removed" in run("undo", "--compaction", first, code=3)["error"]["message"]

    run("undo")
    again = run("undo")

    assert again["undone"] == [] and f"--compaction {first}" in again["notes"][0]
    assert original_names(subject) == merged
    assert run("undo", "--compaction", first)["undone"] == [first]
    assert original_names(subject) == old and subject.rows() == rows
    assert "no compaction" in run("undo", "--compaction", "77", code=2)["error"]["message"]


def test_all_commits_of_a_run_are_undone_as_one(desilt, run, subject, tmp_path):
    rows = fragment(subject)
    old = subject.live_files()
    plan = tmp_path / "plan.jsonl"
    results = tmp_path / "results"
    run("plan", plan)
    for index, code in enumerate((5, 0)):
        desilt("task", plan, "--index", index, "--results", results, env=subject.env)
        desilt("commit", plan, results, code=code, env=subject.env)
        rows.append((30 + index, "c", 0))
        subject.append(rows[-1:])

    assert len(run("undo")["undone"]) == 2

    assert {*old} < {*original_names(subject)} and len(subject.live_files()) == len(old) + 2
    assert subject.rows() == rows


def test_runs_of_the_first_release_are_told_apart(run, subject):
    rows = fragment(subject)
    run("compact")
    subject.append([(30, "a", 30)])
    old = subject.live_files()
    # The second commit merges the outputs of the first again, as the second pass of a run does.
    versions = [run("compact", "--full")["version"] for _ in range(2)]
    forget_runs(subject)

    assert run("undo")["undone"] == versions

    assert original_names(subject) == old and subject.rows() == [*rows, (30, "a", 30)]


def test_a_random_history_keeps_its_rows(run, subject):
    chance = random.Random(12)
    rows = fragment(subject)
    compactions = []
    undone = 0
    for n in range(30, 44):
        rows.append((n, chance.choice("ab"), n))
        subject.append(rows[-1:])
        if chance.random() < 0.2:
            gone = rows.pop(chance.randrange(len(rows)))[0]
            subject.delete(gone, gone + 1)
        if not compactions or chance.random() < 0.5:
            where = f"part = '{chance.choice('ab')}'"
            compactions.append(run("compact", "--full", "--where", where)["version"])
            continue
        result = run("undo", "--compaction", chance.choice(compactions[-2:]), code=None)
        assert "error" not in result or result["error"]["kind"] == "refused"
        undone += bool(result.get("undone"))
        assert subject.rows() == rows
    assert undone > 1


def test_vacuumed_files_are_a_refusal(run, subject):
    fragment(subject)
    run("compact")
    run("vacuum", *VACUUM_ALL)
    assert "vacuum" in refusal(run, subject)


@pytest.mark.parametrize("damage", ["gone", "bytes"])
def test_one_missing_or_damaged_file_is_a_refusal(run, subject, damage):
    fragment(subject)
    old = next(subject.root.rglob(subject.live_files()[0]))
    run("compact")
    old.unlink()
    if damage == "bytes":
        old.write_bytes(b"PAR1")
    message = refusal(run, subject)
    assert old.name in message and damage in message


def test_a_rewritten_output_is_a_refusal(run, subject):
    fragment(subject)
    run("compact")
    subject.delete(0, 1)
    assert "changed or removed" in refusal(run, subject)


@pytest.mark.parametrize("subject", [IcebergSubject], indirect=True)
def test_vacuum_deletes_the_copies_of_a_killed_undo(run, subject):
    fragment(subject)
    run("compact")
    command = [faulty_binary(), "undo", subject.name, "2", "crash", "Close"]
    subprocess.run(command, env=os.environ | subject.env, capture_output=True, check=False)
    assert any("-undo" in name for name in subject.stored_files())
    run("vacuum", *VACUUM_ALL)
    assert subject.stored_files() == subject.live_files()


@pytest.mark.parametrize("subject", [IcebergSubject], indirect=True)
@pytest.mark.parametrize("freed_by", ["drop", "rename"])
def test_imported_files_do_not_return_once_a_new_column_has_their_name(run, subject, freed_by):
    rows = pa.table({"id": [1], "secret": [7]})
    files = [subject.root / f"{n}.parquet" for n in range(2)]
    for file in files:
        pq.write_table(rows, file)
    table = subject.catalog.create_table(subject.identifier, rows.schema)
    table.add_files([f"file://{file}" for file in files])
    assert run("compact")["files_removed"] == 2
    subject.load().update_schema().add_column("other", LongType()).commit()
    assert run("undo", "--dry-run")["undone"]

    change = subject.load().update_schema()
    if freed_by == "drop":
        change.delete_column("secret").commit()
    else:
        change.rename_column("secret", "former").commit()
    subject.load().update_schema().add_column("secret", LongType()).commit()

    assert subject.load().scan().to_arrow()["secret"].to_pylist() == [None, None]
    assert "column secret has been added" in refusal(run, subject)


def test_why_blames_the_same_writers_after_an_undo(run, subject):
    subject.create([(0, "a", 0)])
    for n in range(1, 12):
        subject.append([(n, "a", n)])

    def writers():
        found = run("why")["writers"]
        return [(one["name"], one["small_files"]) for one in found if one["small_files"]]

    before = writers()
    run("compact")
    run("undo")
    assert before and writers() == before


def test_the_python_package_undoes(desilt, subject, monkeypatch):
    monkeypatch.setenv("DESILT_BINARY", str(desilt.binary))
    fragment(subject)
    compacted = package.compact(subject.name, env=subject.env)
    result = package.undo(subject.name, compaction=compacted.version, env=subject.env)
    assert (result.undone, result.files_restored) == ([compacted.version], compacted.files_removed)


@pytest.mark.parametrize("subject", [DeltaSubject], indirect=True)
class TestDelta:
    def test_statistics_come_back_from_a_checkpoint(self, run, subject):
        def adds():
            listed = pa.table(DeltaTable(subject.name).get_add_actions(flatten=True))
            return listed.sort_by("path").to_pylist()

        fragment(subject)
        before = adds()
        DeltaTable(subject.name).create_checkpoint()
        log = sorted((subject.root / "_delta_log").glob("0*.json"))
        for path in log[:-1]:
            path.unlink()
        run("compact")
        DeltaTable(subject.name).create_checkpoint()
        run("undo")
        assert adds() == before and before[0]["max.id"] is not None

    def test_a_cleaned_log_is_a_refusal(self, run, subject):
        fragment(subject)
        version = int(run("compact")["version"])
        DeltaTable(subject.name).create_checkpoint()
        for path in (subject.root / "_delta_log").glob("0*"):
            if int(path.name[:20]) < version:
                path.unlink()
        assert "cleaned up" in refusal(run, subject)

    def test_a_vacuum_under_way_cannot_take_the_files_that_return(self, run, subject):
        rows = fragment(subject)
        old = {path: path.read_bytes() for path in subject.root.rglob("*.parquet")}
        run("compact")
        DeltaTable(subject.name).vacuum(
            0,
            dry_run=False,
            enforce_retention_duration=False,
            post_commithook_properties=PostCommitHookProperties(create_checkpoint=False),
        )
        # Go back to when delta-rs had committed its start, and deleted nothing.
        max((subject.root / "_delta_log").glob("0*.json")).unlink()
        for path, content in old.items():
            path.write_bytes(content)

        assert "as copies" in run("undo")["notes"][0]

        for path in old:
            path.unlink()
        assert subject.rows() == rows

    def test_a_restore_is_a_refusal(self, run, subject):
        fragment(subject)
        version = int(run("compact")["version"])
        DeltaTable(subject.name).restore(version - 1)
        assert "back in the table" in refusal(run, subject)

    def test_a_new_column_is_a_refusal_only_if_an_old_file_holds_it(self, run, subject):
        fragment(subject)
        old = next(subject.root.rglob(subject.live_files()[0]))
        run("compact")
        DeltaTable(subject.name).alter.add_columns([Field("other", "long")])
        assert run("undo", "--dry-run")["undone"]

        # The first release compacted files that hold more than the schema. A rename keeps the size.
        old.write_bytes(old.read_bytes().replace(b"value", b"OTHER"))
        assert "column other has been added" in refusal(run, subject)
