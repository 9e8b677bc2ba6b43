import asyncio

import pytest

from onyx import OutcomeUnknown
from onyx.api.service import Service
from onyx.run.request import Request


def test_a_run_shows_its_output_so_far_and_stops_at_any_moment(catalog):
    async def stop():
        async with Service(catalog) as service, asyncio.timeout(30):
            run = service.start(Request(catalog.find("bash"), "echo begun; sleep 77", 100))
            while run.stdout.text() != "begun\n":
                await asyncio.sleep(0.01)
            while not run.task.cancelling():  # One of its own short waits is just timing out.
                await asyncio.sleep(0)
            run.abort()
            await run.result()

    with pytest.raises(OutcomeUnknown, match="stopped"):
        asyncio.run(stop())
