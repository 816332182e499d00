"""Plan, task and commit as separate processes."""

import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.faults import VACUUM_ALL, fragment
from support.subjects import DeltaSubject


class Job:
    def __init__(self, desilt, scratch):
        self.desilt = desilt
        self.plan = scratch / "plan.jsonl"
        self.results = scratch / "results"

    def write_plan(self, table, *flags):
        return self.desilt("plan", table, self.plan, *flags)["task_count"]

    def run(self, index, code=0):
        return self.desilt(
            "task", self.plan, "--index", index, "--results", self.results, code=code
        )

    def commit(self, *flags, code=0):
        return self.desilt("commit", self.plan, self.results, *flags, code=code)


@pytest.fixture
def job(desilt, tmp_path):
    job = Job(desilt, tmp_path)
    job.table = DeltaSubject(tmp_path / "t")
    job.expected = fragment(job.table)
    assert job.write_plan(job.table.name) == 2
    return job


def test_repeated_attempts_and_commits_never_double_a_row(job):
    stored = len(job.table.stored_files())
    for index in (0, 1, 0, 0):
        job.run(index)
    assert job.commit("--dry-run")["files_added"] == 2 and len(job.table.live_files()) == 7
    assert job.commit()["rows"] == len(job.expected)
    assert len(job.table.stored_files()) == stored + 2
    job.run(1)
    again = job.commit()
    assert (again["commits"], again["tasks_done_before"]) == (0, 2)
    assert job.table.rows() == job.expected and len(job.table.live_files()) == 2


def test_a_late_commit_of_other_attempts_deletes_nothing(job, desilt, tmp_path):
    late = tmp_path / "late.json"
    late.write_text(desilt.run("task", job.plan).stdout)
    job.run("0,1")
    job.commit()
    desilt("commit", job.plan, late, code=4)
    desilt("compact", job.table.name, "--full")
    stored = job.table.stored_files()
    job.commit()
    assert job.table.stored_files() == stored and job.table.rows() == job.expected


def test_missing_tasks_can_be_committed_later(job):
    assert job.commit(code=1)["tasks_missing"] == [0, 1]
    job.run(1)
    assert job.commit(code=5)["tasks_missing"] == [0]
    job.run(0)
    assert job.commit()["tasks_done_before"] == 1
    assert job.table.rows() == job.expected and len(job.table.live_files()) == 2


def test_a_conflict_costs_only_the_task_that_it_touched(job):
    job.run("0,1")
    job.table.delete(1, 2)
    job.table.append([(99, "a", 99)])
    result = job.commit(code=5)
    assert (result["tasks_lost"], result["files_added"]) == (1, 1)
    assert job.table.rows() == [row for row in job.expected if row[0] != 1] + [(99, "a", 99)]


def test_output_that_was_vacuumed_is_never_committed(job, desilt):
    job.run("0,1")
    desilt("vacuum", job.table.name, *VACUUM_ALL)
    assert "not as it was written" in job.commit(code=1)["error"]["message"]
    assert job.table.rows() == job.expected
    job.run("0,1")
    assert job.commit()["files_added"] == 2 and job.table.rows() == job.expected


def test_wrong_results_are_turned_away(job):
    job.run("0,1")
    [path] = job.results.iterdir()
    report = json.loads(path.read_text())
    report["tasks"][0]["added"] = []
    path.write_text(json.dumps(report))
    assert "0 rows instead of" in job.commit(code=3)["error"]["message"]
    job.write_plan(job.table.name)
    assert "belongs to the plan" in job.commit(code=2)["error"]["message"]
    assert "no task 2" in job.run(2, code=2)["error"]["message"]
    assert len(job.table.live_files()) == 7


@pytest.mark.parametrize("copy", [False, True])
def test_plain_folders(desilt, tmp_path, copy):
    folder = tmp_path / "folder"
    job = Job(desilt, tmp_path)
    folder.mkdir()
    for n in range(3):
        pq.write_table(pa.table({"id": [n]}), folder / f"{n}.parquet")
    out = tmp_path / "out" if copy else folder
    assert job.write_plan(folder, *(["--out", out] if copy else ["--in-place"])) == 1
    job.run(0)
    job.run(0)
    assert job.commit()["files_added"] == 1
    job.commit(code=3 if copy else 0)
    [merged] = Path(out).rglob("*.parquet")
    assert sorted(pq.read_table(merged)["id"].to_pylist()) == [0, 1, 2]
