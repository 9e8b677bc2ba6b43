import asyncio

import pytest

from onyx.api.service import Service
from onyx.backends import Capacity
from onyx.run.request import Request
from tests.support.containers import spares, watch
from tests.support.server import eventually

NO_POOL = "[pool]\nsize = 0\n"


def test_the_oldest_session_makes_room_and_is_told(serve):
    server = serve(NO_POOL + "[sessions]\nmost = 2")
    for name in "abac":
        server.run("bash", "true", session=name)
    eventually(lambda: len(server.containers()) == 2)
    assert server.run("bash", "true", session="a").session == "resumed"
    reply = server.run("bash", "true", session="b")
    assert reply.session == "new"
    assert "oldest" in reply.warnings[0]


def test_the_longest_idle_session_gives_way_when_a_call_needs_the_memory(catalog, monkeypatch):
    async def states():
        async with Service(catalog, is_library=True) as service:

            async def run(code, session=None):
                with service.start(Request("python", code, session=session)) as started:
                    return await started.result()

            for name in "ab":
                await run("held = b'x' * 150 * 2**20; open('file', 'w').close()", name)
            spare = service.scheduler.memory_to_spare
            with monkeypatch.context() as patch:  # A call's 2 GiB leave them 256 MiB.
                small = Capacity(cpus=2, memory=2.5 * 2**30)
                patch.setattr(service.scheduler, "memory_to_spare", lambda _: spare(small))
                await run("1")
            return [await run("open('file'); 'held' in dir()", name) for name in "ab"]

    first, second = asyncio.run(states())
    assert (first.value, first.session, second.value, second.session) == (
        *("False", "new"),
        *("True", "resumed"),
    )
    assert "memory was needed" in first.warnings[0]


def test_a_session_expires(serve):
    server = serve(NO_POOL + "[sessions]\nidle = 1")
    server.run("bash", "true", session="a")
    eventually(lambda: not server.containers())
    assert "idle for 1 s" in server.run("bash", "true", session="a").warnings[0]


def test_a_session_whose_container_was_removed_starts_again_and_ends_with_the_server(serve, engine):
    server = serve(NO_POOL)
    server.run("python", "n = 1", session="a")
    engine.api.remove_container(server.containers()[0]["Id"], force=True)
    reply = server.run("python", "2", session="a")
    assert (reply.value, reply.session) == ("2", "new")
    assert "lost" in reply.warnings[0]
    ends = watch(engine, *spares(server))
    server.process.kill()
    assert ends()


@pytest.mark.parametrize("when", ["running", "in line", "being sent"])
def test_a_cancelled_call_keeps_its_session(serve, engine, when):
    server = serve(NO_POOL)
    server.run("python", "n = 1", session="a")
    code = "import subprocess; subprocess.run(['sleep', '77'])"
    stdin = "x" * 2**24 * (when == "being sent")
    calls = [server.begin("python", code, session="a", timeout=100, stdin=stdin)]
    if when != "being sent":
        server.running("sleep 77", engine)
    if when == "in line":
        calls.insert(0, server.begin("python", "n = 2", session="a"))
        eventually(lambda: any("earlier calls" in message for message in server.progress))
    for call in calls:
        server.cancel(call)
    reply = server.reply(server.begin("python", "n", session="a"), within=30)
    assert (reply.value, reply.session, reply.warnings) == ("1", "resumed", [])


def test_the_next_result_tells_what_a_cancelled_call_would_have(serve, engine, tmp_path):
    server = serve(NO_POOL, flags=["--output-dir", tmp_path / "out"])
    server.run("python", "import os; os._exit(1)", session="a")
    for name in "ab":
        call = server.begin("python", f"!echo 42 >{name}; sleep 77{ord(name)}", session="a")
        server.running(f"sleep 77{ord(name)}", engine)
        eventually(lambda name=name: wrote(engine, server, name))
        server.cancel(call)
    reply = server.run("python", "open('c', 'w').close()", session="a")
    assert [(each["path"], each["size"]) for each in reply.files] == [("a", 3), ("b", 3), ("c", 0)]
    assert sorted(each.name for each in tmp_path.glob("out/*/*")) == ["a", "b", "c"]
    assert reply.session == "new"
    assert "variables were lost" in reply.warnings[0]
    assert "a call that was cancelled" in reply.warnings[1]
    reply = server.run("python", "1", session="a")
    assert (reply.session, reply.files, reply.warnings) == ("resumed", [], [])


def wrote(engine, server, name):
    [container] = server.containers()
    return engine.containers.get(container["Id"]).exec_run(["test", "-s", name]).exit_code == 0


def test_what_is_switched_off_is_not_offered(serve):
    server = serve("[sessions]\nmost = 0\n[packages]\nenabled = false")
    offered = server.tools[0]["inputSchema"]["properties"]
    for name, value in {"session": "a", "packages": ["a"], "project": "a"}.items():
        assert name not in offered
        assert "switched off" in server.run("python", "1", **{name: value}).text


def test_a_missing_name_hints_at_sessions(server):
    assert "`session`" in server.run("python", "df").hint
