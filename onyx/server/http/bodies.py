"""Caps the bytes of requests that the server holds. Each costs several times its size."""

import asyncio
from collections import deque

from starlette.types import Message, Receive

from onyx.util.awake import finishes_within
from onyx.util.units import KIB

SMALL = 256 * KIB
"""A body up to this size is not counted, so an ordinary call never waits behind a large one."""
_STALL_SECONDS = 30


class Budget:
    """Hands out bytes in the order asked. One who asks for more than all of them gets all."""

    def __init__(self, size: int) -> None:
        self._size = self._free = size
        self._line: dict[asyncio.Future[None], int] = {}

    async def take(self, size: int, seconds: float) -> int | None:
        """The bytes taken, which are to be given back. None if there was no room in that time."""
        turn = asyncio.Future[None]()
        self._line[turn] = size = min(size, self._size)
        self.give_back(0)
        try:
            await finishes_within(turn, seconds)
        except BaseException:
            if turn.done():
                self._free += size
            raise
        finally:
            self._line.pop(turn, None)
            self.give_back(0)
        return size if turn.done() else None

    def give_back(self, size: int) -> None:
        self._free += size
        for turn, wanted in list(self._line.items()):
            if wanted > self._free:
                break
            self._free -= self._line.pop(turn)
            turn.set_result(None)


async def peek(receive: Receive) -> tuple[bool, Receive]:
    """Whether a body of undeclared length is large, and a `receive` that still gives all of it."""
    seen, size, more = deque[Message](), 0, True
    while more and size <= SMALL:
        seen.append(message := await receive())
        size, more = size + len(message.get("body", b"")), message.get("more_body", False)

    async def replay() -> Message:
        return seen.popleft() if seen else await receive()

    return size > SMALL, replay


def impatient(receive: Receive) -> Receive:
    """Takes a client whose upload has stalled for one that has gone, since it holds up others."""
    uploading = True

    async def next_message() -> Message:
        nonlocal uploading
        if not uploading:
            return await receive()
        coming = asyncio.ensure_future(receive())
        try:
            arrived = await finishes_within(coming, _STALL_SECONDS)
        finally:
            coming.cancel()
        message: Message = coming.result() if arrived else {"type": "http.disconnect"}
        uploading = message.get("more_body", False)
        return message

    return next_message
