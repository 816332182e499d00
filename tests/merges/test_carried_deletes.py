"""A MERGE lands between a task's rewrite and its commit."""

import pytest
from support.rows import bag


def rewrite_then_merge(desilt, target, tmp_path, *flags):
    """Returns the arguments that commit. The inputs have deletes before the rewrite too."""
    plan, results = tmp_path / "plan.jsonl", tmp_path / "results"
    target.merge()
    desilt("plan", target.name, plan, *flags, env=target.env)
    desilt("task", plan, "--results", results, env=target.env)
    target.merge()
    return "commit", plan, results


@pytest.mark.parametrize("target", [2, 3], indirect=True)
def test_iceberg_deletes_move_to_the_new_file_and_back(desilt, target, tmp_path):
    commit = rewrite_then_merge(desilt, target, tmp_path)
    before, files = target.lineage(), (target.data_files(), target.delete_files())

    result = desilt(*commit, env=target.env)

    assert result["files_added"] == 1 and "carried" in result["notes"][0]
    assert target.lineage() == before and target.delete_files() == 1
    assert target.table.pyiceberg_rows() == bag(
        [{"id": id, "value": value} for id, value in target.expected.items()]
    )
    assert desilt(*commit, env=target.env)["tasks_done_before"] == 1
    desilt("undo", target.name, env=target.env)
    assert target.lineage() == before
    assert (target.data_files(), target.delete_files()) == files


@pytest.mark.parametrize("target", ["delta"], indirect=True)
def test_delta_deletes_move_unseen_by_streams_and_the_change_feed(desilt, spark, target, tmp_path):
    commit = rewrite_then_merge(desilt, target, tmp_path)
    before, files = target.lineage(), target.data_files()

    result = desilt(*commit)

    assert result["files_added"] == 1 and "carried" in result["notes"][0]
    assert target.lineage() == before and target.delete_files() == 1
    # Spark answers these from statistics where it is told that they are tight.
    [summary] = target.sql("select count(*), min(id), max(id) from $t")
    assert tuple(summary) == (len(before), before[0][0], before[-1][0])
    version = result["version"]
    assert target.sql(f"select * from table_changes('$t', {version})") == []
    stream = spark.readStream.format("delta").option("startingVersion", version).load(target.name)
    query = stream.writeStream.format("memory").queryName("carried").trigger(availableNow=True)
    query.start(checkpointLocation=str(tmp_path / "progress")).awaitTermination()
    assert spark.table("carried").count() == 0
    assert desilt(*commit)["tasks_done_before"] == 1
    desilt("undo", target.name)
    assert (target.lineage(), target.data_files()) == (before, files)


@pytest.mark.parametrize("target", [3], indirect=True)
def test_a_sorted_task_is_lost(desilt, target, tmp_path):
    commit = rewrite_then_merge(desilt, target, tmp_path, "--sort", "id desc")
    desilt.run(*commit, code=4, env=target.env)
    assert target.compactions() == 0
