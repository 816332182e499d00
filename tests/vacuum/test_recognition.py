"""What one table's vacuum takes for its own, and what it leaves."""

import json
import shutil
import uuid

import desilt as api
import pyarrow.parquet as pq
import pytest
from support.iceberg import local
from support.lakes import Lake, files_in, forget_last_commit, pass_time
from support.rows import spark_delta_rows
from support.subjects import SCHEMA


@pytest.fixture
def lake(desilt, tmp_path):
    return Lake(desilt, tmp_path)


@pytest.mark.parametrize("kind", ["delta", "iceberg"])
def test_unknown_files_are_reported_and_go_only_when_asked(desilt, lake, kind, monkeypatch):
    table = getattr(lake, kind)()
    unknown = [table.root / "README.md", table.root / f"export/{uuid.uuid4()}.parquet"]
    neighbours = [table.root / "sink/_spark_metadata/0", table.root / "sink/part-0.parquet"]
    for path in unknown + neighbours:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("12345")
    pass_time(lake.root)
    before = table.read()

    result = desilt("vacuum", table.name, env=lake.env)

    assert not any(path.exists() for path in table.garbage)
    assert (result["unknown_files"], result["unknown_bytes"]) == (2, 10)
    assert result["unknown_examples"] == list(map(str, unknown))
    text = desilt.run("vacuum", table.name, env=lake.env).stdout
    assert "Left 2 files (10 B)" in text and str(unknown[0]) in text and "streaming log" in text
    for name, value in (lake.env | {"DESILT_BINARY": str(desilt.binary)}).items():
        monkeypatch.setenv(name, value)
    assert api.vacuum(table.name).unknown_examples == result["unknown_examples"]
    assert api.sql(f"VACUUM '{table.name}' DRY RUN", unknown_files=True).files_deleted == 2
    assert api.vacuum(table.name, unknown_files=True).files_deleted == 2
    assert [path.exists() for path in unknown + neighbours] == [False, False, True, True]
    assert table.read() == before


def test_a_folder_of_six_letters_is_not_taken_for_a_hash(desilt, lake):
    table = lake.iceberg(**{"write.object-storage.enabled": "true"})
    copy, leftover = (
        table.root / f"data/{folder}/00000-0-{uuid.uuid4()}.parquet"
        for folder in ("backup", "x_3k-Q")
    )
    for path in (copy, leftover):
        path.parent.mkdir()
        path.touch()
    pass_time(lake.root)

    assert desilt("vacuum", table.name, env=lake.env)["unknown_examples"] == [str(copy)]

    assert copy.exists() and not leftover.exists()


def test_metadata_is_debris_only_if_it_carries_the_tables_identity(desilt, lake):
    table = lake.iceberg()
    own, cut, nameless = (
        table.root / f"metadata/00001-{uuid.uuid4()}.metadata.json" for _ in range(3)
    )
    shutil.copy(local(table.first_metadata), own)
    cut.write_text('{"location": "fi')
    pass_time(lake.root)
    desilt("vacuum", table.name, "--unknown-files", env=lake.env)
    assert cut.exists() and not own.exists()

    nameless.write_text(json.dumps({"format-version": 1}))
    its_data = table.root / f"metadata/{uuid.uuid4()}-m0.avro"
    its_data.touch()
    pass_time(lake.root)
    desilt("vacuum", table.name, "--unknown-files", env=lake.env)
    assert nameless.exists() and its_data.exists()


@pytest.mark.parametrize("command", ["vacuum", "expire_snapshots"])
@pytest.mark.parametrize("inside", [True, False])
def test_expiry_leaves_files_imported_from_another_table(desilt, lake, command, inside):
    root = lake.root / "importer"
    source = lake.delta(root / "delta" if inside else lake.root / "delta")
    properties = {} if inside else {"write.data.path": f"file://{source.root}"}
    table = lake.catalog.create_table("db.t", SCHEMA, f"file://{root}", properties=properties)
    imported = source.root / "imported.parquet"
    pq.write_table(lake.rows(), imported)
    table.add_files([f"file://{imported}"])
    table.delete()
    pass_time(lake.root)

    arguments = ["vacuum", "lake.db.t"]
    if command != "vacuum":
        arguments = ["sql", "call lake.system.expire_snapshots('db.t')"]
    result = desilt(*arguments, env=lake.env)

    assert result["snapshots_expired"] == 1 and imported.exists()
    assert "Delta table" in result["notes"][0]


def test_an_iceberg_file_that_a_live_link_leads_to_stays(desilt, lake):
    table = lake.iceberg()
    live = local(
        next(iter(lake.catalog.load_table(table.name[5:]).scan().plan_files())).file.file_path
    )
    target = live.rename(live.with_name(f"00000-0-{uuid.uuid4()}.parquet"))
    live.symlink_to(target.name)
    pass_time(lake.root)
    before = table.read()
    desilt("vacuum", table.name, "--unknown-files", env=lake.env)
    assert table.read() == before and not any(path.exists() for path in table.garbage)


def visible(paths):
    return {path for path in paths if not path.name.startswith(".")}


@pytest.mark.parametrize(("mapping", "column"), [("none", "_p"), ("name", "`a b`")])
def test_what_a_killed_spark_leaves_goes(desilt, spark, tmp_path, mapping, column):
    root = tmp_path / "t"
    spark.sql(
        f"create table delta.`{root}` (id long, {column} string) using delta"
        f" partitioned by ({column}) tblproperties ("
        f"'delta.columnMapping.mode' = '{mapping}', 'delta.enableDeletionVectors' = 'true',"
        " 'delta.enableChangeDataFeed' = 'true')"
    )
    spark.sql(f"insert into delta.`{root}` select id, 'x:y' from range(0, 4, 1, 1)")
    rows = spark_delta_rows(spark, root)
    needed = visible(files_in(root))
    spark.sql(f"update delta.`{root}` set id = 9 where id = 1")
    forget_last_commit(root)
    leftovers = visible(files_in(root)) - needed
    assert {path.name[:4] for path in leftovers} == {"part", "dele", "cdc-"}
    pass_time(root)

    assert desilt("vacuum", root)["unknown_files"] == 0

    assert visible(files_in(root)) == needed
    spark._jvm.org.apache.spark.sql.delta.DeltaLog.clearCache()
    assert spark_delta_rows(spark, root) == rows
