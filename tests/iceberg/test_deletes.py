"""Each kind of delete, before and during a compaction. Spark is the judge."""

import pyarrow as pa
import pytest
from support.iceberg import field, with_ids


def insert(table, *spans):
    for low, high in spans:
        table.sql(
            "insert into $t select id, if(id % 2 = 0, 'a', 'b'), nullif(id % 5, 0)"
            f" from range({low}, {high}, 1, 1)"
        )


def three_commits(lake, partitioning="", **properties):
    table = lake.create("id bigint, part string, n int", partitioning, **properties)
    insert(table, (0, 10), (10, 20), (20, 30))
    return table


def keys(*ids):
    return with_ids(id=(1, pa.array(ids, pa.int64())))


@pytest.mark.parametrize(
    ("version", "granularity"), [(1, "file"), (2, "file"), (2, "partition"), (3, "file")]
)
def test_spark_deletes_are_applied_and_dropped_in_a_replace(run, lake, version, granularity):
    settings = {"write.delete.granularity": granularity}
    table = three_commits(lake, "part", version=version, **settings)
    table.sql("delete from $t where id % 7 = 1", "update $t set n = -1 where id in (2, 13)")
    insert(table, (30, 32))
    before = table.rows()
    files = len(table.files())
    python_before = table.pyiceberg_rows()
    parent = table.load().current_snapshot()
    assert bool(table.files(1)) == (version > 1)

    result = run("compact", table.name)

    assert (result["files_removed"], result["files_added"], result["rows"]) == (files, 2, 27)
    assert table.rows() == before and table.pyiceberg_rows() == python_before
    assert table.files(1) == []
    summary = table.load().current_snapshot().summary
    assert summary.operation.value == "replace"
    totals = [summary[f"total-{name}"] for name in ("records", "data-files", "delete-files")]
    assert totals == ["27", "2", "0"]
    assert summary["total-files-size"] == str(sum(f.file_size_in_bytes for f in table.files()))
    insert(table, (100, 101))
    appended = lake.spark.read.option("start-snapshot-id", parent.snapshot_id).table(table.name)
    assert [row.id for row in appended.collect()] == [100]
    assert table.rows(f"select * from $t version as of {parent.snapshot_id}") == before


def test_equality_deletes_follow_sequence_scope_nulls_and_dropped_columns(run, lake):
    table = lake.create("id bigint, part string, n int, s struct<k: string, v: int>")
    rows = "select id, if(id % 2 = 0, 'a', 'b'), nullif(id % 5, 0), "
    rows += "if(id = 9, null, struct(concat('k', id), 1)) from range({}, {}, 1, 1)"
    table.sql("insert into $t " + rows.format(0, 10), "alter table $t add partition field part")
    table.sql("insert into $t " + rows.format(10, 30))
    table.delete_keys(keys(1, 11, 12), [1], spec=0)
    table.delete_keys(keys(2, 13, 14), [1], "part=a")
    nulls = with_ids(part=(2, pa.array(["b"])), n=(3, pa.array([None], pa.int32())))
    table.delete_keys(nulls, [2, 3], "part=b")
    table.sql("insert into $t " + rows.format(11, 12))
    assert table.ids() == sorted({*range(30)} - {1, 12, 14, 15, 25})
    # Spark cannot read deletes by a nested key, so the specification says what they remove.
    nested = pa.array([{"k": "k3"}, {"k": "k18"}, None], pa.struct([field("k", pa.string(), 5)]))
    table.delete_keys(with_ids(s=(4, nested)), [5], spec=0)
    expected = sorted({*range(30)} - {1, 12, 14, 15, 25} - {3, 18, 9})
    table.sql("alter table $t drop column n", "alter table $t alter column s.v type bigint")

    run("compact", table.name, "--full")

    assert table.ids() == expected and table.files(2) == []
    assert sorted(table.load().scan().to_arrow()["id"].to_pylist()) == expected


def test_the_tasks_of_a_plan_apply_the_equality_deletes_that_they_share(run, lake, tmp_path):
    table = lake.create("id bigint, part string, n int")
    table.sql("alter table $t add partition field part")
    for low in (0, 10, 20):
        insert(table, (low, low + 10))
        table.delete_keys(keys(low, low + 1, 15, 24), [1], spec=0)
        table.delete_keys(keys(low + 2, low + 3), [1], "part=a")
    insert(table, (0, 2))
    before = table.rows()
    plan, results = tmp_path / "plan.jsonl", tmp_path / "results"

    assert run("plan", table.name, plan)["task_count"] == 2
    for task in (0, 1):
        run("task", plan, "--index", task, "--results", results)
    run("commit", plan, results)

    assert len(before) == 21 and table.rows() == before and table.files(2) == []


def test_a_plan_applies_position_deletes_that_name_several_files(run, lake, tmp_path):
    table = lake.create("id bigint, part string, n int")
    for commit in range(4):
        insert(table, (10 * commit, 10 * commit + 10))
        table.delete_positions([(file.file_path, commit) for file in table.files()])
    plan, results = tmp_path / "plan.jsonl", tmp_path / "results"

    run("plan", table.name, plan)
    run("task", plan, "--index", 0, "--results", results)
    table.delete_positions([(file.file_path, 9) for file in table.files()[:2]])
    before = table.rows()
    run("commit", plan, results)

    assert plan.read_text().count("/deletes-") == 4
    assert len(before) == 28 and table.rows() == before
    assert (len(table.files()), len(table.files(1))) == (1, 1)


