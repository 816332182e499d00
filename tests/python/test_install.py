"""Installs outside the checkout, as a new user would, and runs the main job."""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from desilt import __version__
from support.faults import fragment
from support.subjects import DeltaSubject

ROOT = Path(__file__).resolve().parents[2]
IN_PYTHON = "import desilt, sys; desilt.compact(sys.argv[1]); print(desilt.find_binary())"


def output(*command, **options):
    return subprocess.check_output(list(map(str, command)), text=True, **options).strip()


def pip_install(python, *arguments):
    output(sys.executable, "-m", "pip", "--python", python, "install", "--quiet", *arguments)


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    dist = tmp_path_factory.mktemp("dist")
    platform = "/".join(output("go", "env", "GOOS", "GOARCH").split())
    # Without -trimpath, the build reuses what `make build` compiled.
    env = os.environ | {"GOFLAGS": output("go", "env", "GOFLAGS")}
    release = [sys.executable, ROOT / "scripts/release.py", "--platform", platform]
    output(*release, "--dist", dist, env=env)
    return dist


@pytest.fixture
def python(tmp_path):
    output(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    return tmp_path / "venv/bin/python"


@pytest.fixture
def compacts(tmp_path):
    """Checks that a command, run with only the given variables, compacts a table."""

    def check(*command, **env):
        table = DeltaSubject(tmp_path / f"table-{len(list(tmp_path.iterdir()))}")
        expected = fragment(table)
        said = output(*command, table.root, cwd=tmp_path, env={"PATH": ""} | env)
        assert table.rows() == expected and len(table.live_files()) == 2
        return said

    return check


def test_an_archive(dist, tmp_path, compacts):
    [archive] = dist.glob("*.tar.gz")
    digest = hashlib.sha256(archive.read_bytes()).hexdigest()
    assert f"{digest}  {archive.name}\n" in (dist / "SHA256SUMS").read_text()
    shutil.unpack_archive(archive, tmp_path)
    [program] = tmp_path.glob("desilt-*/desilt")
    assert (program.parent / "LICENSE").is_file()
    assert output(program, "--version").endswith(f" {__version__}")
    output("bash", "-n", input=output(program, "completion", "bash"))
    compacts(program, "compact")


def test_a_wheel(dist, python, tmp_path, compacts):
    [wheel] = dist.glob("*.whl")
    pip_install(python, "--no-index", wheel)
    compacts("desilt", "compact", PATH=str(python.parent))
    assert compacts(python, "-c", IN_PYTHON) == str(python.parent / "desilt")
    assert list(tmp_path.glob("venv/lib/*/site-packages/desilt/py.typed"))


def test_a_wheel_in_a_target_folder(dist, python, tmp_path, compacts):
    pip_install(python, "--no-index", "--target", tmp_path / "libs", *dist.glob("*.whl"))
    found = compacts(python, "-c", IN_PYTHON, PYTHONPATH=str(tmp_path / "libs"))
    assert found == str(tmp_path / "libs/bin/desilt")


def test_a_git_url(python, compacts):
    pip_install(python, f"git+{ROOT.as_uri()}")
    compacts("desilt", "compact", PATH=str(python.parent))
    assert compacts(python, "-c", IN_PYTHON) == str(python.parent / "desilt")
