from support.catalogs import postgres
from support.histories import play_histories
from support.iceberg import IcebergSubject


def test_histories_end_with_exactly_the_expected_rows(desilt, tmp_path):
    # A stalled process would hold SQLite's lock against every other writer.
    with postgres() as uri:

        def subject(root):
            return IcebergSubject(root, {"uri": uri, "warehouse": f"file://{root}"})

        assert play_histories(desilt, subject, tmp_path, default_count=15)
