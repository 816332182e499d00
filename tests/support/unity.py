"""Unity Catalog's open-source server on loopback, with a catalog called `main`."""

import json
import os
import tempfile
import urllib.request
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from support.parts import require_full
from support.servers import BUCKET, ISOLATED, TOOLS, _running, free_ports

JARS = Path(os.environ.get("DESILT_UNITY_JARS", TOOLS.parent / "unity"))
LENT_KEY = "dummy-lent-key"
LENT_TOKEN = "dummy-lent-token"
# With a session token of its own, the server lends these as they are and calls no token service.
PROPERTIES = f"""
server.env=dev
server.authorization=disable
s3.bucketPath.0=s3://{BUCKET}
s3.region.0=us-east-1
s3.accessKey.0={LENT_KEY}
s3.secretKey.0=dummy-lent-secret
s3.sessionToken.0={LENT_TOKEN}
"""


@dataclass
class Unity:
    endpoint: str

    @property
    def env(self):
        return self.env_through(self.endpoint)

    def env_through(self, endpoint):
        prefix = "PYICEBERG_CATALOG__MAIN__"
        return ISOLATED | {f"{prefix}TYPE": "unity", f"{prefix}URI": endpoint}

    def post(self, path, **body):
        url = f"{self.endpoint}/api/2.1/unity-catalog/{path}"
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(url, json.dumps(body).encode(), headers)
        with urllib.request.urlopen(request) as reply:
            return json.load(reply)

    def register(
        self, schema, name, location, data_format="DELTA", table_type="EXTERNAL", table_id=None
    ):
        field = {"name": "id", "type": "long", "nullable": True, "metadata": {}}
        column = {"name": "id", "type_text": "bigint", "type_name": "LONG", "position": 0}
        self.post(
            "tables",
            catalog_name="main",
            schema_name=schema,
            name=name,
            table_type=table_type,
            data_source_format=data_format,
            storage_location=str(location),
            properties={"io.unitycatalog.tableId": table_id} if table_id else {},
            columns=[column | {"type_json": json.dumps(field), "nullable": True}],
        )


@contextmanager
def unity_catalog():
    require_full("java")
    assert JARS.is_dir(), f"{JARS} is missing: see CONTRIBUTING.md"
    (port,) = free_ports(1)
    server = Unity(f"http://127.0.0.1:{port}")
    launcher = Path(__file__).with_name("UnityServer.java")
    command = ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", f"{JARS}/*"]
    command += [launcher, str(port)]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "etc/conf").mkdir(parents=True)
        Path(folder, "etc/conf/server.properties").write_text(PROPERTIES)

        def create_catalog():
            server.post("catalogs", name="main", storage_root=f"file://{folder}/managed")

        with _running(command, folder, create_catalog, ISOLATED):
            yield server
