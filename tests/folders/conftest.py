import pytest
from support.folders import data_files


@pytest.fixture
def root(tmp_path):
    (tmp_path / "in").mkdir()
    return tmp_path / "in"


@pytest.fixture
def compact(desilt, root):
    """Compacts into a copy, and returns its files. The result's notes are left in `notes`."""

    def run(*flags):
        result = desilt("compact", root, "--out", root.parent / "out", *flags)
        run.notes = " ".join(result.get("notes") or [])
        return data_files(root.parent / "out")

    return run
