"""Fixtures that every end-to-end test shares: the binary, Spark and the public test tables."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.parts import (
    pytest_collection_modifyitems,  # noqa: F401
    pytest_runtest_setup,  # noqa: F401
    require_full,
)
from support.spark import start_spark

ROOT = Path(__file__).resolve().parent.parent
BINARY = Path(os.environ.get("DESILT_BINARY", ROOT / "bin" / "desilt"))

# No test may look for cloud credentials outside this machine.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
os.environ["TZ"] = "UTC"

# A child's peak memory starts at its parent's, so a small process has to stand in between.
PRINT_PEAK_KILOBYTES = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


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
        """Returns the most bytes that a run held."""
        command = [sys.executable, "-I", "-c", PRINT_PEAK_KILOBYTES, BINARY, *map(str, args)]
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        return int(done.stdout) << 10

    def __call__(self, *args, code=0, env=None):
        return json.loads(self.run(*args, "--json", code=code, env=env).stdout)


@pytest.fixture(scope="session")
def desilt():
    return Desilt()


def find_program(name):
    require_full(name)
    path = shutil.which(name)
    assert path, f"{name} is not on the PATH: see CONTRIBUTING.md"
    return path


@pytest.fixture(scope="session")
def java():
    """Every fixture that starts a JVM uses this one."""
    return find_program("java")


@pytest.fixture(scope="session")
def chromium():
    return find_program("chromium")


@pytest.fixture(scope="module")
def postgresql():
    """The SQLAlchemy URL of a database that is empty when the module starts."""
    from support.catalogs import postgres

    with postgres() as uri:
        yield uri


@pytest.fixture(scope="session")
def spark(java, tmp_path_factory):
    session = start_spark(tmp_path_factory.mktemp("spark"))
    yield session
    session.stop()


@pytest.fixture(scope="session")
def fixtures():
    if "DESILT_FIXTURES" not in os.environ:
        pytest.skip("set DESILT_FIXTURES to a folder of public test tables")
    return Path(os.environ["DESILT_FIXTURES"])
