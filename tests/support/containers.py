"""Ways to watch a server's containers that do not depend on how fast the machine is."""

import subprocess
from contextlib import contextmanager, suppress

import docker
import psutil

from tests.support.second_engine import AS_ROOT
from tests.support.server import eventually

SIGNAL = "/tmp/.released"
HOLD = f"sh -c 'until [ -e {SIGNAL} ]; do sleep 0.05; done'"
"""Shell code that waits until the test lets it go on."""


@contextmanager
def held(server, engine):
    """The id of the container that runs `HOLD`. Its program goes on when the block ends."""
    container = server.running(SIGNAL, engine)
    try:
        yield container
    finally:
        release(engine, container)


def release(engine, container):
    with suppress(docker.errors.APIError):  # The container may be gone before the answer.
        engine.api.exec_start(engine.api.exec_create(container, ["touch", SIGNAL]), True)


@contextmanager
def paused(server):
    """The server stands still, as in a laptop's sleep."""
    process = psutil.Process(server.pid)
    process.suspend()
    try:
        yield
    finally:
        process.resume()


def spares(server, count=1, after=None):
    """The server's containers' ids, once this many run, there are no others and `after` is gone."""

    def settled():
        states = {each["Id"]: each["State"] for each in server.containers()}
        return after not in states and [*states.values()] == ["running"] * count and [*states]

    return eventually(settled)


def at_rest(engine, container, most_ms=0):
    """Waits until it uses no more CPU than that between two readings, a second apart."""

    def rests():
        stats = engine.api.stats(container, stream=False)
        now, before = (
            stats[key]["cpu_usage"]["total_usage"] for key in ("cpu_stats", "precpu_stats")
        )
        return now - before <= most_ms * 10**6

    return eventually(rests, 60)


def gone(engine, container):
    return not engine.api.containers(all=True, filters={"id": container})


def watch(engine, container):
    """Returns a check: its processes die, well before a timeout of 100 s, and it is removed."""
    first = engine.api.inspect_container(container)["State"]["Pid"]  # The rest die with it.
    assert psutil.pid_exists(first)

    def ends():
        eventually(lambda: not psutil.pid_exists(first))
        return eventually(lambda: gone(engine, container))

    return ends


def sacrifice(pid):
    """Makes this the first process that the memory cap kills. In a pod, all start near the top."""
    scores = {child.pid: b"0" for child in psutil.Process(pid).children(recursive=True)}
    for each, score in (scores | {pid: b"1000"}).items():
        tee = [*AS_ROOT, "tee", f"/proc/{each}/oom_score_adj"]
        subprocess.run(tee, input=score, capture_output=True, check=each == pid)
