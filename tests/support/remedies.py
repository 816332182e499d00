"""Runs the remedies that `why` prints, as they are printed."""

import shlex
import subprocess

import pytest
from deltalake import DeltaTable

from support.service import wait_for


def remedies(desilt, table, kind, *flags):
    """Checks that why names the kind first, and returns its remedies by name, best first."""
    cause = desilt("why", table, *flags)["causes"][0]
    assert cause["kind"] == kind, cause["evidence"]
    assert cause["remedy"].endswith(cause["remedies"][0]["code"])
    return {remedy["name"]: remedy for remedy in cause["remedies"]}


def files(path):
    return len(DeltaTable(path).file_uris())


def paste(remedy, **names):
    exec(remedy["code"], names)
    return names


def assert_predicted(files, remedy):
    assert files == pytest.approx(remedy["files_per_write"], rel=0.2), remedy


def in_shell(desilt, command):
    """Starts a printed command in a shell that finds the binary under test."""
    script = f'desilt() {{ exec {shlex.quote(str(desilt.binary))} "$@"; }}\n{command}'
    return subprocess.Popen(["sh", "-c", script])


def run_until(desilt, remedy, condition):
    """Runs a command that never ends by itself."""
    with in_shell(desilt, remedy["code"]) as process:
        try:
            wait_for(lambda: condition() or process.poll() is not None, 60)
            assert condition()
        finally:
            process.terminate()
