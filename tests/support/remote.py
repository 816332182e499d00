"""A Delta table on an object store, which delta-rs writes and judges."""

import json
import shutil
import tempfile
from pathlib import Path
from urllib.parse import quote
from urllib.request import Request, urlopen

import pyarrow as pa
from deltalake import DeltaTable, write_deltalake

from support.rows import delta_rs_rows
from support.servers import BUCKET

VACUUM_ALL = ["--retain", "0s", "--allow-short-retention"]


class GcsMirror:
    """delta-rs speaks an API that the emulator lacks, so it works on a local copy."""

    def __init__(self, server, name):
        self.endpoint = server.endpoint
        self.prefix = f"{name}/"
        self.known = set()
        self.scratch = tempfile.TemporaryDirectory()
        self.root = Path(self.scratch.name, "t")

    def download(self):
        shutil.rmtree(self.root, ignore_errors=True)
        objects = f"{self.endpoint}/storage/v1/b/{BUCKET}/o"
        for item in json.load(urlopen(f"{objects}?prefix={self.prefix}")).get("items", []):
            file = self.root / item["name"].removeprefix(self.prefix)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(urlopen(f"{objects}/{quote(item['name'], safe='')}?alt=media").read())
        self.known = set(self.root.rglob("*"))
        return self.root

    def upload(self):
        for file in set(self.root.rglob("*.*")) - self.known:
            name = quote(f"{self.prefix}{file.relative_to(self.root)}", safe="")
            url = f"{self.endpoint}/upload/storage/v1/b/{BUCKET}/o?uploadType=media&name={name}"
            urlopen(Request(url, file.read_bytes(), {"Content-Type": "text/plain"})).close()


class RemoteDelta:
    def __init__(self, server, name, parts=("a", "b"), commits=3):
        self.server = server
        self.name = name
        self.url = f"{server.root}/{name}"
        self.parts = list(parts)
        self.appended = 0
        self.mirror = GcsMirror(server, name) if server.kind == "gcs" else None
        for _ in range(commits):
            self.append()

    def append(self):
        self.appended += 1
        rows = pa.table({"id": [self.appended] * len(self.parts), "part": self.parts})
        location, options = self._reach()
        write_deltalake(location, rows, mode="append", partition_by=["part"], **options)
        if self.mirror:
            self.mirror.upload()

    def _reach(self):
        if self.mirror:
            return self.mirror.download(), {}
        return self.url, {"storage_options": self.server.storage_options}

    def rows(self):
        location, options = self._reach()
        return delta_rs_rows(location, **options)

    def operations(self):
        location, options = self._reach()
        return [commit["operation"] for commit in DeltaTable(location, **options).history()][::-1]

    def objects(self):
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
    info = {
        "timestamp": 1,
        "operation": "WRITE",
        "engineInfo": "Apache-Spark/4.1.2 Delta-Lake/4.4.1",
    }
    return json.dumps({"commitInfo": info}).encode() + b"\n"


class Claims:
    """The DynamoDB table, used as S3DynamoDBLogStore uses it by a Spark that says s3a://."""

    def __init__(self, aws, table):
        self.db = aws.client("dynamodb")
        self.table = table
        self.flags = ["--s3-commits"]
        self.flags.append(f"dynamodb:{table.name}")
        self.path = {"S": table.url.replace("s3://", "s3a://")}
        keys = {"tablePath": "HASH", "fileName": "RANGE"}
        self.db.create_table(
            TableName=table.name,
            KeySchema=[{"AttributeName": key, "KeyType": kind} for key, kind in keys.items()],
            AttributeDefinitions=[{"AttributeName": key, "AttributeType": "S"} for key in keys],
            BillingMode="PAY_PER_REQUEST",
        )

    def claim(self, file, complete="false"):
        """Spark dies before it copies the commit into the log."""
        self.table.put(f"_delta_log/.tmp/{file}.spark", spark_commit())
        fields = {"fileName": file, "tempPath": f".tmp/{file}.spark", "complete": complete}
        self.db.put_item(
            TableName=self.table.name,
            Item={"tablePath": self.path} | {key: {"S": value} for key, value in fields.items()},
            Expected={"fileName": {"Exists": False}},
        )

    def entry(self, file):
        key = {"tablePath": self.path, "fileName": {"S": file}}
        return self.db.get_item(TableName=self.table.name, Key=key)["Item"]
