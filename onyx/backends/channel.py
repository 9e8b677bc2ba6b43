"""Brings a blocking, two-way stream to the event loop, and reads no faster than it is drained."""

import asyncio
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from onyx.background import in_thread

Chunk = tuple[int, bytes]

_READ_AHEAD = 16
_FITS_ANY_BUFFER = 2048


class Channel:
    def __init__(self, chunks: Iterator[Chunk], write: Callable[[bytes], None]) -> None:
        self.alive = True
        self._write = write
        self._loop = asyncio.get_running_loop()
        self._inbox: asyncio.Queue[Chunk | None] = asyncio.Queue()
        self._room = threading.Semaphore(_READ_AHEAD)
        threading.Thread(target=self._read, args=[chunks], daemon=True).start()

    async def send(self, data: bytes) -> None:
        try:
            if len(data) <= _FITS_ANY_BUFFER:
                self._write(data)
            else:
                await in_thread(partial(self._write, data))
        except Exception as error:  # Sockets, named pipes and SSH each raise their own kind.
            raise ConnectionError(error) from error

    async def receive(self, seconds: float) -> Chunk | None:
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

    def abandon(self) -> None:
        """Lets the reader go, if it is waiting for room."""
        self.alive = False
        self._room.release()

    def _read(self, chunks: Iterator[Chunk]) -> None:
        with suppress(Exception):  # However the stream breaks, it has ended.
            for chunk in chunks:
                self._room.acquire()
                if not self.alive:
                    break
                self._loop.call_soon_threadsafe(self._inbox.put_nowait, chunk)
        self.alive = False
        with suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(self._inbox.put_nowait, None)
