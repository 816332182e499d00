"""Object store servers on loopback, with dummy credentials. Each is a context manager.

The fixtures at the end start one for the whole session; import those that a test needs.
"""

import base64
import hmac
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import boto3
import pytest

from support.parts import require_full

TOOLS = Path(__file__).resolve().parents[2] / ".tools" / "bin"
BUCKET = "lake"
KEY_ID = "dummy-key-id"
SECRET = "dummy-secret-4c1d"
AZURE_ACCOUNT = "dummy"
AZURE_KEY = base64.b64encode(b"dummy-azure-key").decode()

# With these, no SDK asks an instance-metadata service or reads the developer's own credentials.
ISOLATED = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "GOOGLE_APPLICATION_CREDENTIALS": os.devnull,
    "AZURE_TOKEN_CREDENTIALS": "EnvironmentCredential",
}


@dataclass
class Server:
    """`root` is the URL of an existing bucket, and `env` is what desilt needs to reach it."""

    kind: str
    endpoint: str
    root: str
    variable: str
    credentials: dict
    suffix: str = ""

    @property
    def env(self):
        return self.env_through(self.endpoint)

    def env_through(self, proxy):
        return ISOLATED | self.credentials | {self.variable: proxy + self.suffix}

    @property
    def storage_options(self):
        """For delta-rs, which cannot use the GCS emulator."""
        return self.credentials | {self.variable: self.endpoint + self.suffix, "allow_http": "true"}

    @property
    def iceberg_properties(self):
        return {
            "s3.endpoint": self.endpoint,
            "s3.region": "us-east-1",
            "s3.access-key-id": KEY_ID,
            "s3.secret-access-key": SECRET,
        }

    def client(self, service="s3"):
        session = boto3.Session(KEY_ID, SECRET, region_name="us-east-1")
        return session.client(service, endpoint_url=self.endpoint)


def free_ports(count):
    with ExitStack() as held:
        sockets = [held.enter_context(socket.socket()) for _ in range(count)]
        for one in sockets:
            one.bind(("127.0.0.1", 0))
        return [one.getsockname()[1] for one in sockets]


@contextmanager
def _running(command, folder, ready, env=None):
    """Runs the command until the block ends. `ready` raises until the server works."""
    log = Path(folder) / "server.log"
    with log.open("w") as output:
        process = subprocess.Popen(
            command, cwd=folder, stdout=output, stderr=output, env=os.environ | (env or {})
        )
    try:
        for remaining in reversed(range(600)):
            try:
                ready()
                break
            except Exception as error:
                if process.poll() is not None or not remaining:
                    raise RuntimeError(log.read_text()[-3000:]) from error
                time.sleep(0.2)
        yield
    finally:
        process.kill()
        process.wait()


def _aws(kind, port, variable):
    credentials = {
        "AWS_ACCESS_KEY_ID": KEY_ID,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_REGION": "us-east-1",
    }
    return Server(kind, f"http://127.0.0.1:{port}", f"s3://{BUCKET}", variable, credentials)


def _make_bucket(server, port):
    socket.create_connection(("127.0.0.1", port)).close()
    client = server.client()
    if BUCKET not in [bucket["Name"] for bucket in client.list_buckets()["Buckets"]]:
        client.create_bucket(Bucket=BUCKET)
    client.put_object(Bucket=BUCKET, Key=".ready", Body=b"ready")


