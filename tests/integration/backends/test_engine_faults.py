import pytest

from tests.support.containers import gone, spares
from tests.support.server import eventually, onyx


def assert_unknown(reply):
    assert reply.error
    assert "outcome is unknown" in reply.text
    assert "did not run" not in reply.text


def test_with_docker_off_the_tool_is_listed_and_works_once_it_starts(serve, proxy):
    server = serve('[pool]\nwarm = ["python"]', env=proxy.env)
    assert [tool["name"] for tool in server.tools] == ["run_code"]
    reply = server.run("python", "1")
    assert reply.error
    assert reply.text == (
        f"Docker is not running (tried unix://{proxy.path}). Start it and call again. "
        "Your code did not run."
    )
    proxy.start()
    assert server.run("python", "1").value == "1"


@pytest.mark.parametrize("command", ["doctor", "pull", "prune"])
def test_commands_say_that_docker_is_off(proxy, command):
    done = onyx(command, env=proxy.env)
    assert done.returncode == 1
    assert "Docker is not running" in done.stdout + done.stderr
    assert "Traceback" not in done.stderr


def test_a_container_removed_mid_run_is_an_unknown_outcome_and_is_not_run_again(serve, engine):
    server = serve("[pool]\nsize = 0")
    call = server.begin("bash", "sleep 77")
    engine.api.remove_container(server.running("sleep 77", engine), force=True)
    assert_unknown(server.reply(call, within=25))
    assert server.containers() == []


@pytest.mark.slow
def test_an_engine_that_hangs_mid_run_ends_the_call_long_before_its_timeout(serve, proxy, engine):
    server = serve(env=proxy.start().env)
    call = server.begin("bash", "sleep 77", timeout=100)
    container = server.running("sleep 77", engine)
    proxy.flowing.clear()
    assert_unknown(server.reply(call, within=60))
    proxy.flowing.set()
    assert server.run("bash", "echo again").stdout == "again\n"
    eventually(lambda: gone(engine, container))


@pytest.mark.parametrize("warm", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_an_engine_that_hangs_before_the_run_is_named(serve, proxy, warm):
    server = serve('[pool]\nwarm = ["bash"]' * warm, env=proxy.start().env)
    if warm:
        spares(server)
    proxy.flowing.clear()
    reply = server.reply(server.begin("bash", "true"), within=60)
    assert "did not answer" in reply.text
    assert "did not run" in reply.text


def test_an_engine_restart(serve, second_engine, catalog):
    second_engine.load([catalog.find("bash"), catalog.find("python")])
    server = serve('[pool]\nwarm = ["python"]', env=second_engine.env)
    call = server.begin("bash", "sleep 77")
    server.running("sleep 77", second_engine.client)
    second_engine.stop()
    try:
        assert_unknown(server.reply(call, within=25))
    finally:
        second_engine.start()
    assert server.run("python", "6 * 7").value == "42"
    assert server.run("bash", "echo back").stdout == "back\n"
