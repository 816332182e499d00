"""Catalog servers on loopback. Each is a context manager."""

import json
import os
import shutil
import subprocess
import tempfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

from py4j.protocol import Py4JJavaError

from support.parts import require_full
from support.servers import TOOLS, free_ports

CLIENT, SECRET = "dummy-client", "dummy-secret-9e2f"
STATUSES = {
    "NoSuchTableException": 404,
    "NoSuchNamespaceException": 404,
    "AlreadyExistsException": 409,
    "CommitFailedException": 409,
}


class _Rest(BaseHTTPRequestHandler):
    """Routes requests to Iceberg's own CatalogHandlers, which check and apply every commit."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        url = urlsplit(self.path)
        try:
            status, reply = self.route(url.path.split("/")[2:], dict(parse_qsl(url.query)), body)
        except Py4JJavaError as error:
            kind = error.java_exception.getClass().getSimpleName()
            status = STATUSES.get(kind, 400)
            message = error.java_exception.getMessage()
            reply = {"error": {"message": message, "type": kind, "code": status}}
        data = json.dumps(reply).encode()
        self.send_response_only(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", len(data))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = serve

    def route(self, path, query, body):
        if path == ["oauth", "tokens"]:
            form = dict(parse_qsl(body))
            if (form.get("client_id"), form.get("client_secret")) != (CLIENT, SECRET):
                return 401, {"error": "invalid_client", "error_description": body}
            return 200, {"access_token": "dummy-token", "token_type": "bearer", "expires_in": 3600}
        if self.headers["Authorization"] != "Bearer dummy-token":
            return 401, {"error": {"message": "bad token", "type": "NotAuthorized", "code": 401}}
        if path == ["config"]:
            return 200, {"defaults": {}, "overrides": {"prefix": "main"}}
        assert path[:2] == ["main", "namespaces"]
        return 200, self.handle_resource([unquote(part) for part in path[2:]], query, body)

    def handle_resource(self, path, query, body):
        java, catalog = self.server.java, self.server.catalog
        handlers = java.rest.CatalogHandlers
        if not path and body:
            catalog.createNamespace(self.namespace("\x1f".join(json.loads(body)["namespace"])))
            return json.loads(body)
        if not path:
            found = catalog.listNamespaces(self.namespace(query.get("parent", "")))
            return {"namespaces": [list(namespace.levels()) for namespace in found]}
        namespace = self.namespace(path[0])
        if len(path) == 2 and not body:
            return self.page_of_tables(namespace, int(query.get("pageToken", 0)))
        if len(path) == 2:
            create = (
                handlers.stageTableCreate
                if json.loads(body).get("stage-create")
                else handlers.createTable
            )
            return self.loaded(create(catalog, namespace, self.creation(json.loads(body))))
        table = java.catalog.TableIdentifier.of(namespace, path[2])
        if not body:
            every = getattr(java.rest, "RESTCatalogProperties$SnapshotMode").ALL
            return self.loaded(handlers.loadTable(catalog, table, every))
        update = java.rest.requests.UpdateTableRequestParser.fromJson(body)
        return self.loaded(handlers.updateTable(catalog, table, update))

    def namespace(self, text):
        levels = text.split("\x1f") if text else []
        array = self.server.gateway.new_array(self.server.gateway.jvm.String, len(levels))
        for at, level in enumerate(levels):
            array[at] = level
        return self.server.java.catalog.Namespace.of(array)

    def page_of_tables(self, namespace, start):
        names = sorted(table.name() for table in self.server.catalog.listTables(namespace))
        page = [{"namespace": list(namespace.levels()), "name": name} for name in names[start:][:2]]
        return {
            "identifiers": page,
            "next-page-token": str(start + 2) if names[start + 2 :] else None,
        }

    def creation(self, request):
        java = self.server.java
        schema = java.SchemaParser.fromJson(json.dumps(request["schema"]))
        spec = java.PartitionSpecParser.fromJson(schema, json.dumps(request["partition-spec"]))
        builder = java.rest.requests.CreateTableRequest.builder().withName(request["name"])
        builder = builder.withSchema(schema).withPartitionSpec(spec)
        return builder.setProperties(request.get("properties", {})).build()

    def loaded(self, response):
        return json.loads(self.server.java.rest.responses.LoadTableResponseParser.toJson(response))


@contextmanager
def rest_catalog(spark, root):
    """Yields the uri of a REST catalog that takes the credential CLIENT:SECRET."""
    java = spark._jvm.org.apache.iceberg
    settings = {"type": "jdbc", "uri": f"jdbc:sqlite:{root}/rest.db", "warehouse": f"file:{root}"}
    settings["jdbc.strict-mode"] = "true"
    with ThreadingHTTPServer(("127.0.0.1", 0), _Rest) as server:
        server.java, server.gateway = java, spark._sc._gateway
        hadoop = spark._jsc.hadoopConfiguration()
        server.catalog = java.CatalogUtil.buildIcebergCatalog("rest", settings, hadoop)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def hive_metastore(spark, root):
    """Yields the uri of the Hive 2.3 metastore that ships with Spark, served from Spark's JVM."""
    jvm = spark._jvm
    hive, thrift = jvm.org.apache.hadoop.hive, jvm.org.apache.thrift
    conf = hive.conf.HiveConf()
    conf.set("javax.jdo.option.ConnectionURL", f"jdbc:derby:memory:{root.name};create=true")
    conf.set("hive.metastore.warehouse.dir", f"file:{root}")
    conf.set("hive.metastore.schema.verification", "false")
    conf.set("datanucleus.schema.autoCreateAll", "true")
    conf.set("datanucleus.connectionPoolingType", "HikariCP")
    hive.metastore.txn.TxnDbUtil.prepDb(conf)
    handler = getattr(hive.metastore, "HiveMetaStore$HMSHandler")("test", conf, False)
    handler = hive.metastore.RetryingHMSHandler.getProxy(conf, handler, False)
    socket = thrift.transport.TServerSocket(jvm.java.net.InetSocketAddress("127.0.0.1", 0))
    arguments = getattr(thrift.server, "TThreadPoolServer$Args")(socket)
    arguments.processor(hive.metastore.TSetIpAddressProcessor(handler))
    server = thrift.server.TThreadPoolServer(arguments)
    threading.Thread(target=server.serve, daemon=True).start()
    try:
        yield f"thrift://127.0.0.1:{socket.getServerSocket().getLocalPort()}"
    finally:
        server.stop()


@contextmanager
def postgres():
    """Yields the SQLAlchemy URL of an empty database whose password is SECRET."""
    require_full("postgresql")
    (port,) = free_ports(1)
    # PostgreSQL does not run as root, and another user may not be able to enter the checkout.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(SECRET)
        installed = TOOLS.parent / "postgresql"
        if user:
            shutil.chown(folder, user)
            installed = shutil.copytree(installed, Path(folder, "installed"), symlinks=True)

        def run(program, *arguments):
            command = [installed / "bin" / program, "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, stdout=subprocess.DEVNULL, check=True)

        run("initdb", "--no-sync", "-U", CLIENT, "--pwfile=password", "-A", "scram-sha-256")
        run("pg_ctl", "start", "-l", "log", "-o", f"-F -h 127.0.0.1 -p {port} -k {folder}")
        try:
            yield f"postgresql+psycopg2://{CLIENT}:{SECRET}@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "stop", "-m", "immediate")
