from support.histories import play_histories
from support.iceberg import IcebergSubject


def test_histories_end_with_exactly_the_expected_rows(desilt, postgresql, tmp_path):
    # A stalled process would hold SQLite's lock against every other writer.
    def subject(root):
        return IcebergSubject(root, {"uri": postgresql, "warehouse": f"file://{root}"})

    assert play_histories(desilt, subject, tmp_path, default_count=15)
