"""Splits the suite in two: tests that need only Go and Python, and tests marked `full`.

A test is marked `full` if it uses one of PROGRAM_FIXTURES, directly or through other fixtures.
A parameter that names a fixture counts as a use, since tests pass those to `getfixturevalue`.
"""

import os

import pytest

# Each stands for a program that `make test` does not install.
PROGRAM_FIXTURES = {"java", "chromium", "postgresql", "s3", "gcs", "azure"}
# It is an environment variable so that a test's child processes see it too.
UNMARKED = "DESILT_TEST_IS_UNMARKED"


def uses_program(item):
    parameters = item.callspec.params.values() if hasattr(item, "callspec") else []
    pending = [*item.fixturenames, *(value for value in parameters if isinstance(value, str))]
    seen = set()
    while pending:
        name = pending.pop()
        if name in seen:
            continue
        seen.add(name)
        for definition in item.session._fixturemanager.getfixturedefs(name, item) or []:
            if name in PROGRAM_FIXTURES:
                return True
            pending += definition.argnames
    return False


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if uses_program(item):
            item.add_marker("full")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    os.environ[UNMARKED] = "" if item.get_closest_marker("full") else "1"


def require_full(fixture):
    """Fails a test that would pass here, but not on a machine with only Go and Python."""
    if os.environ.get(UNMARKED):
        raise RuntimeError(f"use the fixture `{fixture}`, or mark this test `full`")
