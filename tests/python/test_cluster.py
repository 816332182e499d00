"""Distributed compaction on a real cluster, judged by delta-rs and PyIceberg."""

import shutil
import sys
from pathlib import Path

import desilt
import pytest
from support.cluster import cluster
from support.iceberg import IcebergSubject
from support.subjects import DeltaSubject

PARTS = "abcd"
# Runs a task, notes which executor ran it, and then kills that executor if no task has yet.
ASSASSIN = """#!{python}
import os, signal, subprocess, sys
from pathlib import Path

done = subprocess.run([{binary!r}, *sys.argv[1:]], stdout=subprocess.PIPE, check=True)
executor = os.getppid()
while b"CoarseGrainedExecutorBackend" not in Path(f"/proc/{{executor}}/cmdline").read_bytes():
    executor = int(Path(f"/proc/{{executor}}/stat").read_text().rpartition(")")[2].split()[1])
Path({notes!r}, f"executor-{{executor}}").touch()
try:
    Path({notes!r}, "killed").touch(exist_ok=False)
    os.kill(executor, signal.SIGKILL)
except FileExistsError:
    pass
sys.stdout.buffer.write(done.stdout)
"""


@pytest.fixture(scope="module")
def compact(java, tmp_path_factory):
    with cluster(tmp_path_factory.mktemp("cluster")) as compact:
        yield compact


def fill(table):
    batches = [[(10 * n + i, part, n) for i, part in enumerate(PARTS)] for n in range(3)]
    table.create(batches[0])
    for batch in batches[1:]:
        table.append(batch)
    return table


def script(path, text):
    path.write_text(text)
    path.chmod(0o755)
    return path


@pytest.mark.parametrize("kind", [DeltaSubject, IcebergSubject])
def test_a_killed_executor_changes_no_row(compact, tmp_path, kind):
    table, twin = fill(kind(tmp_path / "t")), fill(kind(tmp_path / "twin"))
    expected, local = table.rows(), desilt.compact(twin.name, env=twin.env)
    text = ASSASSIN.format(
        python=sys.executable, binary=str(desilt.find_binary()), notes=str(tmp_path)
    )
    done = compact(table.name, env=table.env, executor_binary=script(tmp_path / "assassin", text))
    assert len(list(tmp_path.glob("executor-*"))) >= 2
    assert table.rows() == twin.rows() == expected
    assert (done.files_removed, done.files_added, done.rows) == (12, 4, 12)
    assert (done.commits, done.bytes_added) == (1, local.bytes_added)
    # The lost attempt's files lie unused until a vacuum.
    assert len(table.live_files()) == 4 and len(table.stored_files()) > 12 + 4


def test_the_program_is_shipped_and_the_sessions_catalog_is_used(compact, tmp_path):
    table = fill(IcebergSubject(tmp_path / "t"))
    expected = table.rows()
    catalog = {
        "spark.sql.catalog.lake": "org.apache.iceberg.spark.SparkCatalog",
        "spark.sql.catalog.lake.catalog-impl": "org.apache.iceberg.jdbc.JdbcCatalog",
        "spark.sql.catalog.lake.uri": f"jdbc:sqlite:{table.root}/catalog.db",
        "spark.sql.catalog.lake.warehouse": str(table.root),
        "spark.sql.defaultCatalog": "lake",
    }
    assert compact(table.identifier, catalog, dry_run=True).files_added == 4
    assert len(table.live_files()) == 12
    assert compact(table.identifier, catalog, where="part != 'a'", sort="id").files_added == 3
    assert compact(table.identifier, catalog).files_added == 1
    assert compact(table.identifier, catalog).commits == 0
    assert table.rows() == expected and len(table.live_files()) == 4


def test_a_task_that_always_fails_costs_only_its_partition(compact, tmp_path):
    table = fill(DeltaSubject(tmp_path / "t"))
    expected, broken = table.rows(), next(table.root.glob("part=b/*.parquet"))
    shutil.copy(broken, tmp_path / "intact")
    broken.write_bytes(b"x" * broken.stat().st_size)
    with pytest.raises(desilt.PartialError, match=broken.name) as raised:
        compact(table.root)
    assert (raised.value.result.files_added, raised.value.result.tasks_missing) == (3, [1])
    shutil.copy(tmp_path / "intact", broken)
    assert compact(table.root).files_added == 1
    assert table.rows() == expected and len(table.live_files()) == 4


@pytest.mark.parametrize("problem", ["code -9", "No such file"])
def test_executors_that_cannot_run_the_program_leave_the_table_alone(compact, tmp_path, problem):
    table, program = fill(DeltaSubject(tmp_path / "t")), Path(tmp_path, "program")
    if problem == "code -9":
        script(program, "#!/bin/sh\nkill -9 $$\n")
    with pytest.raises(desilt.DesiltError, match=problem):
        compact(table.root, executor_binary=program)
    assert len(table.live_files()) == 12
