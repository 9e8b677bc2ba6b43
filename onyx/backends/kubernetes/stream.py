"""The streams of a process in a pod, which share one WebSocket."""

import asyncio

from websockets.asyncio.client import ClientConnection
from websockets.exceptions import ConnectionClosed
from websockets.protocol import State

from onyx.backends import STDERR, STDOUT

_STDIN = b"\0"
_FRAME = 1 << 18


class PodStream:
    def __init__(self, socket: ClientConnection) -> None:
        self._socket, self._discarded = socket, False

    @property
    def alive(self) -> bool:
        return self._socket.state is State.OPEN and not self._discarded

    async def send(self, data: bytes) -> None:
        try:
            for at in range(0, len(data), _FRAME):
                await self._socket.send(_STDIN + data[at : at + _FRAME])
        except ConnectionClosed as error:
            raise ConnectionError(error) from error

    async def receive(self, seconds: float | None) -> tuple[int, bytes] | None:
        frame = b""
        try:
            async with asyncio.timeout(seconds):
                while len(frame) < 2 or frame[0] not in (STDOUT, STDERR):
                    frame = await self._socket.recv(decode=False)
        except TimeoutError:
            return None
        except ConnectionClosed as error:
            raise ConnectionError(error) from error
        return frame[0], frame[1:]

    def discard(self) -> None:
        self._discarded = True
        self._socket.transport.abort()
