"""Patience that counts only the time in which this process was running.

After a laptop's sleep every plain timer has run out, though nobody has had the time to answer.
"""

import asyncio
from typing import Any

_TICK = 1


def awake_part(seconds: float) -> float:
    """How much to count of a wait that was meant to take under a second."""
    return min(seconds, _TICK)


async def finishes_within(work: asyncio.Future[Any], seconds: float) -> bool:
    """Waits for `work`, which goes on if it is late."""
    while seconds > 0 and not work.done():
        await asyncio.wait([work], timeout=min(seconds, _TICK))
        seconds -= _TICK
    return work.done()
