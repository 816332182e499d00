"""`auto` deletes nothing that another table under its roots needs."""

import json
import uuid

import pytest
from support.iceberg import local
from support.lakes import Lake, files_in, pass_time, shallow_clone
from support.rows import duckdb_rows
from support.subjects import SCHEMA


@pytest.fixture
def lake(desilt, tmp_path):
    return Lake(desilt, tmp_path)


def decision(result, table, action="vacuum"):
    (found,) = [d for d in result["decisions"] if (d["table"], d["action"]) == (table, action)]
    return found


@pytest.mark.parametrize(
    "where", ["clone", "source/clone", "source/_old/clone", "linked/clone", "base_20240101/clone"]
)
def test_an_excluded_clone_keeps_its_files_and_no_others(lake, tmp_path, where):
    source = lake.delta(lake.root / "source")
    (tmp_path / "elsewhere").mkdir()
    (lake.root / "linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "alias").symlink_to(source.root)
    shallow_clone(tmp_path / "alias", lake.root / where)
    clone = lake.join_delta(lake.root / where)
    pass_time(lake.root)
    rows = clone.read()
    stored = files_in(lake.root)

    planned = lake.auto("--exclude", "clone", "--skip", "compact", "--dry-run")
    assert files_in(lake.root) == stored
    result = lake.auto("--exclude", "clone", "--skip", "compact")

    assert 0 < result["files_deleted"] == planned["files_deleted"] < len(source.garbage)
    assert clone.read() == rows
    assert "clone refers to the same file" in decision(result, source.name)["notes"][0]


def test_nothing_is_deleted_until_every_table_can_be_read(lake):
    source = lake.delta(lake.root / "source")
    shallow_clone(source.root, lake.root / "clone")
    (log,) = (lake.root / "clone/_delta_log").iterdir()
    log.write_text(log.read_text()[:-40])
    pass_time(lake.root)

    result = lake.desilt("auto", lake.root, "--once", "--exclude", "clone", code=None)

    vacuum = decision(result, source.name)
    assert vacuum["outcome"] == "refused" and "clone cannot be read" in vacuum["reason"]
    assert all(path.exists() for path in source.garbage)
    (lake.root / "clone").rename(lake.root / ".trash")
    lake.desilt("auto", lake.root, "--once")
    assert not any(path.exists() for path in source.garbage)


def test_a_view_and_what_a_purge_left_do_not_stop_deletion(lake):
    source = lake.delta(lake.root / "source")
    dropped = lake.iceberg(lake.root / "dropped")
    lake.catalog.drop_table(dropped.name[5:])
    for manifest in dropped.root.rglob("*.avro"):
        manifest.unlink()
    view = lake.root / f"view/metadata/00000-{uuid.uuid4()}.metadata.json"
    view.parent.mkdir(parents=True)
    view.write_text(json.dumps({"view-uuid": str(uuid.uuid4()), "format-version": 1}))
    pass_time(lake.root)

    lake.auto(code=None)

    assert not any(path.exists() for path in source.garbage)


def test_a_table_made_again_outside_the_catalogs_keeps_what_it_imported(lake):
    source = lake.delta(lake.root / "source")
    dropped = lake.iceberg(lake.root / "t")
    lake.catalog.drop_table(dropped.name[5:])
    pass_time(lake.root)
    table = lake.catalog.create_table("db.t", SCHEMA, f"file://{dropped.root}")
    imported = min(source.garbage)
    table.add_files([f"file://{imported}"])
    assert local(table.metadata_location).name.startswith("00001-")

    lake.desilt("auto", lake.root, "--once", code=None)

    assert {path for path in source.garbage if path.exists()} == {imported}


def test_a_folder_that_another_table_writes_in_is_left(lake):
    host = lake.iceberg(lake.root / "host")
    spec = lake.catalog.load_table(host.name[5:])
    properties = spec.properties | {"write.data.path": f"file://{host.root}/data"}
    lake.catalog.create_table(
        "db.guest", spec.schema(), f"file://{lake.root}/guest", spec.spec(), properties=properties
    )
    pass_time(lake.root)
    data = files_in(host.root / "data")

    result = lake.auto("--exclude", "guest", "--skip", "compact")

    assert files_in(host.root / "data") == data
    assert "guest writes in the same folder" in decision(result, host.name)["notes"][0]


def test_a_folder_whose_files_a_table_imported_is_not_swapped(lake):
    folder = lake.folder()
    table = lake.catalog.create_table("db.t", SCHEMA, f"file://{lake.root}/t")
    table.add_files([f"file://{path}" for path in folder.root.iterdir()])
    pass_time(lake.root)

    result = lake.auto("--in-place", folder.root, "--exclude", "lake.db.t", code=None)

    assert "lake.db.t refers to the same file" in decision(result, folder.name, "compact")["reason"]
    assert table.scan().to_arrow().num_rows == 4


def test_what_a_swap_set_aside_goes_after_a_week(lake):
    folder = lake.folder()
    rows = duckdb_rows(folder.root.glob("*.parquet"))
    pass_time(lake.root)

    first = lake.auto("--in-place", folder.root)
    assert (first["files_removed"], first["files_deleted"]) == (2, 0)
    assert len(list(lake.root.rglob("*.aside"))) == 2
    pass_time(lake.root, 8)
    lake.auto("--in-place", folder.root)

    assert list(lake.root.rglob("*.aside")) == []
    assert duckdb_rows(folder.root.glob("*.parquet")) == rows
