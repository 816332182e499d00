"""A landing folder, and a Delta or Iceberg table to ingest it into and read back."""

import json
import os
import subprocess
import time

import pyarrow as pa
from deltalake import DeltaTable, QueryBuilder
from pyiceberg.catalog.sql import SqlCatalog


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


class Landing:
    def __init__(self, desilt, folder):
        self.desilt = desilt
        self.folder = folder
        self.source = folder / "landing"
        self.source.mkdir(parents=True)
        self.env = {}

    def drop(self, name, content, age=3600):
        """Files are backdated, so that no run waits for them to settle."""
        path = self.source / name
        path.parent.mkdir(parents=True, exist_ok=True)
        hidden = path.with_name(".arriving")
        hidden.write_bytes(content.encode() if isinstance(content, str) else content)
        os.utime(hidden, (time.time() - age,) * 2)
        return hidden.replace(path)

    def ingest(self, *flags, code=0):
        return self.desilt("ingest", self.source, self.table, *flags, code=code, env=self.env)

    def error(self, *flags, code=1):
        return self.ingest(*flags, code=code)["error"]["message"]

    def start(self, *flags, source=None):
        command = [self.desilt.binary, "ingest", source or self.source, self.table, "--json"]
        return subprocess.Popen(
            [*map(str, command), *flags],
            env=os.environ | self.env,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def rows(self):
        return sorted(self.arrow().to_pylist(), key=lambda row: row["id"])

    def ids(self):
        return sorted(self.arrow()["id"].to_pylist())

    def data_files(self):
        return list(self.location.rglob("*part-*.parquet"))


class DeltaLanding(Landing):
    def __init__(self, desilt, folder):
        super().__init__(desilt, folder)
        self.table = self.location = folder / "table"

    def create(self, schema, **options):
        return DeltaTable.create(str(self.table), schema, **options)

    def arrow(self):
        query = QueryBuilder().register("t", DeltaTable(str(self.table)))
        return pa.table(query.execute("select * from t").read_all())

    def in_spark(self, spark):
        return spark.read.format("delta").load(str(self.table))


class IcebergLanding(Landing):
    table = "lake.db.events"

    def __init__(self, desilt, folder):
        super().__init__(desilt, folder)
        settings = {"uri": f"sqlite:///{folder}/catalog.db", "warehouse": f"file://{folder}/lake"}
        self.catalog = SqlCatalog("lake", **settings)
        self.location = folder / "lake"
        self.catalog.create_namespace("db")
        settings["type"] = "sql"
        self.env = {f"PYICEBERG_CATALOG__LAKE__{key.upper()}": settings[key] for key in settings}

    def create(self, schema, **options):
        return self.catalog.create_table("db.events", schema, **options)

    def load(self):
        return self.catalog.load_table("db.events")

    def arrow(self):
        return self.load().scan().to_arrow()

    def in_spark(self, spark):
        return spark.read.format("iceberg").load(self.load().metadata_location)
