import asyncio

import pytest

from onyx import Unavailable
from onyx.util.deadline import Deadline


def test_the_waits_of_a_call_share_one_deadline():
    async def wait_twice():
        deadline = Deadline(0.05)
        await asyncio.sleep(0.06)
        async with deadline.limit(lambda: "too late"):
            await asyncio.sleep(0.04)

    with pytest.raises(Unavailable, match="too late"):
        asyncio.run(wait_twice())


def test_time_in_line_does_not_count_and_is_reported():
    async def queue():
        deadline, turn, seen = Deadline(0.5), asyncio.Future(), []
        loop = asyncio.get_running_loop()
        loop.call_soon(lambda: seen.append(deadline.waiting_for()))
        loop.call_later(0.6, turn.set_result, None)
        await deadline.wait_in_line(turn, lambda: "in line")
        async with deadline.limit(lambda: "too late"):
            for _ in range(3):
                await asyncio.sleep(0)
        return seen, deadline.waiting_for()

    assert asyncio.run(queue()) == (["in line"], "")
