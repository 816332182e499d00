"""Desilt's own table properties can be set on every format that has properties."""

from deltalake import DeltaTable
from support.faults import fragment
from support.iceberg import IcebergSubject
from support.tables import delta_of, noise

SET_GAP = "ALTER TABLE {} SET TBLPROPERTIES ('desilt.merge-gap' = '{}')"


def test_the_merge_gap_is_checked_and_set_on_delta(desilt, tmp_path):
    table = delta_of(tmp_path / "t", [noise(0, 10)])
    name = f"delta.`{table}`"
    assert "not a duration" in desilt.run("sql", SET_GAP.format(name, "soon"), code=2).stderr
    for gap in ["10s", "0s"]:
        desilt("sql", SET_GAP.format(name, gap))
        assert DeltaTable(table).metadata().configuration["desilt.merge-gap"] == gap


def test_the_merge_gap_is_checked_and_set_on_iceberg(desilt, tmp_path):
    subject = IcebergSubject(tmp_path)
    fragment(subject)
    refused = desilt.run("sql", SET_GAP.format(subject.name, "soon"), env=subject.env, code=2)
    assert "not a duration" in refused.stderr
    desilt("sql", SET_GAP.format(subject.name, "10s"), env=subject.env)
    assert subject.load().properties["desilt.merge-gap"] == "10s"
