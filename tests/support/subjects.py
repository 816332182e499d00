"""A table that another engine writes and judges, for the fault and history tests.

A subject of another format needs the same attributes and methods. Everything that
it stores, its catalog too, lives under `root`. A row is (id, part, value).
"""

from pathlib import Path

import pyarrow as pa
from deltalake import DeltaTable, QueryBuilder, write_deltalake
from deltalake.exceptions import CommitFailedError

SCHEMA = pa.schema([("id", pa.int64()), ("part", pa.string()), ("value", pa.int64())])


def as_arrow(rows):
    return pa.Table.from_arrays(
        [pa.array(column) for column in zip(*rows, strict=True)], schema=SCHEMA
    )


class DeltaSubject:
    # What a write raises when it loses a race and has changed nothing.
    conflicts = (CommitFailedError,)

    def __init__(self, root):
        self.root = Path(root)
        # How desilt is told of the table.
        self.name = str(root)
        self.env = {}

    def create(self, rows):
        settings = {"delta.checkpointInterval": "4", "delta.enableExpiredLogCleanup": "false"}
        write_deltalake(self.name, as_arrow(rows), partition_by=["part"], configuration=settings)

    def append(self, rows):
        write_deltalake(self.name, as_arrow(rows), mode="append")

    def delete(self, low, high):
        DeltaTable(self.name).delete(f"id >= {low} and id < {high}")

    def merge(self, rows):
        merge = DeltaTable(self.name).merge(as_arrow(rows), "s.id = t.id", "s", "t")
        merge.when_matched_update_all().when_not_matched_insert_all().execute()

    def rows(self):
        query = QueryBuilder().register("t", DeltaTable(self.name))
        found = pa.table(query.execute("select id, part, value from t").read_all())
        return sorted(zip(*found.to_pydict().values(), strict=True))

    def live_files(self):
        """The names of the data files that the newest version reads."""
        return sorted(Path(uri).name for uri in DeltaTable(self.name).file_uris())

    def stored_files(self):
        """The names of all data files on disk."""
        return sorted(
            path.name for path in self.root.rglob("*.parquet") if "_delta_log" not in path.parts
        )
