"""Nothing outlives its call."""

import signal
import subprocess
import sys

import docker
import psutil
import pytest

from onyx.backends.owner import new_owner
from onyx.backends.recipe import base_name
from tests.support.containers import HOLD, gone, held, paused, spares, watch
from tests.support.server import eventually

STUBBORN = """
import ctypes, os, signal
for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}:
    signal.signal(number, signal.SIG_IGN)
ctypes.CDLL(None).ptrace(16, 1, 0, 0)
try:
    held = open("/proc/1/fd/0", "w")
except OSError:
    pass
os.system("sleep 777 &")
while True:
    for victim in 1, -1:
        os.kill(victim, signal.SIGSTOP)
    os.kill(1, signal.SIGCHLD)
"""


def test_a_timeout_removes_the_container(serve, engine):
    server = serve()
    call = server.begin("python", STUBBORN, timeout=5)
    ends = watch(engine, server.running("sleep 777", engine))
    assert server.reply(call).status == "timeout"
    assert ends()


def test_a_cancelled_call_is_stopped_and_the_server_goes_on(server, engine):
    call = server.begin("python", STUBBORN, timeout=100)
    ends = watch(engine, server.running("sleep 777", engine))
    server.cancel(call)
    assert ends()
    assert server.run("python", "6 * 7").value == "42"


def test_a_call_cancelled_while_its_container_starts_leaves_nothing(serve):
    server = serve("[pool]\nsize = 0")
    for _ in range(3):
        call = server.begin("bash", "sleep 99", timeout=100)
        eventually(server.containers)
        server.cancel(call)
        eventually(lambda: not server.containers())


@pytest.mark.parametrize("ending", ["end of input", "SIGTERM", "SIGINT", "SIGKILL"])
def test_no_container_outlives_the_server(serve, engine, ending):
    server = serve('[pool]\nwarm = ["bash", "node"]')
    spares(server, 2)
    server.begin("python", STUBBORN, timeout=100)
    ends = watch(engine, server.running("sleep 777", engine))
    if ending == "end of input":
        server.process.stdin.close()
    else:
        server.process.send_signal(signal.Signals[ending])
    assert ends()
    eventually(lambda: not server.containers())
    assert server.process.wait(30) == (-9 if ending == "SIGKILL" else 0)


def test_a_program_is_frozen_at_its_deadline_if_the_server_falls_silent(serve, engine):
    server = serve()
    server.begin("bash", "trap '' TERM INT; sleep 777", timeout=6)
    state = engine.api.inspect_container(server.running("sleep 777", engine))["State"]
    [shell] = [each for each in psutil.Process(state["Pid"]).children() if each.name() == "bash"]
    with paused(server):
        assert eventually(lambda: shell.status() == psutil.STATUS_STOPPED)


def test_a_background_child_does_not_survive_its_call(server, engine):
    call = server.begin("bash", f"{HOLD}; setsid nohup yes >&2 & sleep 0.25")
    with held(server, engine) as container:
        ends = watch(engine, container)
    assert server.reply(call).status in ("ok", "output_limit")
    assert ends()


def test_a_starting_server_sweeps_only_what_dead_servers_left(serve, engine, catalog):
    ended = subprocess.Popen([sys.executable, "-c", ""])
    ended.wait()
    dead = new_owner() | {"onyx.pid": str(ended.pid)}
    labels = {
        "dead": dead,
        "live": new_owner(),
        "on another host": dead | {"onyx.host": "elsewhere"},
        "someone else's": {},
    }
    image = base_name(catalog.find("bash").image)
    made = {name: engine.containers.create(image, "true", labels=labels[name]) for name in labels}
    try:
        server = serve()
        eventually(lambda: gone(engine, made["dead"].id))
        assert server.run("bash", "sleep 0.5").status == "ok"
        assert [name for name in made if gone(engine, made[name].id)] == ["dead"]
    finally:
        for container in made.values():
            try:
                container.remove()
            except docker.errors.NotFound:
                continue
