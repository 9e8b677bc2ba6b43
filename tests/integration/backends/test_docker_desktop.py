"""Docker Desktop's traits, each reproduced on a real engine.

Its seccomp default is not here: `make test-engines` runs everything on a Docker that has it.
"""

import json
import os
import subprocess
import sys
import tempfile

import pytest

from tests.support.containers import HOLD, held
from tests.support.proxy import Proxy
from tests.support.second_engine import AS_ROOT, SecondEngine
from tests.support.server import ROOT, Server, onyx

GATEWAY = "10.231.9.1"
LOGGED_OUT = """#!/bin/sh
[ "$1" != list ] || exec echo '{"registry.invalid": "me"}'
echo 'Reauthentication is needed.'; exit 1
"""


def test_an_interface_that_is_down_is_no_network(server, engine):
    probe = (ROOT / "onyx/doctor/probe.sh").read_text()

    def interfaces(state):
        call = server.begin("bash", f"{HOLD}; sh probe.sh network", files={"probe.sh": probe})
        with held(server, engine) as container:
            pid = engine.api.inspect_container(container)["State"]["Pid"]
            script = f"ip link add tunl9 type veth peer name sit9; ip link set tunl9 {state}"
            subprocess.run(
                [*AS_ROOT, "nsenter", "--net", f"--target={pid}", "sh", "-ec", script], check=True
            )
        return server.reply(call).stdout.split()

    assert interfaces("down") == ["lo"]
    assert interfaces("up") == ["lo", "tunl9"]


@pytest.mark.parametrize("key", ["credsStore", "credHelpers"])
def test_a_credential_helper_that_is_logged_out_does_not_fail_a_pull(
    put, tmp_path, busybox, engine, key
):
    helpers = "out" if key == "credsStore" else {"registry.invalid": "out"}
    name = f"out-{key.lower()}"
    table = f'[languages.{name}]\nimage = "{busybox()}"\nsource = "x"\nrun = ["sh", "x"]'
    put({"config.json": json.dumps({key: helpers}), "images.toml": table})
    put({"docker-credential-out": LOGGED_OUT})
    (tmp_path / "docker-credential-out").chmod(0o755)
    env = dict.fromkeys(["DOCKER_CONFIG", "ONYX_CONFIG_DIR"], str(tmp_path))
    done = onyx("pull", name, env=env | {"PATH": f"{tmp_path}:{os.environ['PATH']}"})
    assert done.returncode == 0, done.stderr
    for image in engine.api.images(f"localhost/onyx*/{name}"):
        for tag in (tag for tag in image["RepoTags"] if name in tag):
            engine.api.remove_image(tag)


@pytest.fixture
def desktop(catalog, index, tmp_path):
    """An engine that is a machine of its own, where host.docker.internal leads to the index."""
    engine = SecondEngine(bip=f"{GATEWAY}/24", dns=[GATEWAY]).start()
    port = int(index.url.rpartition(":")[2])
    with tempfile.TemporaryDirectory() as folder:
        ours = Proxy(("127.0.0.1", port), f"{folder}/index").start()
        front = Proxy(f"{engine.home}/docker.sock", f"{folder}/docker.sock").start()
        front.edits = {os.uname().release.encode(): b"0" * len(os.uname().release)}
        command = [sys.executable, "-m", "tests.support.desktop_host", GATEWAY, port, ours.path]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        try:
            engine.load([catalog.find("python")])
            with subprocess.Popen(
                [*engine.host.enter, *map(str, command)], cwd=ROOT, **pipes
            ) as host:
                host.stdout.readline()
                yield {"DOCKER_HOST": f"unix://{front.path}"}
        finally:
            ours.stop()
            front.stop()
            engine.destroy()


@pytest.mark.slow
def test_an_index_on_the_hosts_loopback_is_reached_from_a_virtual_machine(desktop, index, tmp_path):
    with Server(tmp_path, f'[packages]\npip_index = "{index.url}/simple"', desktop) as server:
        reply = server.run("python", "import alpha; alpha.version", packages=["alpha"])
    assert reply.value == "'1.0'"
