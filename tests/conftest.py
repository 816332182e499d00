"""Fixtures that every end-to-end test shares: the binary, Spark and the public test tables."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from support.spark import start_spark

ROOT = Path(__file__).resolve().parent.parent
BINARY = Path(os.environ.get("DESILT_BINARY", ROOT / "bin" / "desilt"))

# No test may look for cloud credentials outside this machine.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
os.environ["TZ"] = "UTC"


class Desilt:
    """Runs the built binary. Calling it adds --json and returns the parsed result."""

    binary = BINARY

    def run(self, *args, code=0, env=None):
        done = subprocess.run(
            [BINARY, *map(str, args)],
            capture_output=True,
            text=True,
            env={**os.environ, **(env or {})},
            check=False,
        )
        assert code is None or done.returncode == code, (done.returncode, done.stderr)
        return done

    def peak_memory(self, *args):
        """Returns the most bytes that a run held, as GNU time reports them."""
        command = ["time", "--format=%M", BINARY, *map(str, args)]
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        return int(done.stderr.split()[-1]) << 10

    def __call__(self, *args, code=0, env=None):
        return json.loads(self.run(*args, "--json", code=code, env=env).stdout)


@pytest.fixture(scope="session")
def desilt():
    return Desilt()


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    session = start_spark(tmp_path_factory.mktemp("spark"))
    yield session
    session.stop()


@pytest.fixture(scope="session")
def fixtures():
    if "DESILT_FIXTURES" not in os.environ:
        pytest.skip("set DESILT_FIXTURES to a folder of public test tables")
    return Path(os.environ["DESILT_FIXTURES"])
