import pytest
from support.histories import COMPACTIONS, REPARTITIONS, play_histories
from support.iceberg import IcebergSubject


@pytest.mark.parametrize(
    ("count", "flags"), [(15, COMPACTIONS), (4, REPARTITIONS)], ids=["compact", "repartition"]
)
def test_histories_end_with_exactly_the_expected_rows(desilt, postgresql, tmp_path, count, flags):
    # A stalled process would hold SQLite's lock against every other writer.
    def subject(root):
        return IcebergSubject(root, {"uri": postgresql, "warehouse": f"file://{root}"})

    assert play_histories(desilt, subject, tmp_path, count, flags)
