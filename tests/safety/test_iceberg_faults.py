import pytest
from support.faults import MODES, expected_ops, fail_each_call
from support.iceberg import IcebergSubject

CALLS = {
    "compact": {"Open", "ReadAt", "Create", "Write", "Close"},
    "repartition": {"Open", "ReadAt", "Create", "Write", "Close"},
    "undo": {"Open", "Stat", "Create", "Write", "Close"},
    "vacuum": {"List", "Delete"},
}


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("command", CALLS)
def test_each_storage_call_fails_in_turn(desilt, tmp_path, command, mode):
    failed = fail_each_call(desilt, IcebergSubject(tmp_path / "t"), command, mode)
    assert expected_ops(CALLS[command], mode) <= set(failed)
