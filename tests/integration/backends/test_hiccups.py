"""A verdict says what the program did, whatever happened on the way to it."""

import time
from contextlib import contextmanager

import pytest

from tests.support.containers import HOLD, SIGNAL, held, paused, release
from tests.support.server import eventually

WAIT = f'import os; os.system("{HOLD}")\n'
LIMIT = 9
PROGRAMS = {
    "quiet": ("print(n)", "ok"),
    "failing": ("1 / 0", "runtime_error"),
    "held up by its output": ("print('x' * 2**24)", "ok"),
    "endless": ("import time; time.sleep(99)", "timeout"),
}


@contextmanager
def frozen(proxy):
    proxy.flowing.clear()
    yield
    proxy.flowing.set()


@pytest.mark.parametrize("hiccup", ["engine", "server"])
def test_a_hiccup_past_the_limit_changes_no_verdict_and_no_session(serve, proxy, engine, hiccup):
    server = serve("[engine]\nconcurrency = 8\n[pool]\nsize = 0", env=proxy.start().env)
    for name in PROGRAMS:
        server.run("python", "n = 1", session=name)
    containers = [each["Id"] for each in server.containers()]
    calls = {
        name: server.begin("python", WAIT + code, session=name, timeout=LIMIT)
        for name, (code, _) in PROGRAMS.items()
    }
    eventually(lambda: all(SIGNAL in str(engine.api.top(each)) for each in containers))
    with frozen(proxy) if hiccup == "engine" else paused(server):
        for container in containers:
            release(engine, container)
        time.sleep(12)
    replies = {name: server.reply(call) for name, call in calls.items()}
    assert {name: each.status for name, each in replies.items()} == {
        name: status for name, (_, status) in PROGRAMS.items()
    }
    assert replies["quiet"].run_ms < 1000 * (LIMIT + 2)
    assert [server.run("python", "n", session=name).value for name in PROGRAMS] == ["1"] * 4


@pytest.mark.slow
@pytest.mark.parametrize("pause", [4, 14], ids=["before the limit", "past the limit"])
def test_a_program_that_was_not_held_up_gets_no_more_time(serve, engine, pause):
    server = serve()
    call = server.begin("bash", "sleep 11.5; echo late", timeout=9)
    server.running("sleep 11.5", engine)
    with paused(server):
        time.sleep(pause)
    assert server.reply(call).status == "timeout"


@pytest.mark.slow
def test_a_program_that_slept_with_the_server_gets_its_time_back(serve, engine):
    server = serve()
    call = server.begin("bash", f"{HOLD}; sleep 0.5; echo done", timeout=5)
    with held(server, engine) as container, paused(server):
        engine.api.pause(container)
        time.sleep(8)
        engine.api.unpause(container)
    assert server.reply(call).stdout == "done\n"


def test_a_run_does_not_depend_on_the_engines_answering_pings(serve, proxy):
    server = serve(env=proxy.start().env)
    server.run("bash", "true")
    proxy.request_edits = {b"/_ping": b"/_pong"}
    assert server.run("bash", "sleep 4; echo done").stdout == "done\n"
