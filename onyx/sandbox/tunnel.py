"""Connections from a sandbox's loopback to this process, with no network between them.

They have an attached stream of their own. On the driver's, a program that stopped reading would
hold up the driver. tunnel.pl is the other side, and nothing that it sends is trusted.
"""

import asyncio
import struct
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from typing import Any

from anyio.abc import ByteStream

from onyx.backends import STDOUT, Stream
from onyx.model import Unavailable
from onyx.sandbox.sandbox import Sandbox
from onyx.util.background import BackgroundTasks
from onyx.util.scripts import read_script
from onyx.util.units import KIB, MIB

PORT = 20777

_SCRIPT = read_script(__package__, "tunnel.pl")
_HEADER = struct.Struct(">cII")
_START_SECONDS = 20
_MOST_CONNECTIONS = 256
_LONGEST_FRAME, _MOST_UNDELIVERED, _MOST_UNSENT = 64 * KIB, 512 * KIB, 2048 * KIB

Handler = Callable[[ByteStream], Coroutine[Any, Any, None]]


@asynccontextmanager
async def tunnel(sandbox: Sandbox, handler: Handler, room: int = 4 * MIB) -> AsyncIterator[None]:
    """For the length of the block, has `handler` serve each connection to the sandbox's `PORT`.

    `room` is for what the handlers have yet to read. A connection that sends more is closed.
    """
    opened = _Tunnel(await sandbox.attach(["perl", "-e", _SCRIPT, str(PORT)]), handler, room)
    try:
        await opened.start()
        yield
    finally:
        await opened.close()


class _Tunnel:
    def __init__(self, stream: Stream, handler: Handler, room: int) -> None:
        self._stream, self._handler, self._most_unread = stream, handler, room
        self._connections: dict[int, tuple[_Connection, asyncio.Task[None]]] = {}
        self._unsent = bytearray()
        self._has_unsent, self._sent = asyncio.Event(), asyncio.Event()
        self._tasks = BackgroundTasks()

    async def start(self) -> None:
        first = None
        with suppress(ConnectionError):
            first = await self._stream.receive(_START_SECONDS)
        if first != (STDOUT, _HEADER.pack(b"o", 0, 0)):
            said = first[1][:200].decode(errors="replace").strip() if first else "no answer"
            raise Unavailable(
                f"The image's `perl`, which packages and functions need, did not start: {said}."
            )
        self._tasks.start(self._read())
        self._tasks.start(self._write())

    async def close(self) -> None:
        self._stream.discard()
        await self._tasks.cancel()

    async def send(self, number: int, data: bytes) -> None:
        await self._room()
        self._unsent += _HEADER.pack(b"d", number, len(data)) + data
        self._has_unsent.set()

    def hang_up(self, number: int) -> None:
        self._unsent += _HEADER.pack(b"c", number, 0)
        self._has_unsent.set()

    async def _room(self) -> None:
        while len(self._unsent) > _MOST_UNSENT:
            self._sent.clear()
            await self._sent.wait()

    async def _write(self) -> None:
        """Sends all that has gathered in one piece, since a send may cost a thread."""
        with suppress(ConnectionError):
            while await self._has_unsent.wait():
                self._has_unsent.clear()
                data, self._unsent = bytes(self._unsent), bytearray()
                self._sent.set()
                await self._stream.send(data)

    async def _read(self) -> None:
        held = bytearray()
        with suppress(ConnectionError):
            while (chunk := await self._stream.receive(None)) and len(held) <= _LONGEST_FRAME:
                held += chunk[1] if chunk[0] == STDOUT else b""
                while len(held) >= _HEADER.size:
                    kind, number, length = _HEADER.unpack_from(held)
                    end = _HEADER.size + (length if kind == b"d" else 0)
                    if len(held) < end:
                        break
                    self._take(kind, number, length, bytes(held[_HEADER.size : end]))
                    del held[:end]
                await self._room()
                await asyncio.sleep(0)  # A flood leaves other calls their turn.

    def _take(self, kind: bytes, number: int, length: int, data: bytes) -> None:
        if number in self._connections:
            connection, serving = self._connections[number]
            connection.hear(data, delivered=length if kind == b"t" else 0)
            unread = sum(len(each.unread) for each, _ in self._connections.values()) if data else 0
            if kind == b"c" or unread > self._most_unread:
                serving.cancel()
                del self._connections[number]
        elif kind == b"o" and len(self._connections) < _MOST_CONNECTIONS:
            connection = _Connection(self, number)
            self._connections[number] = (
                connection,
                self._tasks.start(self._serve(connection, number)),
            )
        elif kind == b"o":
            self.hang_up(number)

    async def _serve(self, connection: ByteStream, number: int) -> None:
        try:
            await self._handler(connection)
        finally:
            self.hang_up(number)


class _Connection(ByteStream):
    def __init__(self, tunnel: _Tunnel, number: int) -> None:
        self._tunnel, self._number = tunnel, number
        self.unread, self._undelivered = bytearray(), 0
        self._news = asyncio.Event()

    def hear(self, data: bytes, delivered: int) -> None:
        self.unread += data
        self._undelivered -= delivered
        self._news.set()

    async def receive(self, max_bytes: int = _LONGEST_FRAME) -> bytes:
        await self._until(lambda: bool(self.unread))
        data = bytes(self.unread[:max_bytes])
        del self.unread[:max_bytes]
        return data

    async def send(self, item: bytes) -> None:
        """Waits for this connection's reader alone, so that a slow one holds up no other."""
        for start in range(0, len(item), _MOST_UNDELIVERED):
            await self._until(lambda: self._undelivered < _MOST_UNDELIVERED)
            self._undelivered += len(part := item[start : start + _MOST_UNDELIVERED])
            await self._tunnel.send(self._number, part)

    async def send_eof(self) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        self._tunnel.hang_up(self._number)

    async def _until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            self._news.clear()
            await self._news.wait()
