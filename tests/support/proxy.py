"""A loopback HTTP proxy that stands between desilt and a test's server, and misbehaves."""

import http.client
import random
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

# A rule takes a Request and may change its headers. It returns None, an HTTP status, a Reply, or:
DROP = "drop"  # The request takes effect, and no reply comes.
CUT = "cut"  # The reply stops halfway.


@dataclass
class Reply:
    """Is given in place of the server's, which never sees the request."""

    status: int
    body: bytes = b""


@dataclass
class Request:
    method: str
    path: str
    headers: dict
    body: bytes

    @property
    def conditional(self):
        return "if-none-match" in self.headers or "ifGenerationMatch=0" in self.path

    @property
    def commit(self):
        return self.conditional and "_delta_log/0" in self.path and ".json" in self.path


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def read_body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        del self.headers["Transfer-Encoding"]  # The body is passed on in one piece.
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size))
            self.rfile.readline()
        self.rfile.readline()
        return b"".join(chunks)

    def relay(self):
        body = self.read_body()
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.command, unquote(self.path), headers, body)
        with self.server.lock:
            self.server.requests.append(request)
            fate = self.server.rule(request)
        if isinstance(fate, int):
            fate = Reply(fate)
        if isinstance(fate, Reply):
            self.answer(fate.status, [("Content-Length", len(fate.body))], fate.body)
            return
        upstream = http.client.HTTPConnection(self.server.upstream)
        upstream.request(self.command, self.path, body or None, request.headers)
        reply = upstream.getresponse()
        data = reply.read()
        upstream.close()
        self.close_connection = fate in (DROP, CUT)
        if fate != DROP:
            framing = {"transfer-encoding", "connection", "content-length"}
            kept = [pair for pair in reply.getheaders() if pair[0].lower() not in framing]
            size = reply.getheader("Content-Length", 0) if self.command == "HEAD" else len(data)
            sent = data[: len(data) // 2] if fate == CUT else data
            self.answer(reply.status, [*kept, ("Content-Length", size)], sent)

    def answer(self, status, headers, data):
        self.send_response_only(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay


class _Proxy(ThreadingHTTPServer):
    request_queue_size = 512

    def handle_error(self, request, client_address):
        """Clients hang up when they cancel."""


@contextmanager
def proxy(server, rule=lambda request: None):
    """Yields an object with `env` for desilt, the `requests` so far, and a changeable `rule`."""
    with _Proxy(("127.0.0.1", 0), _Handler) as running:
        running.upstream = urlsplit(server.endpoint).netloc
        running.rule = rule
        running.requests = []
        running.lock = threading.Lock()
        running.endpoint = f"http://127.0.0.1:{running.server_port}"
        running.env = server.env_through(running.endpoint)
        threading.Thread(target=running.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield running
        finally:
            running.shutdown()


def in_turn(matches, *fates):
    """Gives the first matching requests these fates."""
    waiting = list(fates)
    return lambda request: waiting.pop(0) if waiting and matches(request) else None


def chaos(seed, share=0.2):
    """Fails a share of requests, but none three times running, so that retries must win."""
    chance = random.Random(seed)
    failures = {}

    def rule(request):
        key = request.method, request.path
        failures[key] = failures.get(key, 0) + 1
        if failures[key] < 3 and chance.random() < share:
            return chance.choice([DROP, CUT, 409, 500, 503])
        del failures[key]
        return None

    return rule
