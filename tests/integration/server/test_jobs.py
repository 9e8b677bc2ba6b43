"""Runs that outlive their call."""

import json

import pytest

from tests.support.containers import HOLD, held
from tests.support.server import eventually


@pytest.fixture
def start(serve):
    return lambda config="", **options: serve(config, flags=["--wait", 1], **options)


def again(server, reply, **more):
    return server.run("bash", "", job=reply.job, **more)


def begun(server, language="bash", code="echo begun; sleep 777", **more):
    """The running result of a program that has printed something."""
    first = server.run(language, code, timeout=600, **more)
    return eventually(lambda: (reply := again(server, first)).stdout and reply)


def test_a_long_run_gives_its_output_so_far_and_then_its_whole_result(start, engine):
    server = start()
    running = begun(server, code=f"echo begun; {HOLD}; echo made >file; exit 3")
    assert (running.status, running.stdout, running.exit_code) == ("running", "begun\n", None)
    assert json.dumps({"language": "bash", "code": "", "job": running.job}) in running.text
    with held(server, engine):
        assert again(server, running).job == running.job
    result = server.finish(running)
    assert (result.exit_code, result.files[0]["text"], result.warnings) == (3, "made\n", [])
    assert "job" not in result.raw["structuredContent"]
    assert again(server, running, stop=True).raw == result.raw


def test_a_stopped_job_keeps_its_output_files_and_session(start):
    server = start()
    code = "n = 1; open('f', 'w').close(); print('begun')\nwhile True: pass"
    running = begun(server, "python", code, session="s")
    behind = server.run("python", "n", session="s")
    assert "earlier calls" in behind.summary
    stopped = server.finish(again(server, running, stop="true"))
    assert (stopped.status, stopped.stdout, len(stopped.files)) == ("stopped", "begun\n", 1)
    assert server.finish(behind).value == "1"


def test_calls_are_served_while_jobs_fill_every_place_and_jobs_are_capped(start):
    server = start("[engine]\nconcurrency = 1\n[jobs]\nmost = 2")
    jobs = [begun(server, code="echo begun; while :; do :; done") for _ in "ab"]
    refused = server.finish(server.run("bash", "sleep 777", timeout=600))
    assert refused.status == "stopped"
    assert "as many running as are allowed (2)" in refused.summary
    eventually(lambda: server.finish(server.run("bash", "echo quick")).stdout == "quick\n")
    assert [again(server, job).status for job in jobs] == ["running"] * 2


def test_a_call_that_waits_for_packages_becomes_a_job(volume, index, start):
    server = start(f'[packages]\npip_index = "{index.url}/simple"\nvolume = "{volume}"')
    index.open.clear()
    first, second = (server.run("python", "import alpha", packages=["alpha"]) for _ in "ab")
    assert (first.status, first.summary.split(".")[0]) == ("running", "Not started yet")
    assert "before it ran" in server.finish(again(server, second, stop=True)).summary
    index.open.set()
    assert server.finish(first).status == "ok"


def test_a_call_is_answered_while_the_engine_says_nothing(start, proxy):
    server = start(env=proxy.start().env)
    proxy.flowing.clear()
    waiting = server.reply(server.begin("bash", "echo late"), within=18)
    proxy.flowing.set()
    assert (waiting.status, server.finish(waiting).stdout) == ("running", "late\n")


def test_results_are_bounded_in_memory_and_the_oldest_goes(start):
    server = start('[jobs]\nresults = "48KiB"')
    server.finish(older := server.run("bash", "sleep 1.2; seq 9999"))
    server.finish(newer := server.run("bash", "sleep 1.2; seq 9999"))
    assert again(server, newer).status == "ok"
    assert "no such job" in again(server, older).text


def test_cancelling_a_wait_leaves_the_job_and_the_servers_end_removes_it(start):
    server = start()
    running = begun(server)
    server.cancel(server.begin("bash", "", job=running.job))
    assert again(server, running).status == "running"
    server.process.stdin.close()
    assert server.process.wait(10) == 0
    eventually(lambda: not server.containers(), 10)


def test_jobs_are_offered_only_with_wait_and_a_wrong_call_is_named(start, server):
    with_wait = start()
    assert {"job", "stop"} <= with_wait.tools[0]["inputSchema"]["properties"].keys()
    assert "at most 3600" in with_wait.tools[0]["description"]
    assert "needs the `job`" in with_wait.run("bash", "true", stop=True).text
    assert "no such job" in with_wait.run("bash", "", job="job-1").text
    assert "job" not in server.tools[0]["inputSchema"]["properties"]
    assert "--wait" in server.run("bash", "", job="job-1").text
    assert server.run("bash", "true", job="", stop=False).status == "ok"
