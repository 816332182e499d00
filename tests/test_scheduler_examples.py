"""Runs the command lines of the scheduler examples in deploy/ on a local lake."""

import ast
import os
import subprocess
from pathlib import Path

import pytest
import yaml
from support.faults import fragment
from support.subjects import DeltaSubject

DEPLOY = Path(__file__).resolve().parent.parent / "deploy"


@pytest.fixture
def lake(tmp_path, monkeypatch):
    """A lake with one fragmented table, which must end up compacted and with the same rows."""
    table = DeltaSubject(tmp_path / "my lake" / "sales")
    expected = fragment(table)
    # The table is tiny, partitioned and was written just now.
    config = tmp_path / "desilt.yaml"
    config.write_text("auto: {settle-after: 0s}\nhealth: {partitioned-table: 1KB}\n")
    monkeypatch.setenv("DESILT_CONFIG", str(config))
    yield tmp_path / "my lake"
    assert table.rows() == expected
    assert len(table.live_files()) == 2


def test_the_airflow_dags(desilt, lake):
    source = ast.parse((DEPLOY / "airflow_dags.py").read_text())
    keywords = [node for node in ast.walk(source) if isinstance(node, ast.keyword)]
    commands = [keyword.value.value for keyword in keywords if keyword.arg == "bash_command"]
    assert len(commands) == 3
    path = f"{desilt.binary.parent}{os.pathsep}{os.environ['PATH']}"
    for command in commands:
        env = os.environ | {"PATH": path, "LAKE": str(lake)}
        subprocess.run(["bash", "-c", command], env=env, check=True)


def test_the_kubernetes_cronjob(desilt, lake):
    cronjob = yaml.safe_load((DEPLOY / "kubernetes-cronjob.yaml").read_text())
    [container] = cronjob["spec"]["jobTemplate"]["spec"]["template"]["spec"]["containers"]
    desilt.run(*(lake if word == "s3://lake" else word for word in container["args"]))
