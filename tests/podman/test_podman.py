"""What is particular to Podman. `make test-engines` runs these with DOCKER_HOST at one."""

import socket

import pytest

from tests.support.proxy import engine_socket
from tests.support.server import ONYX, eventually, onyx

CAPS = (b"SwapLimit", b"CpuCfsQuota", b"MemoryLimit", b"PidsLimit")
EXECUTOR = "from onyx import Executor\nclass A(Executor): name, source, run, support = "


def test_podman_is_found_where_there_is_no_docker(serve, tmp_path):
    (tmp_path / "podman").mkdir()
    (tmp_path / "podman/podman.sock").symlink_to(engine_socket())
    env = {"DOCKER_HOST": "", "XDG_RUNTIME_DIR": str(tmp_path)}
    hide_docker = 'mount -t tmpfs tmpfs /run && exec "$@"'
    command = ["unshare", "--mount", "sh", "-c", hide_docker, "sh", *ONYX]
    server = serve(env=env, command=command)
    assert server.run("bash", "echo $container").stdout == "podman\n"


@pytest.mark.parametrize(
    ("cap", "asked", "dropped"),
    [
        ("processes", b'"PidsLimit": 128', b'"PidsLimit": 999'),
        ("cpus", b'"NanoCpus"', b'"Ignored1"'),
        ("swap", b'"MemorySwap"', b'"IgnoredOne"'),
        (
            "seccomp",
            b'["no-new-privileges", "mask=/run/secrets"]',
            b'["seccomp=unconfined"]'.ljust(42),
        ),
    ],
)
def test_a_cap_that_podman_drops_in_silence_is_refused(serve, proxy, cap, asked, dropped):
    proxy.start().request_edits = {asked: dropped}
    server = serve(env=proxy.env)
    reply = server.run("bash", "echo ran")
    assert reply.error
    assert f"This Podman engine cannot enforce: {cap}." in reply.text
    eventually(lambda: not server.containers())


def test_podmans_word_that_a_cap_is_missing_is_not_taken(serve, proxy):
    proxy.start().edits = {b'"%s":true' % key: b'"%s":null' % key for key in CAPS}
    assert serve(env=proxy.env).run("bash", "echo ran").stdout == "ran\n"


def test_an_image_is_prepared_offline(put, tmp_path, busybox, serve):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        prepare = f"nc -w 1 127.0.0.1 {port} </dev/null 2>/said || ls /sys/class/net >>/said"
        put(
            {
                "config/images.toml": f'[languages.ash]\nimage = "{busybox()}"',
                "config/executors/ash.py": f"{EXECUTOR}'ash', 'x', ('sh', 'x'), 'ash'",
                "config/executors/ash/prepare.sh": prepare,
            }
        )
        pulled = onyx("pull", "ash", env={"ONYX_CONFIG_DIR": str(tmp_path / "config")})
        assert pulled.returncode == 0, pulled.stderr
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    refusal, *interfaces = serve().run("ash", "cat /said").stdout.splitlines()
    assert "can't connect" in refusal
    assert interfaces == ["lo"]


def test_what_podman_would_pass_over_is_refused(serve):
    assert "containers.conf" in serve('[engine]\nruntime = "runsc"').run("bash", "true").text
    restricted = serve('[languages.bash]\nnetwork = "restricted"')
    assert "cannot be enforced" in restricted.run("bash", "true").text
