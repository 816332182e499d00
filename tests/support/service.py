"""Runs `desilt auto` as a service, and reads its log."""

import json
import os
import subprocess
import threading
import time
from contextlib import contextmanager


def wait_for(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return found


class Service:
    def __init__(self, process):
        self.process = process
        self.decisions = []
        self.url = None
        self.reader = threading.Thread(target=self._read)
        self.reader.start()

    def _read(self):
        for line in self.process.stderr:
            if line.startswith("listening on "):
                self.url = line.split()[-1]
            else:
                self.decisions.append(json.loads(line))

    def made(self, action, outcome):
        assert self.process.poll() in (None, 0)
        return [d for d in self.decisions if (d["action"], d["outcome"]) == (action, outcome)]

    def troubles(self):
        return [d for d in self.decisions if d["outcome"] in ("failed", "refused")]

    def stop(self):
        """Sends SIGTERM, and returns the totals."""
        self.process.terminate()
        assert self.process.wait(120) == 0
        self.reader.join()
        return json.loads(self.process.stdout.read())


@contextmanager
def auto(desilt, *args, env=None):
    command = [desilt.binary, "auto", "--json", "--every", "200ms", *map(str, args)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env={**os.environ, **(env or {})}, **pipes) as process:
        service = Service(process)
        try:
            yield service
        finally:
            process.kill()
            service.reader.join()
