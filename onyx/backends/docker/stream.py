"""A stream that is attached to a process in a container."""

import asyncio
import select
import socket
import ssl
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Self

from docker import APIClient

from onyx.backends.docker.frames import demultiplex
from onyx.model import Unavailable
from onyx.util.background import in_thread

_READ_AHEAD = 16
# For a further process, Podman takes no detach keys to mean its usual ones.
_NEVER_SENT = ",".join(f"ctrl-{key}" for key in "pxqzvyuw")


class Attachment:
    """The blocking end of an attach stream: a socket, a named pipe or an SSH channel."""

    def __init__(self, raw: Any) -> None:
        self._raw = raw
        self._socket = getattr(self._raw, "_sock", self._raw)
        self._socket.settimeout(None)
        self._writing = threading.Lock()
        self.chunks = demultiplex(iter(self._read, b""))

    @classmethod
    def to_container(cls, api: APIClient, name: str) -> Self:
        streams: dict[str, object] = {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}
        # Podman would hang up when the data happened to hold Ctrl-P Ctrl-Q.
        return cls(api.attach_socket(name, streams | {"detachKeys": ""}))

    @classmethod
    def to_new_process(cls, api: APIClient, name: str, argv: Sequence[str]) -> Self:
        process = api.exec_create(name, list(argv), stdin=True, detach_keys=_NEVER_SENT)
        return cls(api.exec_start(process["Id"], socket=True))

    def first_line(self) -> str:
        """What a container prints before it waits for input."""
        line = b""
        for _, data in self.chunks:
            if (line := line + data).endswith(b"\n"):
                return line.decode(errors="replace")
        raise Unavailable("The container ended as it started.")

    def _read(self) -> bytes:
        if not isinstance(self._socket, ssl.SSLSocket):
            return bytes(self._socket.recv(1 << 16))
        # TLS cannot be read and written at once, so the lock is taken only when there is data.
        if not self._socket.pending():
            select.select([self._socket], [], [])
        with self._writing:
            return self._socket.recv(1 << 16)

    def write(self, data: bytes) -> None:
        with self._writing:
            self._socket.sendall(data)

    def write_at_once(self, data: bytes) -> int:
        """Writes as much as takes no waiting, and says how much. Only a plain socket can tell."""
        if (
            sys.platform == "win32"
            or type(self._socket) is not socket.socket
            or self._writing.locked()
        ):
            return 0
        with suppress(BlockingIOError):
            return self._socket.send(data, socket.MSG_DONTWAIT)
        return 0

    def close(self) -> None:
        # Only a shutdown wakes a thread that is reading. The response owns the descriptor.
        with suppress(Exception):
            self._socket.shutdown(socket.SHUT_RDWR)
        with suppress(Exception):
            self._raw._response.close()
        with suppress(Exception):
            self._socket.close()


class DockerStream:
    """Brings the blocking stream to the event loop, and reads it no faster than it is drained."""

    def __init__(self, attachment: Attachment) -> None:
        self.alive, self._attachment = True, attachment
        self._loop = asyncio.get_running_loop()
        self._inbox: asyncio.Queue[tuple[int, bytes] | None] = asyncio.Queue()
        self._room = threading.Semaphore(_READ_AHEAD)
        threading.Thread(target=self._read, daemon=True).start()

    async def send(self, data: bytes) -> None:
        try:
            await self._write(data)
        except Exception as error:  # Sockets, named pipes and SSH each raise their own kind.
            raise ConnectionError(error) from error

    async def receive(self, seconds: float | None) -> tuple[int, bytes] | None:
        try:
            async with asyncio.timeout(seconds):
                chunk = await self._inbox.get()
        except TimeoutError:
            return None
        if chunk is None:
            self._inbox.put_nowait(None)
            raise ConnectionError("the stream ended")
        self._room.release()
        return chunk

    def discard(self) -> None:
        self.alive = False
        self._room.release()  # The reader may be waiting for room.
        self._attachment.close()

    async def _write(self, data: bytes) -> None:
        """A thread would take longer than a short message's whole way."""
        if rest := data[self._attachment.write_at_once(data) :]:
            await in_thread(self._attachment.write, rest)

    def _read(self) -> None:
        with suppress(Exception):  # However the stream breaks, it has ended.
            for chunk in self._attachment.chunks:
                self._room.acquire()
                if not self.alive:
                    break
                self._loop.call_soon_threadsafe(self._inbox.put_nowait, chunk)
        self.alive = False
        with suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(self._inbox.put_nowait, None)
