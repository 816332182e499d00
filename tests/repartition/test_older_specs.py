"""`auto` merges the small files of an older Iceberg spec into the current one."""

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
