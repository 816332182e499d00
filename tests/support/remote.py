"""A Delta table on an object store, which delta-rs writes and judges."""

import json

import pyarrow as pa
from deltalake import DeltaTable, write_deltalake

from support.rows import delta_rs_rows
from support.servers import BUCKET

VACUUM_ALL = ["--retain", "0s", "--allow-short-retention"]


class RemoteDelta:
    def __init__(self, server, name, parts=("a", "b"), commits=3):
        self.server, self.name, self.url = server, name, f"{server.root}/{name}"
        self.parts, self.appended = list(parts), 0
        for _ in range(commits):
            self.append()

    def append(self):
        self.appended += 1
        rows = pa.table({"id": [self.appended] * len(self.parts), "part": self.parts})
        options = {"partition_by": ["part"], "storage_options": self.server.storage_options}
        write_deltalake(self.url, rows, mode="append", **options)

    def open(self):
        return DeltaTable(self.url, storage_options=self.server.storage_options)

    def rows(self):
        return delta_rs_rows(self.url, storage_options=self.server.storage_options)

    def operations(self):
        return [commit["operation"] for commit in reversed(self.open().history())]

    def keys(self):
        """On S3 only, as is all that follows."""
        reply = self.server.client().list_objects_v2(Bucket=BUCKET, Prefix=f"{self.name}/")
        return sorted(item["Key"].removeprefix(f"{self.name}/") for item in reply["Contents"])

    def put(self, key, body):
        self.server.client().put_object(Bucket=BUCKET, Key=f"{self.name}/{key}", Body=body)

    def get(self, key):
        reply = self.server.client().get_object(Bucket=BUCKET, Key=f"{self.name}/{key}")
        return reply["Body"].read()


def spark_commit():
    """A commit that changes nothing, signed as Spark signs its own."""
    info = {"timestamp": 1, "operation": "WRITE", "engineInfo": "Apache-Spark/4.1.2 Delta-Lake/4.4.1"}
    return json.dumps({"commitInfo": info}).encode() + b"\n"
