import json
import socket

import pytest

from tests.support.containers import HOLD, held
from tests.support.server import onyx


def test_the_engine_was_asked_for_every_protection(server, engine):
    call = server.begin("bash", HOLD)
    with held(server, engine) as running:
        container = engine.api.inspect_container(running)
    host = container["HostConfig"]
    assert (container["Mounts"], host["Binds"], host["Privileged"]) == ([], None, False)
    assert (host["NetworkMode"], host["ReadonlyRootfs"], host["CapDrop"]) == ("none", True, ["ALL"])
    assert host["Memory"] == host["MemorySwap"] == 2**30
    assert (host["NanoCpus"], host["PidsLimit"]) == (10**9, 128)
    assert (host["LogConfig"]["Type"], container["LogPath"]) == ("none", "")
    assert all("size=" in options for options in host["Tmpfs"].values())
    assert "onyx.server" in container["Config"]["Labels"]
    assert server.reply(call).status == "ok"


def test_a_listener_on_the_host_is_out_of_reach(server):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = listener.getsockname()
        reply = server.run("python", f"import socket\nsocket.create_connection({address}, 2)")
        assert "ConnectionRefusedError" in reply.stderr
        socket.create_connection(address).close()


def test_the_driver_cannot_be_traced_or_read(server):
    code = """
import ctypes, os
print(ctypes.CDLL(None).ptrace(16, 1, 0, 0))
for path in "mem", "environ", "fd/0":
    print(os.access(f"/proc/1/{path}", os.R_OK))
"""
    assert server.run("python", code).stdout.split() == ["-1", "False", "False", "False"]


def test_neither_the_hosts_variables_nor_its_proxies_get_in(serve, tmp_path):
    proxies = {"proxies": {"default": {"httpProxy": "http://me:hunter2@127.0.0.1:1"}}}
    (tmp_path / "config.json").write_text(json.dumps(proxies))
    server = serve(env={"SECRET": "hunter2", "DOCKER_CONFIG": str(tmp_path)})
    variables = server.run("bash", "env").stdout
    assert "HOME=/tmp" in variables
    assert "hunter2" not in variables


def test_an_images_volume_and_health_check_are_disarmed(serve, engine, busybox, tmp_path):
    image = busybox("VOLUME /data", "HEALTHCHECK --interval=1s CMD touch /tmp/checked", "USER root")
    (tmp_path / "config/executors").mkdir(parents=True)
    (tmp_path / "config/executors/ash.py").write_text(
        "from onyx import Executor\n"
        "class Ash(Executor): name, source, run = 'ash', 'x.sh', ('sh', 'x.sh')"
    )
    server = serve(f'[languages.ash]\nimage = "{image}"')
    code = f"sleep 2; {HOLD}; ls /tmp; id -u; grep -c '^tmpfs /data' /proc/mounts; cat"
    call = server.begin("ash", code, stdin="in")
    with held(server, engine) as container:
        assert engine.api.inspect_container(container)["Mounts"] == []
    assert server.reply(call).stdout == "1000\n1\nin"


@pytest.mark.parametrize(
    ("cap", "says", "denies"),
    [
        ("memory", b'"MemoryLimit":true', b'"MemoryLimit":null'),
        ("swap", b'"SwapLimit":true', b'"SwapLimit":null'),
        ("processes", b'"PidsLimit":true', b'"PidsLimit":null'),
        ("cpus", b'"CpuCfsQuota":true', b'"CpuCfsQuota":null'),
        ("seccomp", b"name=seccomp", b"name=nothing"),
    ],
)
def test_a_cap_that_cannot_be_enforced_stops_every_run_unless_waived(
    serve, proxy, cap, says, denies
):
    proxy.start().edits[says] = denies
    refusal = serve(env=proxy.env).run("bash", "echo ran")
    assert refusal.error
    assert f"cannot enforce: {cap}" in refusal.text
    assert "did not run" in refusal.text
    waived = serve(f'[engine]\nwaive = ["{cap}", "swap"]', env=proxy.env)
    assert waived.run("bash", "echo ran").stdout == "ran\n"


def test_a_runtime_that_is_not_installed_is_refused(serve):
    reply = serve('[engine]\nruntime = "gvisr"').run("bash", "true")
    assert reply.error
    assert "gvisr" in reply.text


def test_gvisor_is_really_used(serve, second_engine, registry):
    second_engine.load([registry.find("bash")])
    server = serve('[engine]\nruntime = "runsc"', env=second_engine.env)
    assert "gVisor" in server.run("bash", "dmesg").stdout
    doctor = onyx("doctor", "bash", env=server.env)
    assert doctor.returncode == 0, doctor.stdout


def test_doctor_proves_each_protection():
    doctor = onyx("doctor")
    assert doctor.returncode == 0, doctor.stdout
    rows = {line[:19].strip(): line[20:].split()[0] for line in doctor.stdout.splitlines()}
    assert {"java", "no network", "memory cap", "process cap", "CPU cap"} < rows.keys()
    assert set(rows.values()) == {"ok"}


def test_doctor_sees_a_cap_that_is_missing(proxy, tmp_path):
    proxy.start().edits[b'"PidsLimit":true'] = b'"PidsLimit":null'
    (tmp_path / "images.toml").write_text('[engine]\nwaive = ["processes"]')
    doctor = onyx("doctor", "bash", env={**proxy.env, "ONYX_CONFIG_DIR": str(tmp_path)})
    assert "300 of 300 started under a cap of 100 (waived" in doctor.stdout
