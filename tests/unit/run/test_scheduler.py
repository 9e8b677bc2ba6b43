import asyncio
import time
from contextlib import AsyncExitStack

from onyx.backends import Capacity
from onyx.languages.catalog import Catalog
from onyx.run.scheduler import Scheduler
from onyx.util.deadline import Deadline
from onyx.util.units import GIB


def test_jobs_leave_memory_for_one_more_call(catalog):
    async def outlast():
        scheduler, reasons = Scheduler(catalog.settings), []
        async with AsyncExitStack() as turns, asyncio.timeout(10):
            for _ in range(4):
                deadline, capacity = Deadline(), Capacity(cpus=1, memory=10 * GIB)
                turn = scheduler.turn(None, catalog.settings.limits, capacity, deadline)
                await turns.enter_async_context(turn)
                scheduler.make_job(deadline)
                reasons.append(deadline.stop_reason)
        return reasons

    *kept, stopped = asyncio.run(outlast())
    assert kept == [""] * 3
    assert "no memory" in stopped


def test_a_run_has_a_whole_wait_before_it_is_stopped_for_want_of_a_jobs_place(tmp_path):
    async def outlast():
        catalog = Catalog(tmp_path, {"limits": {"wait": 0.1}, "jobs": {"most": 1}})
        scheduler, capacity = Scheduler(catalog.settings), Capacity(cpus=1, memory=99 * GIB)
        async with AsyncExitStack() as turns, asyncio.timeout(10):
            for deadline in Deadline(), Deadline():
                began = time.monotonic()
                turn = scheduler.turn(None, catalog.settings.limits, capacity, deadline)
                await turns.enter_async_context(turn)
                scheduler.make_job(deadline)
            while not deadline.stop_reason:
                await asyncio.sleep(0)
            return time.monotonic() - began

    assert round(asyncio.run(outlast()), 6) >= 0.1