@contextmanager
def seaweedfs():
    """A real S3 server, which checks signatures and honours conditional PUT."""
    require_full("s3")
    parts = ("s3", "master", "volume", "filer")
    names = [f"{part}.{port}" for part in parts for port in ("port", "port.grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    server = _aws("s3", ports["s3.port"], "AWS_ENDPOINT_URL")
    with tempfile.TemporaryDirectory() as folder:
        key = {"accessKey": KEY_ID, "secretKey": SECRET}
        admin = {"name": "test", "credentials": [key], "actions": ["Admin", "Read", "Write"]}
        Path(folder, "s3.json").write_text(json.dumps({"identities": [admin]}))
        command = [TOOLS / "weed", "server", f"-dir={folder}", "-s3", "-s3.config=s3.json"]
        command += ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3.ip.bind=127.0.0.1"]
        command += ["-master.telemetry=false", "-master.peers=none", "-s3.port.iceberg=0"]
        command += ["-master.volumeSizeLimitMB=1024", "-volume.max=100"]
        command += [f"-{part}.localSocket={folder}/{part}.sock" for part in ("s3", "filer")]
        command += [f"-{name}={port}" for name, port in ports.items()]
        with _running(command, folder, lambda: _make_bucket(server, ports["s3.port"])):
            yield server


@contextmanager
def moto():
    """Emulates DynamoDB and Glue, and S3 too."""
    (port,) = free_ports(1)
    server = _aws("moto", port, "AWS_ENDPOINT_URL")
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
    with (
        tempfile.TemporaryDirectory() as folder,
        _running(command, folder, lambda: _make_bucket(server, port), ISOLATED),
    ):
        yield server


@contextmanager
def fake_gcs():
    require_full("gcs")
    (port,) = free_ports(1)
    endpoint = f"http://127.0.0.1:{port}"
    command = [TOOLS / "fake-gcs-server", "-scheme=http", "-host=127.0.0.1", f"-port={port}"]
    command += ["-backend=memory", f"-public-host=127.0.0.1:{port}", "-log-level=error"]
    bucket = json.dumps({"name": BUCKET}).encode()
    create = urllib.request.Request(f"{endpoint}/storage/v1/b", bucket)
    with (
        tempfile.TemporaryDirectory() as folder,
        _running(command, folder, lambda: urllib.request.urlopen(create).close(), ISOLATED),
    ):
        yield Server("gcs", endpoint, f"gs://{BUCKET}", "STORAGE_EMULATOR_HOST", {})


def _make_container(endpoint):
    now = time.strftime("%a, %d %b %Y %H:%M:%S GMT", time.gmtime())
    headers = {"x-ms-date": now, "x-ms-version": "2021-08-06"}
    signed = ["PUT", *[""] * 11, *(f"{name}:{value}" for name, value in headers.items())]
    signed += [f"/{AZURE_ACCOUNT}/{AZURE_ACCOUNT}/{BUCKET}", "restype:container"]
    digest = hmac.digest(base64.b64decode(AZURE_KEY), "\n".join(signed).encode(), "sha256")
    headers["Authorization"] = f"SharedKey {AZURE_ACCOUNT}:{base64.b64encode(digest).decode()}"
    url = f"{endpoint}/{AZURE_ACCOUNT}/{BUCKET}?restype=container"
    urllib.request.urlopen(urllib.request.Request(url, headers=headers, method="PUT")).close()


@contextmanager
def azurite():
    require_full("azure")
    (port,) = free_ports(1)
    endpoint = f"http://127.0.0.1:{port}"
    command = [TOOLS / "azurite-blob", "--blobHost", "127.0.0.1", "--blobPort", str(port)]
    command += ["--inMemoryPersistence", "--disableTelemetry", "--skipApiVersionCheck", "--silent"]
    accounts = {"AZURITE_ACCOUNTS": f"{AZURE_ACCOUNT}:{AZURE_KEY}"}
    root = f"abfss://{BUCKET}@{AZURE_ACCOUNT}.dfs.core.windows.net"
    key = {"AZURE_STORAGE_ACCOUNT_NAME": AZURE_ACCOUNT, "AZURE_STORAGE_ACCOUNT_KEY": AZURE_KEY}
    with (
        tempfile.TemporaryDirectory() as folder,
        _running(command, folder, lambda: _make_container(endpoint), ISOLATED | accounts),
    ):
        yield Server("azure", endpoint, root, "AZURE_STORAGE_ENDPOINT", key, f"/{AZURE_ACCOUNT}")


def _fixture(name, start):
    @pytest.fixture(scope="session", name=name)
    def running():
        with start() as server:
            yield server

    return running


s3 = _fixture("s3", seaweedfs)
aws = _fixture("aws", moto)
gcs = _fixture("gcs", fake_gcs)
azure = _fixture("azure", azurite)