def test_a_delete_file_outlives_one_of_its_data_files(run, lake):
    table = lake.create("id bigint, part string, n int")
    insert(table, (0, 8), (8, 10), (10, 20000))
    small, _, large = (file.file_path for file in table.files())
    table.delete_positions([(small, row) for row in range(6)] + [(large, 0)])
    table.delete_keys(keys(7, 12), [1])
    expected = [6, 8, 9, 11, *range(13, 20000)]

    call = "call lake.system.rewrite_data_files(table => '{}', options => map({}))"
    only_small = "'min-file-size-bytes', '4000', 'min-input-files', '2'"
    assert run("sql", call.format(table.identifier, only_small))["files_removed"] == 2

    assert table.files()[0].file_path == large
    assert table.ids() == expected and (len(table.files(1)), len(table.files(2))) == (1, 1)
    run("compact", table.name, "--full")
    assert table.ids() == expected and table.files(1) == table.files(2) == []


def test_a_puffin_file_keeps_the_vector_of_the_other_data_file(run, lake):
    table = three_commits(lake, "part", version=3, **{"write.delete.distribution-mode": "hash"})
    table.sql("delete from $t where id in (2, 3)")
    assert len({vector.file_path for vector in table.files(1)}) == 1 and len(table.files(1)) == 2
    before = table.rows()

    run("compact", table.name, "--where", "part = 'a'")
    run("vacuum", table.name, "--retain", "0s", "--allow-short-retention")

    assert [vector.partition[0] for vector in table.files(1)] == ["b"]
    assert table.rows() == before


def test_row_lineage_survives_compactions_and_manifest_rewrites(run, lake):
    table = lake.create("id bigint, part string, n int", version=3)
    insert(table, (0, 5), (5, 8))
    table.sql("delete from $t where id = 1", "update $t set n = 9 where id = 6")
    lineage = "select id, _row_id, _last_updated_sequence_number from $t"
    before = table.sql(lineage + " order by id")
    assert [row[1] for row in before[:4]] == [0, 2, 3, 4]

    run("sql", f"call lake.system.rewrite_manifests('{table.identifier}')")
    assert table.sql(lineage + " order by id") == before
    run("compact", table.name)
    insert(table, (8, 10))
    after = table.sql(lineage + " order by id")
    assert after[:7] == before and len({row[1] for row in after}) == 9
    run("compact", table.name, "--sort", "id desc")
    assert table.sql(lineage + " order by id") == after and len(table.files()) == 1


def test_a_table_upgraded_from_version_1_to_3_gets_row_ids(run, lake):
    table = three_commits(lake, "part", version=1)
    table.sql("alter table $t set tblproperties ('format-version' = '2')")
    table.delete_positions(
        [(table.files()[0].file_path, 0)], f"part={table.files()[0].partition[0]}"
    )
    table.sql("alter table $t set tblproperties ('format-version' = '3')")
    before = table.rows()

    run("compact", table.name, "--where", "part = 'a'")

    ids = table.sql("select id, _row_id from $t order by id")
    assert table.rows() == before and len({row[1] for row in ids} - {None}) == 29
    run("compact", table.name)
    assert table.sql("select id, _row_id from $t order by id") == ids and table.files(1) == []


def test_compaction_commits_beside_a_cdc_writer(lake, interrupted):
    table = three_commits(lake)
    table.delete_keys(keys(0), [1])
    commit = interrupted(table)
    table.delete_keys(keys(1, 25), [1])
    insert(table, (25, 26), (30, 33))
    table.delete_positions([(table.files()[-1].file_path, 0)])

    commit()

    assert table.ids() == [*range(2, 30), 31, 32]
    assert (len(table.files()), len(table.files(1)), len(table.files(2))) == (3, 1, 1)


def test_position_deletes_that_name_several_inputs_are_carried_forward(lake, interrupted):
    table = three_commits(lake)
    table.delete_keys(keys(0, 12), [1])
    commit = interrupted(table)
    table.delete_positions([(file.file_path, 5) for file in table.files()[:2]])

    commit()

    assert table.ids() == sorted(set(range(30)) - {0, 12, 5, 15})
    assert (len(table.files()), len(table.files(1))) == (1, 1)


@pytest.mark.parametrize("rival", ["rollback", "schema", "upgrade"])
def test_a_change_to_an_input_stops_the_commit(run, lake, interrupted, rival):
    table = three_commits(lake)
    intact = table.load().current_snapshot().snapshot_id
    table.sql("delete from $t where id = 4")
    commit = interrupted(table)
    if rival == "rollback":
        table.java().manageSnapshots().rollbackTo(intact).commit()
    elif rival == "schema":
        table.sql("alter table $t add column more int")
    else:
        table.sql("alter table $t set tblproperties ('format-version' = '3')")
        insert(table, (30, 31))
    before = table.rows()
    version = table.load().metadata_location

    commit(code=4)

    assert table.load().metadata_location == version
    assert run("compact", table.name)["files_added"] == 1
    assert table.rows() == before
