"""An SVG file is drawn after its run, whatever that run has used up or been granted."""

import asyncio

from onyx.api.service import Service
from onyx.run.request import Request
from tests.support.server import eventually

DRAW = """echo '<svg xmlns="http://www.w3.org/2000/svg" width="4" height="2"/>' >a.svg"""


def test_a_run_that_outlasts_its_calls_patience_has_its_drawing(catalog):
    async def pictures():
        async with Service(catalog) as service:
            run = service.start(Request("c", f"{DRAW}; sleep 1", shell=True))
            while not run.so_far().summary.startswith("Still running") and not run.task.done():
                await asyncio.sleep(0.01)
            run.deadline.renew(0)
            result = await run.result()
            return [each.path for each in result.pictures], result.warnings

    assert asyncio.run(pictures()) == (["a.svg.png"], [])


def test_a_stopped_job_names_what_was_not_drawn(serve):
    server = serve(flags=["--wait", 1])
    job = server.run("bash", f"{DRAW}; echo begun; sleep 777", timeout=600).job
    eventually(lambda: server.run("bash", "", job=job).stdout)
    stopped = server.finish(server.run("bash", "", job=job, stop=True))
    assert stopped.warnings == ["The call was stopped, so not drawn: a.svg."]


def test_the_renderer_gets_nothing_that_its_language_was_given(serve, put, tmp_path):
    put({"bin/rsvg-convert": "#!/bin/sh\necho granted >&2; false"})
    (tmp_path / "bin/rsvg-convert").chmod(0o755)
    mount = f'{{ source = "{tmp_path}/bin", target = "/data" }}'
    server = serve(f'[languages.python]\nmounts = [{mount}]\nenv = ["PATH=/data:/usr/bin:/bin"]')
    reply = server.run("c", DRAW, shell=True)
    assert (len(reply.images), reply.warnings) == (1, [])
