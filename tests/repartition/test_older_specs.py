"""`auto` and `plan` merge the small files of an older Iceberg spec into the current one."""

import json

import pytest
from support.iceberg import IcebergSubject

ROWS = [(n, "abcd"[n % 4], n) for n in range(12)]
# The table is created without partitions, so that is the spec that it returns to.
OLD, NEW = 1, 0


@pytest.fixture
def table(tmp_path):
    table = IcebergSubject(tmp_path / "lake")
    table.create(ROWS)
    with table.load().update_spec() as spec:
        spec.remove_field("part")
    return table


def specs_of_files(table):
    return [task.file.spec_id for task in table.load().scan().plan_files()]


def test_auto_moves_them(desilt, table):
    desilt("auto", table.name, "--once", "--dry-run", env=table.env)
    assert specs_of_files(table) == [OLD] * 4
    desilt("auto", table.name, "--once", env=table.env)
    assert specs_of_files(table) == [NEW] and table.rows() == ROWS


@pytest.fixture
def commit(desilt, table, tmp_path):
    """Plans and runs the move, and returns its last step."""
    plan, results = tmp_path / "plan.jsonl", tmp_path / "results"
    assert desilt("plan", table.name, plan, env=table.env)["task_count"] == 1
    assert json.loads(plan.read_text().splitlines()[0])["desilt_plan"] == 2
    desilt("task", plan, "--results", results, env=table.env)
    return lambda code=0: desilt("commit", plan, results, env=table.env, code=code)


def test_a_plan_moves_them_once(table, commit):
    assert commit()["files_removed"] == 4
    assert commit()["commits"] == 0
    assert specs_of_files(table) == [NEW] and table.rows() == ROWS


def test_a_planned_move_is_lost_if_the_spec_changes_again(table, commit):
    with table.load().update_spec() as spec:
        spec.add_identity("value")
    commit(code=4)
    assert specs_of_files(table) == [OLD] * 4 and table.rows() == ROWS
