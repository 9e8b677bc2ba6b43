"""The library's private sessions: `Session` and `AsyncSession`."""

import asyncio
import os
import weakref
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import cache, partial
from pathlib import PurePath
from typing import Self

from onyx.api.client import Client, result_of, taking
from onyx.api.handle import Handle
from onyx.api.loop_thread import LoopThread
from onyx.model import Result, Unavailable
from onyx.run.request import Request
from onyx.sandbox.one_file import read_file, write_file

GuestPath = str | os.PathLike[str]
"""A path in the sandbox: absolute, or from the workspace."""


class _Session:
    def __init__(self, client: Client, language: str) -> None:
        catalog = client._service.catalog
        first = catalog.find(language or catalog.usual)
        self._client, self._thread = client, client._thread
        self._handle = cache(partial(Handle, client._service, first))
        """It is made on first use, on the service's loop."""
        weakref.finalize(self, _close, self._thread, self._handle).atexit = False

    def _run(self, loop: asyncio.AbstractEventLoop | None, **arguments: object) -> Future[Result]:
        return self._client._run(arguments, lambda request: self._handle().start(request), loop)

    def _read(self, path: GuestPath) -> Future[bytes]:
        read = partial(read_file, path=_as_text(path))
        return self._thread.submit(lambda: self._handle().on_files(read, writing=False))

    def _write(self, path: GuestPath, content: bytes | str) -> Future[None]:
        data = content.encode() if isinstance(content, str) else content
        data = data if isinstance(data, bytes) else bytes(memoryview(data))
        write = partial(write_file, path=_as_text(path), content=data)
        return self._thread.submit(lambda: self._handle().on_files(write, writing=True))


class Session(_Session):
    """Files, variables and processes that last until the `with` block ends.

    >>> with Onyx() as onyx, onyx.session() as box:
    ...     box.write("in.txt", b"42")
    ...     box.run("bash", "cp in.txt out.txt").status, box.read("out.txt")
    ('ok', b'42')
    """

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @taking(Request)
    def run(self, language: str, code: str, **options: object) -> Result:
        """Runs a program in the session, as `Onyx.run` does."""
        return result_of(self._run(None, language=language, code=code, **options))

    def read(self, path: GuestPath) -> bytes:
        """The whole file. Raises `FileNotFoundError` and its kin, as `open` does."""
        return result_of(self._read(path))

    def write(self, path: GuestPath, content: bytes | str) -> None:
        """Writes a file, and makes the folders that it is in. Text is written as UTF-8."""
        result_of(self._write(path, content))

    def close(self) -> None:
        """Stops what is running in it, and frees its sandboxes."""
        with suppress(Unavailable):
            _close(self._thread, self._handle).result()


class AsyncSession(_Session):
    """`Session`, with `async with` and `await`."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    @taking(Request)
    async def run(self, language: str, code: str, **options: object) -> Result:
        """Runs a program in the session. Cancelling the call costs the session nothing."""
        loop = asyncio.get_running_loop()
        return await asyncio.wrap_future(self._run(loop, language=language, code=code, **options))

    async def read(self, path: GuestPath) -> bytes:
        """The whole file, as `Session.read` gives it."""
        return await asyncio.wrap_future(self._read(path))

    async def write(self, path: GuestPath, content: bytes | str) -> None:
        """Writes a file, as `Session.write` does."""
        await asyncio.wrap_future(self._write(path, content))

    async def close(self) -> None:
        """Stops what is running in it, and frees its sandboxes, even if this is cancelled."""
        with suppress(Unavailable):
            await asyncio.shield(asyncio.wrap_future(_close(self._thread, self._handle)))


def _close(thread: LoopThread, handle: Callable[[], Handle]) -> Future[None]:
    try:
        return thread.submit(lambda: handle().close())
    except Unavailable:  # Onyx has been closed, and every sandbox with it.
        done = Future[None]()
        done.set_result(None)
        return done


def _as_text(path: GuestPath) -> str:
    return path.as_posix() if isinstance(path, PurePath) else os.fspath(path)
