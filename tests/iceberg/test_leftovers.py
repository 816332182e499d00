"""Vacuum recognises the files of Iceberg's own library, and Desilt's."""

import pytest
from support.lakes import files_in, pass_time


def stored(table):
    return {path for path in files_in(table.root) if path.suffix != ".crc"}


@pytest.mark.parametrize("hashed", ["false", "true"])
def test_what_killed_writers_leave_goes(run, lake, hashed):
    table = lake.create("id bigint, p string", "p", 3, **{"write.object-storage.enabled": hashed})
    table.sql("insert into $t select id, 'x y' from range(0, 4, 1, 1)")
    needed = stored(table)
    current = table.load().metadata_location
    table.sql("update $t set id = 9 where id = 1")
    run("compact", table.name)
    # As if the writers had got no further than their manifests.
    lake.catalog.drop_table(table.identifier)
    lake.catalog.register_table(table.identifier, current)
    for path in set(table.root.glob("metadata/*.json")) - needed:
        path.unlink()
    assert {path.suffix for path in stored(table) - needed} == {".parquet", ".puffin", ".avro"}
    pass_time(table.root)

    assert run("vacuum", table.name)["unknown_files"] == 0

    assert stored(table) == needed and table.ids() == [0, 1, 2, 3]
