"""Random lakes lose nothing that is needed, and keep no garbage. DESILT_LAKES sets how many."""

import os

import pytest
from support.lakes import Lake, pass_time

SEEDS = range(int(os.environ.get("DESILT_LAKES", "2")))
# Some tables are rightly refused.
DONE_OR_REFUSED = (0, 3)


@pytest.fixture(params=SEEDS)
def lake(desilt, tmp_path, request):
    lake = Lake(desilt, tmp_path, request.param)
    lake.grow()
    pass_time(lake.root)
    return lake


def left(members):
    return [path for m in members if not m.entangled for path in m.garbage if path.exists()]


def test_auto_harms_no_table_and_no_file_of_a_user(lake):
    before = lake.contents()
    # The second round deletes what the first compacted.
    for _ in range(2):
        result = lake.auto("--settle-after", "0s", code=None)
        assert [d for d in result["decisions"] if d["outcome"] == "failed"] == []
        assert lake.contents() == before
        assert [path for path in lake.users_files if not path.exists()] == []
        assert left(m for m in lake.members if m.format == "iceberg" or not m.nested) == []
        pass_time(lake.root)


def test_vacuum_harms_only_tables_that_it_cannot_see(desilt, lake):
    seen = [member for member in lake.members if not member.unseen]
    before = [member.read() for member in seen]
    for member in lake.members:
        done = desilt.run("vacuum", member.name, code=None, env=lake.env)
        assert member.unseen or done.returncode in DONE_OR_REFUSED, done.stderr

    assert [member.read() for member in seen] == before
    assert [path for path in lake.users_files if not path.exists()] == []
    assert left(lake.members) == []
