import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory):
    """Checkpoints a table. With `alone`, older log files go, so that readers must rely on it."""
    binary = tmp_path_factory.mktemp("bin") / "checkpoint"
    source = Path(__file__).parent / "checkpoint"
    subprocess.run(["go", "build", "-o", binary, "."], cwd=source, check=True)

    def write(table, alone=False):
        subprocess.run([binary, table], check=True)
        log = table / "_delta_log"
        newest = max(log.glob("?" * 20 + ".json")).stem
        assert list(log.glob(f"{newest}.checkpoint.*"))
        for path in log.glob("0*") if alone else []:
            if path.name < newest or path.suffix == ".crc":
                path.unlink()

    return write
