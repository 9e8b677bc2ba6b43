"""A relay in front of the engine's socket, which the soak can freeze."""

import asyncio
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress


class Relay:
    def __init__(self, target: str) -> None:
        self._target, self._flowing = target, asyncio.Event()
        self._flowing.set()

    @asynccontextmanager
    async def listening(self) -> AsyncIterator[str]:
        """Gives its address, for DOCKER_HOST."""
        with tempfile.TemporaryDirectory() as folder:
            server = await asyncio.start_unix_server(self._serve, f"{folder}/engine.sock")
            yield f"unix://{folder}/engine.sock"
            server.close()

    async def freeze(self, seconds: float) -> None:
        self._flowing.clear()
        await asyncio.sleep(seconds)
        self._flowing.set()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        answers, requests = await asyncio.open_unix_connection(self._target)
        await asyncio.gather(self._copy(reader, requests), self._copy(answers, writer))

    async def _copy(self, source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
        with suppress(OSError):
            while data := await source.read(1 << 16):
                await self._flowing.wait()
                sink.write(data)
                await sink.drain()
        sink.close()
