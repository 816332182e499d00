"""Snapshot expiry, orphan removal and manifest rewriting."""

import json
import os
import time
import uuid

import pyarrow.parquet as pq
import pytest
from support.faults import VACUUM_ALL, fragment
from support.iceberg import IcebergSubject, local
from support.subjects import SCHEMA, as_arrow

YEAR = 365 * 86400


def plant(path, age=YEAR):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("stray")
    os.utime(path, (time.time() - age,) * 2)
    return path


def leftover(folder):
    return folder / f"00000-0-{uuid.uuid4()}.parquet"


def age_files(root):
    for path in root.rglob("*"):
        os.utime(path, (time.time() - YEAR,) * 2)


def edit_metadata(subject, edit):
    path = local(subject.load().metadata_location)
    metadata = json.loads(path.read_text())
    edit(metadata)
    path.write_text(json.dumps(metadata))


def call(desilt, subject, procedure, arguments="", code=0):
    statement = f"call lake.system.{procedure}(table => '{subject.identifier}'{arguments})"
    return desilt.run("sql", statement, "--json", code=code, env=subject.env)


def test_tags_branches_deletes_statistics_and_files_added_again_all_stay(run, lake):
    table = lake.create("id bigint")
    table.sql("insert into $t values (1)", "alter table $t create tag old")
    table.sql("insert overwrite $t values (2)", "alter table $t create branch side")
    table.sql("insert into $t.branch_side values (3)", "insert overwrite $t values (4)")
    dropped = local(table.files()[0].file_path)
    table.sql("insert overwrite $t select * from range(5, 8, 1, 1)")
    java = table.java()
    file = java.newScan().planFiles().iterator().next().file()
    java.newDelete().deleteFile(file).commit()
    java.newAppend().appendFile(file).commit()
    table.sql("delete from $t where id = 6")
    table.sql(f"call lake.system.compute_table_stats('{table.identifier}')")
    age_files(table.root)
    orphan = plant(leftover(table.root / "data"))

    run("vacuum", table.name, *VACUUM_ALL)

    assert not dropped.exists() and not orphan.exists()
    assert table.ids() == [5, 7] and len(table.load().snapshots()) == 3
    assert [row.id for row in table.sql("select * from $t version as of 'old'")] == [1]
    assert {row.id for row in table.sql("select * from $t version as of 'side'")} == {2, 3}
    assert local(table.load().metadata.statistics[0].statistics_path).exists()
    orphans = f"table => '{table.identifier}', dry_run => true"
    assert table.sql(f"call lake.system.remove_orphan_files({orphans})") == []


def test_retention_runs_from_removal_and_spares_young_files(desilt, subject):
    expected = fragment(subject)

    def a_year_ago(metadata):
        for entry in metadata["snapshots"] + metadata["snapshot-log"]:
            entry["timestamp-ms"] -= YEAR * 1000

    edit_metadata(subject, a_year_ago)
    root = local(subject.load().location())
    read_until_now = subject.live_files()
    age_files(root)
    desilt("compact", subject.name, env=subject.env)
    young = plant(leftover(root / "data"), 3600)
    old = plant(leftover(root / "data"))
    ledger = plant(root / "_desilt/ledger")
    nested = plant(root / "inner/data/x.parquet")
    plant(root / "inner/metadata/v1.metadata.json")

    preview = desilt("vacuum", subject.name, "--dry-run", env=subject.env)
    assert old.exists() and len(subject.load().snapshots()) > 2
    result = desilt("vacuum", subject.name, env=subject.env)

    assert result["bytes_deleted"] == preview["bytes_deleted"] > 0
    assert [path.exists() for path in (young, old, ledger, nested)] == [True, False, True, True]
    assert set(read_until_now) <= set(subject.stored_files())
    assert len(subject.load().snapshots()) == 2 and subject.rows() == expected


def test_short_retention_and_gc_disabled_are_refused(desilt, subject):
    fragment(subject)
    stored = subject.stored_files()
    short = desilt.run("vacuum", subject.name, "--retain", "1h", code=3, env=subject.env)
    assert "--allow-short-retention" in short.stderr
    call(
        desilt, subject, "remove_orphan_files", ", older_than => TIMESTAMP '2999-01-01 00:00:00'", 3
    )
    call(desilt, subject, "remove_orphan_files", f", location => '{subject.root}'", 3)
    subject.load().transaction().set_properties({"gc.enabled": "false"}).commit_transaction()

    refusal = desilt.run("vacuum", subject.name, *VACUUM_ALL, code=3, env=subject.env)

    assert "gc.enabled" in refusal.stderr
    for procedure in ("expire_snapshots", "remove_orphan_files"):
        assert "gc.enabled" in call(desilt, subject, procedure, code=3).stderr
    assert subject.stored_files() == stored


def test_a_folder_shared_with_a_renamed_table_keeps_its_files(desilt, subject):
    expected = fragment(subject)
    subject.catalog.rename_table(subject.identifier, "db.renamed")
    subject.catalog.create_table(subject.identifier, SCHEMA).append(as_arrow([(1, "a", 1)]))
    age_files(subject.root)

    result = desilt("vacuum", subject.name, *VACUUM_ALL, env=subject.env)

    assert result["files_deleted"] == 0 and "another table" in result["notes"][0]
    call(desilt, subject, "remove_orphan_files", code=3)
    assert subject.catalog.load_table("db.renamed").scan().count() == len(expected)


