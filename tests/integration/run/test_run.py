import asyncio

import pytest

from onyx import OutcomeUnknown
from onyx.api.service import Service
from onyx.run.request import Request


def test_a_late_cancel_tells_of_its_files_and_of_no_later_loss(catalog):
    async def calls():
        async with Service(catalog) as service:

            def start(code):
                return service.start(Request("python", code, session="a"))

            await start("import os; os._exit(1)").result()
            await (unheard := start("open('a', 'w').close()")).result()
            await start("n = 2").result()
            unheard.cancel()
            return await start("n").result()

    result = asyncio.run(calls())
    assert (result.value, result.session, result.files[0].path) == ("2", "resumed", "a")


def test_a_run_shows_its_output_so_far_and_stops_at_any_moment(catalog):
    async def stop():
        async with Service(catalog) as service, asyncio.timeout(30):
            run = service.start(Request("bash", "echo begun; sleep 77", timeout=100))
            while run.so_far().stdout != "begun\n":
                await asyncio.sleep(0.01)
            while not run.task.cancelling():  # One of its own short waits is just timing out.
                await asyncio.sleep(0)
            run.abort()
            await run.result()

    with pytest.raises(OutcomeUnknown, match="stopped"):
        asyncio.run(stop())
