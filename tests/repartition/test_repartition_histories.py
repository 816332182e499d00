import pytest
from support.histories import REPARTITIONS, play_histories
from support.iceberg import IcebergSubject
from support.subjects import DeltaSubject


@pytest.mark.parametrize(("subject", "count"), [(DeltaSubject, 12), (IcebergSubject, 4)])
def test_histories_that_repartition_end_with_the_expected_rows(desilt, tmp_path, subject, count):
    assert play_histories(desilt, subject, tmp_path, count, REPARTITIONS)
