"""A REST catalog in front of a PyIceberg one, whose answers a test can shape. It needs no JVM."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from pyiceberg.exceptions import NoSuchTableError
from pyiceberg.partitioning import PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.table import CommitTableRequest

from support.iceberg import catalog_env
from support.proxy import Request
from support.servers import ISOLATED


def refusal(status, message="", headers=None):
    return status, {"error": {"message": message, "code": status}}, headers or {}


class _Handler(BaseHTTPRequestHandler):
    def serve(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        path = urlsplit(self.path).path.removeprefix("/v1/")
        request = Request(self.command, path, headers, body)
        self.server.requests.append(request)
        status, reply, extra = self.server.rule(request) or self.server.answer(request)
        data = json.dumps(reply).encode()
        self.send_response_only(status)
        for name, value in {"Content-Type": "application/json", **extra}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = serve


class _Server(ThreadingHTTPServer):
    """`rule` may answer a request first. `with_table` is added to each table that is sent."""

    def __init__(self, catalog):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.catalog = catalog
        self.uri = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.rule = lambda request: None
        self.overrides = {}
        self.with_table = {}

    def env(self, properties=None):
        return ISOLATED | catalog_env({"uri": self.uri} | (properties or {}))

    def answer(self, request):
        match request.method, request.path.split("/"):
            case "GET", ["config"]:
                return 200, {"defaults": {}, "overrides": self.overrides}, {}
            case "POST", ["oauth", "tokens"]:
                return 200, {"access_token": "dummy-token", "token_type": "bearer"}, {}
            case "GET", ["namespaces", namespace]:
                return 200, {"properties": self.catalog.load_namespace_properties(namespace)}, {}
            case "POST", ["namespaces", namespace, "tables"]:
                return self.create(namespace, json.loads(request.body))
            case _, ["namespaces", namespace, "tables", name]:
                return self.load_or_commit((namespace, name), request.body)
        return refusal(404)

    def create(self, namespace, wanted):
        """Behaves as Glue's endpoint does."""
        if wanted.get("stage-create") or "location" not in wanted:
            return refusal(400, "Stage create is not supported, and a location is needed")
        schema = Schema.model_validate(wanted["schema"])
        spec = PartitionSpec.model_validate(wanted["partition-spec"])
        self.catalog.create_table((namespace, wanted["name"]), schema, wanted["location"], spec)
        return self.load_or_commit((namespace, wanted["name"]), None)

    def load_or_commit(self, identifier, body):
        try:
            table = self.catalog.load_table(identifier)
        except NoSuchTableError:
            return refusal(404)
        if body:
            commit = CommitTableRequest.model_validate_json(body)
            table = self.catalog.commit_table(table, commit.requirements, commit.updates)
        metadata = json.loads(table.metadata.model_dump_json())
        reply = {"metadata-location": table.metadata_location, "metadata": metadata}
        return 200, reply | self.with_table, {}


@contextmanager
def rest_stand_in(catalog):
    with _Server(catalog) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
