"""--in-place needs a folder that is one table, and whose files nothing else names."""

import uuid

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.folders import folder_rows
from support.iceberg import IcebergSubject, with_ids
from support.paimon import read_paimon, write_paimon


def put(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(rows), path)


def refusal(desilt, folder):
    before = sorted(folder.rglob("*"))
    text = desilt.run("compact", folder, "--in-place", code=3).stderr
    assert sorted(folder.rglob("*")) == before
    assert desilt("health", folder)["tables"]
    return text


def test_no_level_of_a_paimon_table_is_a_plain_folder(desilt, tmp_path):
    home = write_paimon(tmp_path, [[1], [2], [3]])

    for folder in (tmp_path, home, home / "bucket-0"):
        assert "Paimon" in refusal(desilt, folder)

    assert read_paimon(tmp_path) == [1, 2, 3]


@pytest.mark.parametrize(
    "name", ["t/ducklake-{}.parquet", "lake.ducklake.files/t/{}.parquet", "a.db.files/t/{}.parquet"]
)
def test_ducklake_files_are_refused(desilt, tmp_path, name):
    for number in range(2):
        put(tmp_path / name.format(uuid.uuid4()), {"id": [number]})

    assert "DuckLake" in refusal(desilt, (tmp_path / name).parent)


@pytest.mark.parametrize("writer", ["desilt", "pyiceberg"])
def test_iceberg_data_files_away_from_their_metadata_are_refused(desilt, tmp_path, writer):
    subject = IcebergSubject(tmp_path / "lake")
    apart = {"write.data.path": f"file://{tmp_path}/apart"}
    schema = pa.schema([("id", pa.int64())])
    table = subject.catalog.create_table(subject.identifier, schema, properties=apart)
    for number in range(2):
        if writer == "pyiceberg":
            table.append(pa.table({"id": [number]}))
        else:
            put(tmp_path / f"landing/{number}.parquet", {"id": [number]})
            desilt("ingest", tmp_path / "landing", subject.name, env=subject.env)

    assert "written for an Iceberg" in refusal(desilt, tmp_path / "apart")

    assert desilt("compact", tmp_path / "apart", "--out", tmp_path / "copy")["files_added"] == 1


def test_one_iceberg_data_file_among_many_others_is_found(desilt, tmp_path):
    rows = with_ids(id=(1, pa.array([1])))
    for number in range(100):
        put(tmp_path / f"{number:05}.parquet", rows)
    put(tmp_path / f"00003-0-{uuid.uuid4()}.parquet", rows)

    assert "written for an Iceberg" in refusal(desilt, tmp_path)


def test_plain_files_with_field_ids_are_compacted_again_and_again(desilt, tmp_path):
    for batch in range(2):
        for number in range(2):
            put(tmp_path / f"{batch}-{number}.parquet", with_ids(id=(1, pa.array([number]))))
        expected = folder_rows(tmp_path)

        assert desilt("compact", tmp_path, "--in-place")["files_added"] == 1
        assert folder_rows(tmp_path) == expected


def test_an_exported_database_is_refused_though_its_tables_share_a_column(desilt, tmp_path):
    duckdb.connect().sql(
        "create table customers as select 1 as id, 'a' as name;"
        "create table orders as select 7 as id, 1.5 as total;"
        f"export database '{tmp_path}/db' (format parquet)"
    )

    assert "exported database" in refusal(desilt, tmp_path / "db")


def test_files_that_share_no_column_are_not_one_table(desilt, tmp_path):
    put(tmp_path / "customers.parquet", {"name": ["a"]})
    put(tmp_path / "orders.parquet", {"total": [1.5]})

    assert "no column in common" in refusal(desilt, tmp_path)


def test_a_schema_that_drifts_is_one_table(desilt, tmp_path):
    put(tmp_path / "1.parquet", {"a": [1]})
    put(tmp_path / "2.parquet", {"b": [2]})
    put(tmp_path / "3.parquet", {"a": [3], "b": [3]})
    expected = folder_rows(tmp_path)

    assert desilt("compact", tmp_path, "--in-place")["files_added"] == 1
    assert folder_rows(tmp_path) == expected
