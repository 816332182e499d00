"""Answers the program's questions about a session's catalogs, on loopback, while a command runs."""

from __future__ import annotations

import json
import secrets
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qs

from desilt.spark import _describe
from desilt.spark._jvm import summarize

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

QUESTIONS = {
    "/table": _describe.table,
    "/partitions": _describe.partitions,
    "/namespace": _describe.namespace,
}
# Stopping the server waits for its next poll.
POLL_SECONDS = 0.05


class CatalogServer(ThreadingHTTPServer):
    """Serves from its creation until `stop`. Only a client that has the token gets an answer."""

    request_queue_size = 128

    def __init__(self, spark: SparkSession) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.spark = spark
        self.token = secrets.token_urlsafe()
        self.described: set[tuple[str, ...]] = set()
        threading.Thread(target=self.serve_forever, args=[POLL_SECONDS], daemon=True).start()

    @property
    def properties(self) -> dict[str, str]:
        """The configuration of a catalog that this server answers for."""
        return {"session.uri": f"http://127.0.0.1:{self.server_port}", "session.token": self.token}

    def answer(self, path: str, name: list[str]) -> tuple[HTTPStatus, Any]:
        try:
            reply = QUESTIONS[path](self.spark, name)
        except Exception as error:
            # The program would repeat a request that ended in a server's error.
            return HTTPStatus.UNPROCESSABLE_ENTITY, {"message": f"Spark: {summarize(error)}"}
        if reply is None:
            return HTTPStatus.NOT_FOUND, {}
        if path == "/table":
            self.described.add(tuple(name))
        return HTTPStatus.OK, reply

    def stop(self) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """The program hangs up when it is interrupted."""


class _Handler(BaseHTTPRequestHandler):
    server: CatalogServer

    def do_GET(self) -> None:
        given = self.headers.get("Authorization", "").encode()
        if not secrets.compare_digest(given, f"Bearer {self.server.token}".encode()):
            self.send_error(HTTPStatus.UNAUTHORIZED)
            return
        path, _, query = self.path.partition("?")
        status, reply = self.server.answer(path, parse_qs(query)["part"])
        body = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """The program reports what fails."""
