import time

import pytest

from tests.support.server import eventually


def spares(server, count=1):
    """The ids of the server's containers, once this many are running and there are no others."""

    def settled():
        found = server.containers()
        return [each["State"] for each in found] == ["running"] * count and found

    return [each["Id"] for each in eventually(settled)]


def test_the_pool_fills_after_first_use_and_no_container_serves_twice(serve, engine):
    server = serve()
    assert server.containers() == []
    server.run("bash", "true")
    seen = []
    for _ in range(3):
        time.sleep(0.5)
        [spare] = spares(server)
        call = server.begin("bash", "ls -A /tmp; touch /tmp/used; sleep 0.75")
        assert server.running("sleep 0.75", engine) == spare
        assert server.reply(call).stdout == ""
        seen.append(spare)
    assert len(set(seen)) == 3


def test_named_languages_are_warm_from_the_start_until_they_idle(serve):
    server = serve('[pool]\nwarm = ["py", "c"]\nsize = 2\nidle = 5')
    assert len(spares(server, 4)) == 4
    eventually(lambda: not server.containers())
    assert server.run("python", "1").value == "1"


def test_the_pool_can_be_switched_off(serve):
    server = serve('[pool]\nsize = 0\nwarm = ["python"]')
    assert server.run("python", "1").value == "1"
    time.sleep(1)
    assert server.containers() == []


@pytest.mark.parametrize("fate", ["removed", "runtime killed"])
def test_a_dead_spare_is_replaced_unnoticed(serve, engine, fate):
    server = serve('[pool]\nwarm = ["python"]')
    spare = server.running("launcher.py", engine)
    time.sleep(0.5)
    if fate == "removed":
        engine.api.remove_container(spare, force=True)
    else:
        engine.containers.get(spare).exec_run(["sh", "-c", "kill -9 -1"])
    assert server.run("python", "6 * 7").value == "42"


@pytest.mark.slow
def test_a_rehearsed_jvm_shows_no_trace_of_the_rehearsal(serve):
    server = serve('[pool]\nwarm = ["java"]')
    spares(server)
    time.sleep(4)
    reply = server.run("java", "class A { public static void main(String[] a) { new Sample(); } }")
    assert reply.status == "compile_error"
    time.sleep(4)
    code = "class Sample { public static void main(String[] a) { System.out.print(1); } }"
    assert server.run("java", code).text == "Ran successfully.\n[stdout]\n1"


def test_an_idle_pool_uses_no_cpu(serve, engine):
    server = serve('[pool]\nwarm = ["python", "bash"]')
    containers = spares(server, 2)
    time.sleep(1)
    for container in containers:
        stats = engine.api.stats(container, stream=False)  # Two readings, a second apart.
        assert stats["cpu_stats"]["cpu_usage"] == stats["precpu_stats"]["cpu_usage"]