def test_a_stale_copy_in_another_catalog_keeps_the_newer_files(desilt, subject, tmp_path):
    subject.create([(1, "a", 1)])
    stale = IcebergSubject(tmp_path / "other")
    stale.catalog.register_table(stale.identifier, subject.load().metadata_location)
    subject.append([(2, "a", 2)])
    subject.append([(3, "a", 3)])

    refusal = desilt.run("vacuum", stale.name, *VACUUM_ALL, code=3, env=stale.env)

    assert "another catalog" in refusal.stderr and len(subject.rows()) == 3


def test_a_live_file_known_by_another_path_stays(desilt, subject, tmp_path):
    table = subject.catalog.create_table(subject.identifier, SCHEMA)
    root = local(table.location())
    (root / "data").mkdir()
    pq.write_table(as_arrow([(1, "a", 1)]), root / "data/a.parquet")
    (tmp_path / "link").symlink_to(root)
    table.add_files([str(tmp_path / "link/data/a.parquet")])

    result = desilt("vacuum", subject.name, *VACUUM_ALL, "--unknown-files", env=subject.env)

    assert "same file" in result["notes"][0] and subject.rows() == [(1, "a", 1)]


@pytest.mark.parametrize("damage", ["missing", "cut", "cut list"])
def test_an_unreadable_manifest_stops_every_change(desilt, subject, damage):
    fragment(subject)
    table = subject.load()
    stored = subject.stored_files()
    manifest = local(table.current_snapshot().manifests(table.io)[0].manifest_path)
    if damage == "cut list":
        manifest = local(table.current_snapshot().manifest_list)
    whole = manifest.read_bytes()
    if damage == "missing":
        manifest.unlink()
    else:
        # What is left is a valid Avro file without records.
        manifest.write_bytes(whole[: whole.index(whole[-16:]) + 16])

    for command in (["compact"], ["vacuum", *VACUUM_ALL]):
        assert manifest.name in desilt.run(*command, subject.name, code=1, env=subject.env).stderr

    assert subject.stored_files() == stored


def test_expire_snapshots_and_remove_orphan_files_each_do_their_half(desilt, subject):
    expected = fragment(subject)
    desilt("compact", subject.name, env=subject.env)
    snapshots = [snapshot.snapshot_id for snapshot in subject.load().snapshots()]
    orphan = plant(leftover(local(subject.load().location()) / "data"))

    call(desilt, subject, "expire_snapshots", f", snapshot_ids => array({snapshots[-1]})", 3)
    call(desilt, subject, "expire_snapshots", f", snapshot_ids => array({snapshots[0]})")
    assert len(subject.load().snapshots()) == len(snapshots) - 1
    future = ", older_than => TIMESTAMP '2999-01-01 00:00:00', retain_last => 2"
    call(desilt, subject, "expire_snapshots", future)
    table = subject.load()
    assert [entry.snapshot_id for entry in table.history()] == snapshots[-2:] and orphan.exists()
    assert table.scan(snapshot_id=snapshots[-2]).count() == len(expected)
    assert json.loads(call(desilt, subject, "remove_orphan_files").stdout)["files_deleted"] == 1
    assert not orphan.exists() and subject.rows() == expected


def test_rewrite_manifests_merges_them_and_keeps_every_entry(desilt, subject):
    expected = fragment(subject)

    def entries():
        listed = subject.load().inspect.entries().to_pylist()
        live = [entry | {"status": 0} for entry in listed if entry["status"] != 2]
        return sorted(live, key=lambda entry: entry["data_file"]["file_path"])

    before = entries()
    result = json.loads(call(desilt, subject, "rewrite_manifests").stdout)

    table = subject.load()
    assert result["manifests_added"] == len(table.current_snapshot().manifests(table.io)) == 1
    assert entries() == before and subject.rows() == expected
    assert table.scan("part = 'b'").count() == sum(row[1] == "b" for row in expected)
    assert json.loads(call(desilt, subject, "rewrite_manifests").stdout)["manifests_rewritten"] == 0


@pytest.mark.parametrize(
    ("word", "edit"),
    [
        ("version 4", lambda metadata: metadata.update({"format-version": 4})),
        ("encryption", lambda metadata: metadata["properties"].update({"encryption.key-id": "k"})),
        ("zorder", lambda m: m["partition-specs"][-1]["fields"][0].update(transform="zorder")),
        ("raster", lambda m: m["schemas"][0]["fields"][2].update(type="raster")),
    ],
)
def test_unknown_features_are_refused_by_name(desilt, subject, word, edit):
    subject.create([(1, "a", 1)])
    subject.append([(2, "a", 2)])
    edit_metadata(subject, edit)
    before = sorted(subject.root.rglob("*"))

    assert word in desilt.run("compact", subject.name, code=3, env=subject.env).stderr

    assert sorted(subject.root.rglob("*")) == before
    if word != "version 4":
        assert desilt("health", subject.name, env=subject.env)["tables"][0]["files"] == 2
