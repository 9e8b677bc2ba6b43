"""Answers a program's calls to the functions of the program that runs Onyx.

A message is its length in four bytes, and then JSON. A request is `[name, arguments, keywords]`,
and its answer `{"value": ...}` or `{"error": [type, message, base...]}`. No request is trusted.
"""

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager

from anyio.abc import ByteStream
from anyio.streams.buffered import BufferedByteReceiveStream

from onyx.sandbox.protocol import BUILD, write_text
from onyx.sandbox.sandbox import Sandbox
from onyx.sandbox.tunnel import PORT, tunnel
from onyx.util.background import BackgroundTasks
from onyx.util.units import KIB, MIB, show_size

Functions = Mapping[str, Callable[..., Awaitable[object]]]

_LONGEST, _UNREAD = 8 * MIB, 64 * MIB
_AT_ONCE, _LARGE_AT_ONCE, _LARGE = 32, 2, 256 * KIB  # Parsed, JSON can take 30 times the room.


class FunctionFailed(Exception):
    """Its arguments are all that the program learns: a type, a message, and its built-in bases."""


@asynccontextmanager
async def serving(functions: Functions, sandbox: Sandbox) -> AsyncIterator[None]:
    """For the length of the block, the sandbox's launcher finds the functions and can call them."""
    if not functions:
        yield
        return
    about = {"port": PORT, "longest": _LONGEST, "names": list(functions)}
    await sandbox.tell(write_text(f"{BUILD}/functions.json", json.dumps(about)))
    answerer = _Answerer(functions)
    try:
        async with tunnel(sandbox, answerer.serve, _UNREAD):
            yield
    finally:
        await answerer.calls.cancel()


class _Answerer:
    def __init__(self, functions: Functions) -> None:
        self._functions = functions
        self._places = asyncio.Semaphore(_AT_ONCE)
        self._large_places = asyncio.Semaphore(_LARGE_AT_ONCE)
        self.calls = BackgroundTasks()

    async def serve(self, connection: ByteStream) -> None:
        reader = BufferedByteReceiveStream(connection)
        while (length := int.from_bytes(await reader.receive_exactly(4))) <= _LONGEST:
            await self._serve_one(reader, length, connection)
        limit = f"The arguments are over the limit of {show_size(_LONGEST)}."
        await connection.send(_message({"error": ["ValueError", limit]}))

    async def _serve_one(
        self, reader: BufferedByteReceiveStream, length: int, connection: ByteStream
    ) -> None:
        places, call = self._large_places if length > _LARGE else self._places, None
        await places.acquire()
        try:
            call = self.calls.start(self._answer(await reader.receive_exactly(length)))
            await connection.send(await asyncio.shield(call))
        finally:
            if call and not call.done():  # Or else hanging up could start functions without end.
                call.add_done_callback(lambda _: places.release())
            else:
                places.release()

    async def _answer(self, request: bytes) -> bytes:
        try:
            return _value(*await self._call(request))
        except FunctionFailed as error:
            return _message({"error": error.args})

    async def _call(self, request: bytes) -> tuple[str, object]:
        try:
            parsed = json.loads(request)
        except (ValueError, RecursionError):
            parsed = None
        match parsed:
            case [str(name), list(arguments), dict(keywords)] if name in self._functions:
                return name, await self._functions[name](*arguments, **keywords)
            case [str(name), list(), dict()]:
                raise FunctionFailed("NameError", f"This call has no function {name[:100]!r}.")
        raise FunctionFailed("ValueError", "The message is not a call to a function.")


def _value(name: str, value: object) -> bytes:
    try:
        return _message({"value": value})
    except (TypeError, ValueError, RecursionError) as error:
        raise FunctionFailed("TypeError", f"What {name} returned is not JSON: {error}") from None


def _message(content: object) -> bytes:
    text = json.dumps(content, allow_nan=False).encode()
    return len(text).to_bytes(4) + text
