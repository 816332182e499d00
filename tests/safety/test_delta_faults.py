import pytest
from support.faults import MODES, expected_ops, fail_each_call
from support.subjects import DeltaSubject

CALLS = {
    "compact": {"List", "ReadAt", "Create", "Write", "Close", "CreateIfAbsent"},
    "repartition": {"List", "ReadAt", "Create", "Write", "Close", "Stat", "CreateIfAbsent"},
    "undo": {"List", "Open", "Stat", "CreateIfAbsent"},
    "undo-repartition": {"List", "ReadAt", "Create", "Write", "Close", "Stat", "CreateIfAbsent"},
    "vacuum": {"List", "Delete"},
}


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("command", CALLS)
def test_each_storage_call_fails_in_turn(desilt, tmp_path, command, mode):
    failed = fail_each_call(desilt, DeltaSubject(tmp_path / "t"), command, mode)
    assert expected_ops(CALLS[command], mode) <= set(failed)
