"""How the engine's memory is shared among private sessions."""

import asyncio
from unittest.mock import patch

from onyx.run.sessions.computer import Computer
from onyx.run.sessions.handles import Handles
from onyx.util.deadline import Deadline

CAP, ROOM = 2, 10


def test_more_than_the_engine_can_hold_wait_their_turn_and_all_finish():
    handles, totals = Handles(60), []
    held = {}

    async def sample():
        session = handles.open()
        for memory in 1, 2, 2:  # Each grows to its cap, and keeps that between its calls.
            async with handles.promise(session, CAP, ROOM, Deadline()):
                await asyncio.sleep(0)
                held[session.computer] = memory
                totals.append(sum(held.values()))
            await asyncio.sleep(0)
        del held[session.computer]
        handles.close(session)

    async def main():
        await asyncio.wait_for(asyncio.gather(*(sample() for _ in range(30))), 30)

    with patch.object(Computer, "memory", property(lambda self: held.get(self, 0))):
        asyncio.run(main())
    assert len(totals) == 90
    assert ROOM / 2 < max(totals) <= ROOM
