"""Delta and Iceberg tables are changed only if their metadata is the authority on their files."""

import json
import os
import shutil
import time
import uuid

import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake
from support.delta_log import VACUUM_NOW
from support.iceberg import IcebergSubject, local
from support.landing import lines
from support.paimon import write_paimon
from support.subjects import SCHEMA, DeltaSubject, as_arrow

ROWS = [(number, "a", number) for number in range(4)]
EXPIRE = "call lake.system.expire_snapshots('{}')"


def stored(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


def age(root):
    for path in root.rglob("*"):
        os.utime(path, (time.time() - 10 * 86400,) * 2)


def fill(subject):
    subject.create(ROWS[:1])
    for row in ROWS[1:]:
        subject.append([row])
    return subject


@pytest.fixture
def iceberg(tmp_path):
    return IcebergSubject(tmp_path / "lake")


@pytest.fixture
def landing(tmp_path):
    (tmp_path / "landing").mkdir()
    (tmp_path / "landing/a.json").write_text(lines([{"id": 9, "part": "a", "value": 9}]))
    age(tmp_path / "landing")
    return tmp_path / "landing"


@pytest.fixture
def refused(desilt, tmp_path, landing):
    """Checks that every command that changes a table refuses, and that it can still be examined."""

    def check(name, words, env=None):
        before = stored(tmp_path)
        for command in (
            ["compact", name],
            ["plan", name, tmp_path / "plan.jsonl"],
            ["vacuum", name, *VACUUM_NOW],
            ["analyze", name],
            ["undo", name],
            ["ingest", landing, name],
            [
                "sql",
                f"ALTER TABLE {spell(name)} SET TBLPROPERTIES ('delta.targetFileSize' = '1mb')",
            ],
        ):
            assert words in desilt.run(*command, code=3, env=env).stderr, command
        desilt.run("auto", name, "--once", code=None, env=env)
        assert desilt("health", name, env=env)["tables"][0]["files"] > 0
        desilt("why", name, env=env)
        assert stored(tmp_path) == before

    return check


def spell(name):
    return f"delta.`{name}`" if name.startswith("/") else name


def assert_maintained(desilt, subject, expected=ROWS):
    assert desilt("compact", subject.name, env=subject.env)["files_added"] == 1
    desilt("vacuum", subject.name, *VACUUM_NOW, env=subject.env)
    assert subject.rows() == expected


def test_two_formats_in_one_folder_are_refused_until_one_is_gone(desilt, refused, iceberg):
    delta = DeltaSubject(iceberg.root / "both")
    for row in ROWS:
        write_deltalake(delta.name, as_arrow([row]), mode="append")
    table = iceberg.catalog.create_table(iceberg.identifier, SCHEMA, location=delta.name)
    table.add_files(DeltaTable(delta.name).file_uris())
    age(iceberg.root)

    refused(delta.name, "also holds an Iceberg table")
    refused(iceberg.name, "also holds a Delta table", iceberg.env)

    shutil.rmtree(delta.root / "_delta_log")
    assert_maintained(desilt, iceberg)


def test_iceberg_metadata_over_a_paimon_table_is_refused(desilt, iceberg):
    home = write_paimon(iceberg.root / "paimon", [[1], [2]])
    iceberg.catalog.create_table(iceberg.identifier, SCHEMA, location=str(home))

    refusal = desilt.run("vacuum", iceberg.name, *VACUUM_NOW, code=3, env=iceberg.env)

    assert "Paimon" in refusal.stderr


def test_tables_in_subfolders_and_users_folders_are_no_second_format(desilt, tmp_path):
    delta = fill(DeltaSubject(tmp_path / "t"))
    inner = fill(DeltaSubject(tmp_path / "t/inner"))
    for name in ("metadata/notes.json", "schema/v1.avsc", "offsets/0"):
        (delta.root / name).parent.mkdir()
        (delta.root / name).write_text("{}")

    assert_maintained(desilt, delta)
    assert_maintained(desilt, inner)


@pytest.mark.parametrize(
    "key, value", [("delta-version", "5"), ("XTABLE_METADATA", "{}"), ("snapshot", "true")]
)
def test_derived_iceberg_metadata_is_refused(refused, iceberg, key, value):
    fill(iceberg).load().transaction().set_properties({key: value}).commit_transaction()

    refused(iceberg.name, key, iceberg.env)


def test_a_snapshot_of_a_delta_table_is_its_own_once_the_source_is_gone(desilt, iceberg, tmp_path):
    source = fill(DeltaSubject(tmp_path / "source"))
    marks = {"snapshot_source": "delta", "original_location": f"file:{source.root}"}
    fill(iceberg).load().transaction().set_properties(marks).commit_transaction()

    refusal = desilt.run("compact", iceberg.name, code=3, env=iceberg.env)

    assert "snapshot_source" in refusal.stderr
    shutil.rmtree(source.root / "_delta_log")
    assert_maintained(desilt, iceberg)


def test_a_generated_manifest_is_never_left_stale(desilt, refused, tmp_path):
    delta = fill(DeltaSubject(tmp_path / "t"))
    DeltaTable(delta.name).generate()

    refused(delta.name, "_symlink_format_manifest")

    shutil.rmtree(delta.root / "_symlink_format_manifest")
    assert_maintained(desilt, delta)


def test_a_registered_copy_is_refused(desilt, refused, iceberg, tmp_path):
    table = fill(iceberg).load()
    shutil.copytree(local(table.location()), tmp_path / "copy")
    pointer = tmp_path / "copy/metadata" / local(table.metadata_location).name
    iceberg.catalog.register_table("db.copy", str(pointer))

    refused("lake.db.copy", "outside its location", iceberg.env)

    assert_maintained(desilt, iceberg)


def test_metadata_may_live_apart_and_move(desilt, iceberg, tmp_path):
    iceberg.create(ROWS[:1], **{"write.metadata.path": f"file://{tmp_path}/first"})
    for row in ROWS[1:]:
        iceberg.append([row])
    move = f"SET TBLPROPERTIES ('write.metadata.path' = 'file://{tmp_path}/second')"

    desilt("sql", f"ALTER TABLE {iceberg.name} {move}", env=iceberg.env)

    assert_maintained(desilt, iceberg)


def test_a_catalog_entry_that_was_left_behind_is_refused(desilt, refused, iceberg, tmp_path):
    other = IcebergSubject(tmp_path / "other")
    other.catalog.register_table(other.identifier, fill(iceberg).load().metadata_location)
    iceberg.append([(4, "a", 4)])
    age(iceberg.root)

    refused(other.name, "newer than this catalog knows", other.env)

    assert_maintained(desilt, iceberg, [*ROWS, (4, "a", 4)])


def forget_commit(subject, commit):
    """Leaves what a writer leaves that dies just before it tells the catalog."""
    database = subject.root / "catalog.db"
    before = database.read_bytes()
    commit()
    database.write_bytes(before)


def test_another_writers_commit_under_way_is_no_obstacle(desilt, iceberg):
    forget_commit(fill(iceberg), lambda: iceberg.append([(4, "a", 4)]))

    assert_maintained(desilt, iceberg)


def test_a_failed_commit_that_the_table_has_passed_is_no_obstacle(desilt, iceberg):
    forget_commit(fill(iceberg), lambda: iceberg.append([(4, "a", 4)]))
    iceberg.append([(5, "a", 5)])
    age(iceberg.root)

    assert_maintained(desilt, iceberg, [*ROWS, (5, "a", 5)])


def last_written(subject, pattern):
    return max(subject.root.rglob(pattern), key=lambda path: path.stat().st_mtime_ns)


@pytest.mark.parametrize("remains", ["without its manifest list", "cut short"])
def test_a_next_version_that_nobody_can_read_is_a_failed_commit(desilt, iceberg, remains):
    forget_commit(fill(iceberg), lambda: iceberg.append([(4, "a", 4)]))
    version = last_written(iceberg, "*.metadata.json")
    if remains == "cut short":
        version.write_text(version.read_text()[:-50])
    else:
        last_written(iceberg, "snap-*.avro").unlink()
    age(iceberg.root)

    desilt("vacuum", iceberg.name, env=iceberg.env)

    assert not version.exists()
    assert_maintained(desilt, iceberg)


@pytest.mark.parametrize("gone", ["snap-*.avro", "*.metadata.json"])
def test_a_later_version_shows_another_entry_whatever_became_of_the_next(desilt, iceberg, gone):
    iceberg.catalog.register_table("db.behind", fill(iceberg).load().metadata_location)
    iceberg.append([(4, "a", 4)])
    expired = last_written(iceberg, gone)
    iceberg.append([(5, "a", 5)])
    expired.unlink()
    age(iceberg.root)
    before = stored(iceberg.root)

    for command in (["vacuum", "lake.db.behind"], ["sql", EXPIRE.format("db.behind")]):
        assert "newer than this" in desilt.run(*command, code=3, env=iceberg.env).stderr

    assert stored(iceberg.root) == before


def test_a_staged_version_whose_name_starts_with_digits_is_not_newer(desilt, iceberg):
    current = local(fill(iceberg).load().metadata_location)
    staged = shutil.copy(
        current, current.with_name(f"12345678{str(uuid.uuid4())[8:]}.metadata.json")
    )
    age(iceberg.root)

    assert_maintained(desilt, iceberg)

    assert not staged.exists()


@pytest.mark.parametrize("logged_versions", ["1", "100"])
def test_neither_side_of_a_forked_history_is_vacuumed(desilt, iceberg, logged_versions):
    iceberg.create(ROWS[:1], **{"write.metadata.previous-versions-max": logged_versions})
    fork = iceberg.catalog.register_table("db.fork", iceberg.load().metadata_location)
    for number in (7, 8):
        fork.append(as_arrow([(number, "a", number)]))
    for row in ROWS[1:]:
        iceberg.append([row])
    age(iceberg.root)

    assert "forked" in desilt.run("vacuum", iceberg.name, code=3, env=iceberg.env).stderr
    desilt.run("sql", EXPIRE.format(iceberg.identifier), code=3, env=iceberg.env)
    desilt.run("vacuum", "lake.db.fork", code=3, env=iceberg.env)

    assert fork.scan().to_arrow().num_rows == 3


def test_commits_that_lost_one_race_after_another_are_no_fork(desilt, iceberg):
    iceberg.create(ROWS[:1])
    for row in ROWS[1:]:
        forget_commit(iceberg, lambda: iceberg.append([(9, "a", 9)]))
        iceberg.append([row])
    age(iceberg.root)

    assert_maintained(desilt, iceberg)


def test_a_log_in_a_partition_of_another_table_is_refused(desilt, refused, tmp_path):
    outer = DeltaSubject(tmp_path / "t")
    write_deltalake(outer.name, as_arrow(ROWS), partition_by=["part"])
    write_deltalake(outer.root / "part=a", as_arrow(ROWS))
    alone = fill(DeltaSubject(tmp_path / "tenants/part=a"))
    age(tmp_path)

    refused(f"{outer.root}/part=a", "lies where a Delta table")

    desilt("vacuum", outer.name, *VACUUM_NOW)
    assert outer.rows() == ROWS == DeltaSubject(outer.root / "part=a").rows()
    assert_maintained(desilt, alone)


def test_a_log_in_the_data_folder_of_an_iceberg_table_is_refused(desilt, iceberg):
    data = local(fill(iceberg).load().location()) / "data"
    desilt("compact", iceberg.name, env=iceberg.env)
    write_deltalake(data, as_arrow(ROWS))
    age(iceberg.root)

    assert "lies where an Iceberg table" in desilt.run("vacuum", data, code=3).stderr

    assert iceberg.rows() == ROWS


def test_desilt_tells_its_own_dead_commit_from_one_to_another_entry(desilt, iceberg):
    iceberg.catalog.register_table("db.backup", fill(iceberg).load().metadata_location)
    forget_commit(iceberg, lambda: desilt("compact", iceberg.name, env=iceberg.env))
    age(iceberg.root)

    desilt.run("compact", "lake.db.backup", code=3, env=iceberg.env)

    assert_maintained(desilt, iceberg)


def test_a_dropped_tables_versions_are_not_newer_ones(desilt, iceberg):
    fill(iceberg).append([(4, "a", 4)])
    iceberg.catalog.drop_table(iceberg.identifier)
    fill(iceberg)
    age(iceberg.root)

    assert_maintained(desilt, iceberg)


@pytest.mark.parametrize("old", ["part-0.parquet", "data/a.parquet", ".hoodie/hoodie.properties"])
def test_ingest_creates_no_table_over_files(desilt, iceberg, landing, old):
    home = iceberg.root / "db/events"
    (home / old).parent.mkdir(parents=True)
    pq.write_table(as_arrow(ROWS), home / old)

    for name in ("lake.db.events", home):
        assert old in desilt.run("ingest", landing, name, code=3, env=iceberg.env).stderr

    assert list(stored(home)) == [home / old]
    assert not iceberg.catalog.table_exists("db.events")


def test_ingest_creates_no_table_over_a_renamed_one(desilt, iceberg, landing):
    iceberg.catalog.create_table(iceberg.identifier, SCHEMA)
    iceberg.catalog.rename_table(iceberg.identifier, "db.renamed")

    desilt.run("ingest", landing, iceberg.name, code=3, env=iceberg.env)


def test_ingest_finishes_creating_a_table_after_a_crash(desilt, iceberg, landing):
    forget_commit(iceberg, lambda: desilt("ingest", landing, iceberg.name, env=iceberg.env))
    age(iceberg.root)

    desilt("ingest", landing, iceberg.name, env=iceberg.env)

    assert iceberg.rows() == [(9, "a", 9)]


@pytest.mark.parametrize(
    "features, notes",
    [
        (["icebergCompatV2"], {}),
        (["collations", "domainMetadata"], {"__COLLATIONS": {"part": "spark.UTF8_LCASE"}}),
        ([], {"delta.typeChanges": [{"fromType": "varchar(10)", "toType": "string"}]}),
    ],
)
def test_delta_features_that_ask_nothing_of_a_rewrite_are_allowed(
    desilt, tmp_path, features, notes
):
    delta = DeltaSubject(tmp_path / "t")
    rows = [(1, "a", 1), (2, "B", 2), (3, "c", 3)]
    for row in rows:
        write_deltalake(delta.name, as_arrow([row]), mode="append")
    log = delta.root / "_delta_log"
    first = log / f"{0:020}.json"
    plain = first.read_text()
    actions = {name: body for line in plain.splitlines() for name, body in json.loads(line).items()}
    schema = json.loads(actions["metaData"]["schemaString"])
    schema["fields"][1]["metadata"] = notes
    actions["metaData"]["schemaString"] = json.dumps(schema)
    actions["protocol"] = {"minReaderVersion": 1, "minWriterVersion": 7, "writerFeatures": features}
    first.write_text(lines({name: body} for name, body in actions.items()))

    assert_maintained(desilt, delta, rows)

    commit = [json.loads(line) for line in (log / f"{3:020}.json").read_text().splitlines()]
    (stats,) = [json.loads(action["add"]["stats"]) for action in commit if "add" in action]
    assert (stats["minValues"]["part"], stats["maxValues"]["part"]) == ("B", "c")
    assert "statsWithCollation" not in stats
