"""Tables that Spark, Databricks and others wrote keep their rows through all maintenance."""

import os
import shutil
from functools import partial
from pathlib import Path

import pytest
from support.delta_log import VACUUM_NOW, contents, data_files, replay
from support.rows import delta_rs_rows, spark_delta_rows

FOLDER = Path(os.environ.get("DESILT_FIXTURES", "unset")) / "delta"
REFUSED = {
    "table-with-icebegCompatV2Enabled": "icebergCompatV2",
    "table_with_liquid_clustering": "liquid",
    "simple_table_features": "reader version 5",
}
# delta-rs judges the others, because it is far quicker.
NEED_SPARK = {
    "spark-shredded-variant-preview-delta",
    "spark-variant-checkpoint",
    "type-widening",
    "v2-parquet-sidecars-struct-stats-only",
}
# Spark's own tests put this before the names of vector files. No engine looks for it.
TEST_PREFIX = "test%dv%prefix-"
TABLES = [
    pytest.param(path.name, marks=[pytest.mark.full] if path.name in NEED_SPARK else [])
    for path in sorted(FOLDER.glob("*"))
    if path.name not in REFUSED
]


@pytest.fixture
def table(fixtures, tmp_path, name):
    copy = shutil.copytree(fixtures / "delta" / name, tmp_path / "t", copy_function=shutil.copyfile)
    for folder in [copy, *filter(Path.is_dir, copy.rglob("*"))]:
        folder.chmod(0o755)
    return copy


@pytest.mark.parametrize("name", TABLES)
def test_rows_survive_rewrite_checkpoint_and_vacuum(desilt, checkpoint, request, table, name):
    for path in table.glob(TEST_PREFIX + "*"):
        path.rename(table / path.name.removeprefix(TEST_PREFIX))
    read = delta_rs_rows
    if name in NEED_SPARK:
        read = partial(spark_delta_rows, request.getfixturevalue("spark"))
    before = read(table)
    inputs = replay(table)
    assert desilt("health", table)["tables"][0]["files"] == len(inputs)

    result = desilt("compact", table, "--full")
    outputs = replay(table)
    left_alone = inputs.keys() & outputs.keys()
    assert not left_alone or "shredded" in " ".join(result["notes"])
    checkpoint(table, alone=True)
    desilt("vacuum", table, *VACUUM_NOW)

    assert data_files(table) == outputs.keys()
    # Under another name, no engine can answer from what it has cached.
    assert before and read(table.rename(table.with_name("after"))) == before


@pytest.mark.parametrize("name", REFUSED)
def test_unsafe_tables_are_refused_by_name(desilt, table, name):
    before = contents(table)
    for command in (["compact", "--full"], ["vacuum", *VACUUM_NOW], ["analyze"]):
        assert REFUSED[name] in desilt.run(*command, table, code=3).stderr
    assert desilt("health", table)["tables"][0]["files"] == len(replay(table))
    assert contents(table) == before


@pytest.mark.parametrize("name", ["partitioned-table-with-dv-large"])
def test_a_missing_vector_file_stops_the_rewrite_and_the_vacuum(desilt, table):
    vectors = {path: add for path, add in replay(table).items() if "deletionVector" in add}
    stored = data_files(table)
    assert "deletion_vector_" in desilt.run("vacuum", table, *VACUUM_NOW, code=3).stderr
    failed = desilt.run("compact", table, "--full", code=None)
    assert failed.returncode in (1, 5) and "deletion_vector_" in failed.stderr
    assert vectors and vectors.items() <= replay(table).items() and stored <= data_files(table)
