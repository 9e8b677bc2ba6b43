import json
from contextlib import suppress

import docker
import pytest

from onyx.backends.recipe import base_name, prepared_name
from onyx.languages.catalog import Catalog
from tests.support.server import onyx

TABLE = '[languages.ash]\nsource = "x.sh"\nrun = ["sh", "x.sh"]\n'


@pytest.fixture
def config(tmp_path, engine):
    """The variables for the test's configuration. Images made for `ash` are removed afterwards."""
    yield {"ONYX_CONFIG_DIR": str(tmp_path / "config")}
    for ash in (each for each in Catalog(tmp_path / "config") if each.name == "ash"):
        for name in prepared_name(ash.image), base_name(ash.image), ash.image.base:
            with suppress(docker.errors.APIError):
                engine.api.remove_image(name, force=True)


@pytest.fixture
def sandbox(put, busybox):
    """Writes a sandbox-mcp folder with every key, and these changes."""

    def write(**changes):
        keys = {
            "id": "ash",
            "name": "BusyBox",
            "description": "A small shell",
            "version": "0.3.1",
            "image": "sandbox-mcp/ash:latest",
            "user": "sandbox",
            "entrypoint": "job.sh",
            "before": None,
            "command": ["sh", "job.sh"],
            "timeout": 7,
            "hints": {"isReadOnly": False, "isDestructive": True, "isIdempotent": False, "isExternalInteraction": True},  # noqa: E501
            "parameters": {"additionalFiles": True, "files": []},
            "security": {"readOnly": True, "capDrop": ["all"], "securityOpt": ["no-new-privileges:true"], "network": "none"},  # noqa: E501
            "resources": {"cpu": 1, "memory": 64, "processes": 32, "files": 96},
            "mount": {"workdir": "/sandbox", "scriptPerms": "0700", "readOnly": True, "tmpdirPrefix": "x-"},  # noqa: E501
        }  # fmt: skip
        folder = "config/sandboxes/ash"
        put({f"{folder}/config.json": json.dumps(keys | changes), f"{folder}/tool": "mine"})
        put({f"{folder}/Dockerfile": f"FROM {busybox()}\nCOPY tool /tool"})

    return write


@pytest.mark.slow
def test_a_table_with_a_dockerfile(serve, put, busybox, config):
    table = """
        [languages.ash]
        dockerfile = "ash/Dockerfile"
        description = "my tools"
        source = "x.sh"
        compile = ["sh", "-c", "sh -n x.sh && cp x.sh built"]
        run = ["sh", "built"]
        self_test = "cat /tool"
    """
    put(
        {"config/images.toml": table, "config/ash/Dockerfile": f"FROM {busybox()}\nCOPY tool /tool"}
    )
    for answer, verdict in ("41", 1), ("42", 0):
        put({"config/ash/tool": answer})
        assert onyx("pull", "ash", env=config).returncode == 0
        assert onyx("doctor", "ash", env=config).returncode == verdict
    server = serve()
    assert "- ash: my tools" in server.tools[0]["description"]
    reply = server.run("ash", "cat /tool x.sh; echo 1 >new", files={"x.sh": "!"})
    assert (reply.stdout, [file["path"] for file in reply.files]) == ("42!", ["new"])
    assert server.run("ash", "if").status == "compile_error"
    listing = onyx("languages", env=config).stdout
    assert all(
        fact in listing for fact in ("ash/Dockerfile", "images.toml", "bundled", "gcc 14", "2 GiB")
    )


def test_changed_files_are_found_with_busybox_tools(serve, busybox):
    server = serve(f'{TABLE}image = "{busybox()}"')
    files = {"same": "1", "changed": "1"}
    reply = server.run("ash", "printf 2 >changed; printf 3 >new; chmod +x new", files=files)
    assert {file["path"]: file["text"] for file in reply.files} == {"changed": "2", "new": "3"}


