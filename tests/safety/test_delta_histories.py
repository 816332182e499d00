from support.histories import REPARTITIONS, play_histories
from support.subjects import DeltaSubject


def test_histories_end_with_exactly_the_expected_rows(desilt, tmp_path):
    assert play_histories(desilt, DeltaSubject, tmp_path, default_count=40)


def test_histories_that_repartition_end_with_the_expected_rows(desilt, tmp_path):
    assert play_histories(desilt, DeltaSubject, tmp_path, 10, REPARTITIONS)
