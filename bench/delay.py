"""A loopback TCP relay that holds every request back, as a distant store would.

usage: delay.py LISTEN_PORT SERVER_PORT SECONDS
"""

import asyncio
import sys
from collections import deque
from typing import cast


class Side(asyncio.Protocol):
    """One side of a relayed connection. What it receives goes to the other side, in order."""

    def __init__(self, delay: float) -> None:
        self.delay = delay
        self.other: asyncio.Transport | None = None
        self.delayed: deque[bytes] = deque()

    def data_received(self, data: bytes) -> None:
        self.delayed.append(data)
        if self.delay:
            asyncio.get_running_loop().call_later(self.delay, self.release)
        else:
            self.release()

    def release(self) -> None:
        assert self.other is not None
        self.other.write(self.delayed.popleft())

    def connection_lost(self, error: Exception | None) -> None:
        if self.other is not None:
            self.other.close()


class Client(Side):
    def __init__(self, delay: float, port: int) -> None:
        super().__init__(delay)
        self.port = port

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        client = cast(asyncio.Transport, transport)
        client.pause_reading()
        self.connecting = asyncio.create_task(self.connect(client))

    async def connect(self, client: asyncio.Transport) -> None:
        server = Side(0)
        server.other = client
        loop = asyncio.get_running_loop()
        self.other, _ = await loop.create_connection(lambda: server, "127.0.0.1", self.port)
        client.resume_reading()


async def main(listen: int, port: int, delay: float) -> None:
    loop = asyncio.get_running_loop()
    relay = await loop.create_server(lambda: Client(delay, port), "127.0.0.1", listen, backlog=1024)
    print("ready", flush=True)
    await relay.serve_forever()


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3])))
