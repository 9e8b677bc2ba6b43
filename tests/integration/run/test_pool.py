import time
from contextlib import closing
from itertools import islice

import pytest

from onyx.backends.recipe import base_name
from tests.support.containers import HOLD, at_rest, gone, held, spares
from tests.support.server import eventually


def test_the_pool_fills_after_first_use_and_no_container_serves_twice(serve, engine):
    server = serve()
    assert server.containers() == []
    served, waiting = [], []
    for _ in range(3):
        call = server.begin("bash", f"ls -A /tmp; touch /tmp/used; {HOLD}")
        with held(server, engine) as container:
            served.append(container)
        assert server.reply(call).text == "Ran successfully."
        waiting += spares(server, after=container)
    assert served[1:] == waiting[:-1]
    assert len(set(served)) == 3


def test_a_refill_gives_way_to_a_call_in_progress_but_not_for_ever(serve, engine):
    server = serve()
    call = server.begin("bash", HOLD, timeout=100)
    with held(server, engine) as busy:
        eventually(lambda: len(server.containers()) == 2)
        created = {each["Id"]: each["Created"] for each in server.containers()}
        assert not call.done()
    assert max(created.values()) > created[busy] + 2  # The engine rounds down to whole seconds.


def test_named_languages_are_warm_from_the_start(serve):
    server = serve('[pool]\nwarm = ["py", "c"]\nsize = 2')
    spares(server, 4)
    names = sorted(each["Names"][0].split("-")[1] for each in server.containers())
    assert names == ["c", "c", "python", "python"]


@pytest.mark.slow
def test_an_unused_pool_empties(serve):
    server = serve('[pool]\nwarm = ["bash"]\nidle = 8')
    [spare] = eventually(server.containers)
    eventually(lambda: not server.containers())
    assert time.time() - spare["Created"] > 4
    assert server.run("bash", "echo 1").stdout == "1\n"


def test_the_pool_can_be_switched_off(serve, engine):
    server = serve('[pool]\nsize = 0\nwarm = ["python"]')
    created = {"label": f"onyx.pid={server.pid}", "event": "create"}
    with closing(
        engine.events(since=int(time.time()) - 30, filters=created, decode=True)
    ) as events:
        assert server.run("python", "1").value == "1"
        eventually(lambda: not server.containers())
        assert server.run("bash", "true").status == "ok"
        names = [each["Actor"]["Attributes"]["name"] for each in islice(events, 2)]
    assert [name.split("-")[1] for name in names] == ["python", "bash"]
    assert eventually(lambda: not server.containers())


@pytest.mark.parametrize("fate", ["removed", "runtime killed"])
def test_a_dead_spare_is_replaced_unnoticed(serve, engine, fate):
    server = serve('[pool]\nwarm = ["python"]')
    spare = server.running("sleep 600", engine)  # The timer that a spare gets once it is ready.
    if fate == "removed":
        engine.api.remove_container(spare, force=True)
    else:
        engine.containers.get(spare).exec_run(["sh", "-c", "kill -9 -1"])
    assert server.run("python", "6 * 7").value == "42"


@pytest.fixture
def late(serve, put, catalog):
    """A server whose one spare does not finish starting until the test lets it."""
    launcher = f"{HOLD}; echo 0 >/onyx/replies; cat /onyx/jobs >/dev/null; exec sh main.sh"
    executor = f"""
from onyx import Executor
class Late(Executor):
    name, source, run = "late", "main.sh", ("run",)
    image, launcher = {base_name(catalog.find("bash").image)!r}, ("sh", "-c", {launcher!r})
"""
    put({"config/executors/late.py": executor})
    return serve('[pool]\nwarm = ["late"]', flags=["--wait", 1])


def test_a_spare_that_dies_while_a_call_waits_for_it_is_replaced_unnoticed(late, engine):
    [spare] = spares(late)
    waiting = late.run("late", "echo 42")
    assert waiting.summary == "Not started yet. Getting a sandbox."
    engine.api.remove_container(spare, force=True)
    with held(late, engine) as replacement:
        assert replacement != spare
    assert late.finish(waiting).stdout == "42\n"


@pytest.mark.slow
def test_a_call_that_has_waited_long_for_its_spare_is_told_of_its_death(late, engine):
    [spare] = spares(late)
    waiting = late.run("late", "echo 42")
    for _ in range(15):  # Each waits most of a second.
        assert late.call({"language": "late", "code": "", "job": waiting.job}).status == "running"
    engine.api.remove_container(spare, force=True)
    assert "did not start" in late.finish(waiting).text


@pytest.mark.slow
def test_a_rehearsed_jvm_shows_no_trace_of_the_rehearsal(serve, engine):
    server = serve('[pool]\nwarm = ["java"]')
    [first] = spares(server)
    at_rest(engine, first, most_ms=10)  # An idle JVM still has timers.
    reply = server.run("java", "class A { public static void main(String[] a) { new Sample(); } }")
    assert reply.status == "compile_error"
    at_rest(engine, *spares(server, after=first), most_ms=10)
    code = "class Sample { public static void main(String[] a) { System.out.print(1); } }"
    assert server.run("java", code).text == "Ran successfully.\n[stdout]\n1"


def test_an_idle_pool_uses_no_cpu(serve, engine):
    server = serve('[pool]\nwarm = ["python", "bash"]')
    assert all(at_rest(engine, each) for each in spares(server, 2))


def test_a_server_starts_ready_for_a_burst_and_for_data_work(serve, engine):
    server = serve("[pool]\nburst = 4")
    ready = spares(server, 5)
    calls = [server.begin("python", f"import os; os.system({HOLD!r})") for _ in range(2)]
    for _ in calls:
        with held(server, engine) as container:
            assert container in ready
        eventually(lambda: gone(engine, container))
    assert [server.reply(call).status for call in calls] == ["ok", "ok"]


@pytest.mark.parametrize(("memory", "count"), [("512MiB", 3), ("1MiB", 1)])
def test_the_pool_follows_demand_within_its_budget(serve, engine, memory, count):
    server = serve(f'[pool]\nmemory = "{memory}"\n[engine]\nconcurrency = 3')
    calls = [server.begin("bash", f"sleep 77{number}", timeout=100) for number in range(3)]
    used = [server.running(f"sleep 77{number}", engine) for number in range(3)]
    for container in used:
        engine.containers.get(container).exec_run(["pkill", "-f", "^sleep 77"], detach=True)
    assert [server.reply(call).exit_code for call in calls] == [143] * 3
    eventually(lambda: all(gone(engine, each) for each in used))
    ready = spares(server, count)
    assert all(at_rest(engine, each) for each in ready)
    assert spares(server, count) == ready
