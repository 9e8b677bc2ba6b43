"""The second engine's namespace plays the host, and another one the world beyond it."""

import subprocess
import sys
from contextlib import ExitStack

import pytest

from onyx.backends.docker.restricted import FIREWALL
from onyx.backends.recipe import prepared_name
from tests.support.second_engine import Namespace
from tests.support.server import onyx

HOST, WORLD = "10.231.7.1", "10.231.7.2"
LISTEN = (
    "import socket, sys; s = socket.create_server(('', 8000)); print(flush=True); sys.stdin.read()"
)
SERVE = "import os, socket; s = socket.create_server(('', 8000)); os.system('sleep 777')"
REACH = """
import socket, sys
for place in sys.argv[1:]:
    try:
        socket.create_connection(place.split(":"), 0.5)
        print(place)
    except OSError:
        pass
"""


@pytest.fixture(scope="module")
def listeners(second_engine, catalog, tmp_path_factory):
    directory = tmp_path_factory.mktemp("restricted")
    (directory / "images.toml").write_text('[languages.python]\nnetwork = "restricted"')
    assert onyx("pull", "python", env={"ONYX_CONFIG_DIR": str(directory)}).returncode == 0
    python = catalog.find("python")
    second_engine.load([python], [FIREWALL])
    host, world = second_engine.host, Namespace()
    host.shell(
        f"ip link add out type veth peer name in netns {world.pid}\n"
        f"ip address add {HOST}/30 dev out; ip link set out up"
    )
    world.shell(f"ip address add {WORLD}/30 dev in; ip link set in up")
    with ExitStack() as stack:
        stack.callback(world.close)
        for side in host, world:
            command = [*side.enter, sys.executable, "-c", LISTEN]
            listener = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            stack.enter_context(listener).stdout.readline()
        published = second_engine.client.containers.run(
            prepared_name(python.image), ["python3", "-c", SERVE], ports={8000: 8001}, detach=True
        )
        stack.callback(published.remove, force=True)
        published.reload()
        yield published.attrs["NetworkSettings"]["IPAddress"]


@pytest.mark.parametrize("mode", ["enabled", "restricted", "none"])
def test_what_each_mode_reaches(serve, second_engine, listeners, mode):
    server = serve(f'[languages.python]\nnetwork = "{mode}"', env=second_engine.env)
    places = [f"{WORLD}:8000", f"{HOST}:8000", f"{HOST}:8001", f"{listeners}:8000"]
    if mode != "none":
        server.begin("python", SERVE)
        peer = second_engine.client.api.inspect_container(
            server.running("sleep 777", second_engine.client)
        )
        [network] = peer["NetworkSettings"]["Networks"].values()
        places += [f"{network['IPAddress']}:8000", f"{network['Gateway']}:8000"]
    reached = server.run("python", REACH, args=places).stdout.split()
    assert reached == {"enabled": places, "restricted": places[:1], "none": []}[mode]
    assert server.tools[0]["annotations"]["openWorldHint"] == (mode != "none")
    assert (f"except in python ({mode})" in server.tools[0]["description"]) == (mode != "none")


def test_restricted_is_refused_where_it_cannot_be_enforced(serve, proxy):
    version = subprocess.check_output(["uname", "-r"]).strip()
    proxy.start().edits = {version: b"0" * len(version)}
    reply = serve('[languages.bash]\nnetwork = "restricted"', env=proxy.env).run("bash", "true")
    assert reply.error
    assert "cannot be enforced" in reply.text
