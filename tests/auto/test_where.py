"""Rules that keep compaction to some partitions."""

import pytest
from support.iceberg import IcebergSubject
from support.subjects import DeltaSubject

NOW = ["--once", "--settle-after", "0s"]


def two_partitions(kind, root):
    table = kind(root)
    table.create([(0, "a", 0), (1, "b", 0)])
    table.append([(2, "a", 0), (3, "b", 0)])
    return table


@pytest.mark.parametrize("kind", [DeltaSubject, IcebergSubject])
def test_a_rule_selects_partitions_and_overrides_the_flag(desilt, tmp_path, kind):
    table = two_partitions(kind, tmp_path / "t")
    before = table.rows()
    config = tmp_path / "desilt.yaml"
    config.write_text(f"auto:\n  rules:\n    - match: {table.name}\n      where: part = 'b'\n")

    def compacted(*args):
        result = desilt("auto", table.name, *NOW, "--where", "part = 'a'", *args, env=table.env)
        return [task["partition"] for d in result["decisions"] for task in d.get("tasks", [])]

    assert compacted("--config", config) == ["part=b"]
    assert compacted("--config", config) == []
    assert compacted() == ["part=a"]
    assert table.rows() == before


def test_a_bad_condition_is_named_and_changes_nothing(desilt, tmp_path):
    table = two_partitions(DeltaSubject, tmp_path / "t")
    for where, word in [("part = ", "cannot filter by"), ("nowhere = 1", "nowhere")]:
        assert word in desilt.run("auto", table.name, *NOW, "--where", where, code=2).stderr
    assert len(table.live_files()) == 4