def test_a_command_that_the_image_lacks_is_named(serve, busybox):
    reply = serve(f'{TABLE.replace("sh", "zsh", 3)}image = "{busybox()}"').run("azsh", "true")
    assert reply.error
    assert "has no `zsh`" in reply.text


def test_a_sandbox_folder_is_honoured(sandbox, serve, config):
    required = {
        "additionalFiles": False,
        "files": [{"name": "go.mod", "description": "the module"}],
    }
    service = "echo $$ >/tmp/service; echo noise; exec sleep 99"
    sandbox(parameters=required, before=["sh", "-c", service])
    server = serve()
    [tool] = server.tools
    assert (
        "ash (0.3.1): BusyBox. A small shell; needs in `files` go.mod; 7 s" in tool["description"]
    )
    assert [
        tool["annotations"][f"{each}Hint"] for each in ("readOnly", "destructive", "openWorld")
    ] == [False, True, True]
    code = "pwd; stat -c %a job.sh; ulimit -n; id -u; kill -0 $(cat /tmp/service) && cat /tool"
    reply = server.run("ash", code, files={"go.mod": ""})
    assert (reply.stdout.split(), reply.warnings) == (
        ["/sandbox", "700", "96", "1000", "mine"],
        [],
    )
    assert (
        "64 MiB"
        in server.run("ash", "dd if=/dev/zero of=/dev/null bs=99M", files={"go.mod": ""}).summary
    )
    assert "go.mod (the module)" in server.run("ash", "true").text
    assert "no additional files" in server.run("ash", "true", files={"go.mod": "", "b": ""}).text
    doctor = onyx("doctor", "ash", env=config)
    assert doctor.returncode == 0, doctor.stdout
    assert all(key in doctor.stdout for key in ("user:", "mount.readOnly:", "mount.tmpdirPrefix:"))


def test_a_sandbox_folder_gets_no_more_than_the_operator_grants(sandbox, serve, put, config):
    security = {
        "readOnly": False,
        "capDrop": [],
        "securityOpt": ["seccomp=unconfined"],
        "network": "bridge",
    }
    sandbox(user="root", security=security, before=["sh", "-c", "echo broke >&2; exit 1"])
    code = "id -u; touch /x && echo wrote; ls /sys/class/net; awk '/CapBnd|Seccomp:/ { print $2 }' /proc/self/status"  # noqa: E501
    locked = serve().run("ash", code)
    assert locked.stdout.split() == ["1000", "lo", "0" * 16, "2"]
    assert len(locked.warnings) == 6
    assert "broke" in locked.warnings[-1]

    put({"config/images.toml": '[languages.ash]\ngrant = ["root", "writable-root", "cap_chown"]'})
    granted = serve(env=config).run("ash", code)
    assert granted.stdout.split() == ["0", "wrote", "lo", "0" * 15 + "1", "2"]
    assert len(granted.warnings) == 3


def test_variables_mounts_and_limits_are_per_language(serve, put, tmp_path):
    put({"data/table": "rows"})
    (tmp_path / "data/table").chmod(0o666)
    config = f"""
        [languages.bash]
        env = ["TZ", "UNSET", "MODE=a=b"]
        mounts = [{{ source = "{tmp_path}/data/table", target = "/data/table" }}]
        limits = {{ timeout = 1 }}
    """
    server = serve(config, env={"TZ": "Asia/Tokyo", "OTHER": "x"})
    reply = server.run(
        "bash", "echo $TZ ${UNSET-no} $MODE $OTHER $(</data/table); echo >/data/table; sleep 5"
    )
    assert (reply.stdout, reply.status) == ("Asia/Tokyo no a=b rows\n", "timeout")
    assert "Read-only" in reply.stderr
    assert "read-only data in /data/table; 1 s" in server.tools[0]["description"]
    assert (
        server.run("python", "import os; 'MODE' in os.environ, os.path.exists('/data')").value
        == "(False, False)"
    )
