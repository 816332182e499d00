"""Partition values where a table wants them repeated: in data files, and typed in checkpoints."""

import json
from datetime import datetime, timezone
from urllib.parse import quote

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, QueryBuilder, write_deltalake
from support.landing import DeltaLanding
from support.rows import delta_rs_rows
from support.tables import live_files

NOON = datetime(2024, 1, 31, 12, tzinfo=timezone.utc)


def edit_commits(table, change):
    for path in table.glob("_delta_log/*.json"):
        lines = [json.loads(line) for line in path.read_text().splitlines()]
        for line in lines:
            change(line)
        path.write_text("".join(json.dumps(line) + "\n" for line in lines))


@pytest.mark.parametrize("wanted", [True, False])
def test_files_hold_partition_columns_if_the_table_asks(desilt, tmp_path, wanted):
    landing = DeltaLanding(desilt, tmp_path)
    for first in (0, 2):
        rows = pa.table({"p": ["a", None], "id": [first, first + 1]})
        write_deltalake(landing.table, rows, partition_by=["p"], mode="append")
    setting = {"delta.writePartitionColumnsToParquet": str(wanted).lower()}
    edit_commits(landing.table, lambda line: line.get("metaData", {}).update(configuration=setting))
    before = delta_rs_rows(landing.table)

    desilt("compact", landing.table)
    assert delta_rs_rows(landing.table) == before
    landing.drop("new.json", '{"p": "b", "id": 4}')
    landing.ingest()

    stored = [
        row for f in live_files(landing.table) for row in pq.ParquetFile(f).read().to_pylist()
    ]
    rows = landing.rows()
    assert len(rows) == 5
    expected = rows if wanted else [{"id": row["id"]} for row in rows]
    assert sorted(stored, key=lambda row: row["id"]) == expected


@pytest.mark.parametrize(
    ("logged", "folder", "certain"),
    [
        ("2024-01-31T12:00:00.000000Z", "2024-01-31 12:00:00", True),
        ("2024-01-31 12:00:00.000000", "2024-01-31 12:00:00.000000", True),
        ("2024-01-31 12:00:00", "2024-01-31 12:00:00", False),
    ],
    ids=["spark in UTC", "padded as by delta-rs", "spark in any zone"],
)
def test_checkpoints_hold_parsed_timestamps_that_are_certain(
    checkpoint, tmp_path, logged, folder, certain
):
    rows = pa.table({"id": [0, 1], "t": [NOON, None]})
    settings = {"delta.checkpoint.writeStatsAsStruct": "true"}
    write_deltalake(tmp_path, rows, partition_by=["t"], configuration=settings)
    (written,) = tmp_path.glob("t=2024*")
    renamed = written.rename(tmp_path / f"t={folder.replace(':', '%3A')}")

    def respell(line):
        add = line.get("add")
        if add and add["partitionValues"]["t"]:
            add["partitionValues"]["t"] = logged
            add["path"] = f"{quote(renamed.name)}/{add['path'].split('/')[1]}"

    edit_commits(tmp_path, respell)

    checkpoint(tmp_path, alone=True)

    (path,) = tmp_path.glob("_delta_log/*.checkpoint.parquet")
    adds = pq.read_table(path)["add"].drop_null().to_pylist()
    if certain:
        assert {add["partitionValues_parsed"]["t"] for add in adds} == {NOON, None}
    else:
        assert all("partitionValues_parsed" not in add for add in adds)
    query = QueryBuilder().register("t", DeltaTable(tmp_path))
    found = query.execute("select id from t where t = '2024-01-31T12:00:00Z'")
    assert pa.table(found.read_all())["id"].to_pylist() == [0]
