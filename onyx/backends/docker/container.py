"""One Docker container, seen through its attach stream."""

import math
import select
import socket
import ssl
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from docker import APIClient

from onyx.backends.channel import Channel
from onyx.backends.docker.engine import Engine
from onyx.backends.docker.frames import demultiplex
from onyx.errors import Unavailable

_PING_PATIENCE = 4


class Attachment:
    """The blocking end of an attach stream: a socket, a named pipe or an SSH channel."""

    def __init__(self, api: APIClient, name: str) -> None:
        streams: dict[str, object] = {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}
        # Podman would hang up when the data happened to hold Ctrl-P Ctrl-Q.
        self._raw: Any = api.attach_socket(name, streams | {"detachKeys": ""})
        self._socket = getattr(self._raw, "_sock", self._raw)
        self._socket.settimeout(None)
        self._writing = threading.Lock()
        self.chunks = demultiplex(iter(self._read, b""))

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

    def close(self) -> None:
        # Only a shutdown wakes a thread that is reading. The response owns the descriptor.
        with suppress(Exception):
            self._socket.shutdown(socket.SHUT_RDWR)
        with suppress(Exception):
            self._raw._response.close()
        with suppress(Exception):
            self._socket.close()


class DockerContainer(Channel):
    expires = math.inf

    def __init__(
        self, engine: Engine, name: str, attachment: Attachment, remove: Callable[[], None]
    ) -> None:
        super().__init__(attachment.chunks, attachment.write)
        self._engine, self._name = engine, name
        self._attachment, self._remove = attachment, remove

    async def reachable(self) -> bool:
        with suppress(Unavailable):
            return await self._engine.call(lambda api: api.ping(), _PING_PATIENCE)
        return False

    async def ran_out_of_memory(self) -> bool:
        # The container has removed itself by now, but the engine remembers recent events.
        def any_event(api: APIClient) -> bool:
            wanted = {"container": self._name, "event": "oom"}
            return any(api.events(since=1, until=int(time.time()) + 1, filters=wanted))

        with suppress(Unavailable):
            return await self._engine.call(any_event, 3)
        return False

    def discard(self) -> None:
        self.abandon()
        self._attachment.close()
        self._remove()
