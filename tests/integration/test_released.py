"""What users stored with a release still works."""

import json
import shutil
import subprocess
import sys

import pytest

from onyx.backends.recipe import base_name
from tests.support.released import FORMAT_1, FORMAT_2
from tests.support.server import Server
from tests.support.web import Web


@pytest.fixture
def config(home, tmp_path, volume, engine, catalog):
    """A copy of the configuration, with a cache of the test's own and the image that it names."""
    released = catalog.find("python").at("3.11").image
    is_there = engine.images.list(released.base)
    if not is_there:
        engine.images.get(base_name(released)).tag(released.base)
    shutil.copytree(FORMAT_1 / "config", tmp_path / "config")
    shutil.copy(FORMAT_1 / "tokens.toml", home)
    text = (FORMAT_1 / "config/images.toml").read_text()
    yield text.replace("onyx-test-format-1", volume)
    if not is_there:
        engine.api.remove_image(released.base)


def test_a_table_an_executor_and_a_sandbox_folder(config, serve):
    server = serve(config)
    assert server.run("mawk", "BEGIN { print 6 * 7 }").stdout == "42\n"
    assert server.run("tally", "echo $((TOTAL + $1))", args=["2"]).stdout == "42\n"
    assert server.run("tally", "if").status == "compile_error"
    assert server.run("tally", "ls # named").stdout == "named.tally\n"
    server.run("tally", "TOTAL=1", session="a")
    assert server.run("tally", "echo $TOTAL", session="a").stdout == "1\n"
    assert server.run("boxed", "pwd; ls /tmp").stdout == "/sandbox\nbefore\n"


def test_the_package_cache_is_filled_again(config, serve, volume, catalog, index):
    mounts = f"-v{volume}:/var/tmp", f"-v{FORMAT_1}/package-cache:/sample:ro"
    image, copy = base_name(catalog.find("bash").image), ["cp", "-r", "/sample/.", "/var/tmp"]
    subprocess.run(["docker", "run", "--rm", "-u1000", *mounts, image, *copy], check=True)
    server = serve(config.replace("http://127.0.0.1:9", index.url))
    assert server.run("python", "import alpha; alpha.version").value == "'1.0'"
    assert server.run("python", "import os; os.listdir('/packages')").value == "['held']"


def test_a_token_file(config, tmp_path):
    server = Web(tmp_path / "config", config, {}, ())
    try:
        keys = "first-secret", "second-secret", "third-secret"
        statuses = [server.status({"X-Key": f"Key {key}"}) for key in keys]
    finally:
        server.close()
    assert statuses == [200, 200, 401]


def test_a_clients_entry(home, tmp_path):
    entry = json.loads((FORMAT_1 / "claude_desktop_config.json").read_text())["mcpServers"]["onyx"]
    at = entry["args"].index("serve")
    command, flags = [sys.executable, *entry["args"][:at]], entry["args"][at + 1 :]
    (home / "code/a").write_text("42")
    with Server(tmp_path / "config", command=command, flags=flags) as server:
        assert server.run("bash", "cat a", project=".").stdout == "42"


def test_a_clients_entry_and_a_mount_of_format_2(home, tmp_path):
    entry = json.loads((FORMAT_2 / "claude_desktop_config.json").read_text())["mcpServers"]["onyx"]
    args = [each.replace("/home/me", str(home)) for each in entry["args"]]
    at = args.index("serve")
    (home / "Onyx").mkdir()
    (home / "code/a").write_text("42")
    config = (FORMAT_2 / "config/images.toml").read_text()
    command, flags = [sys.executable, *args[:at]], args[at + 1 :]
    with Server(tmp_path / "config", config, command=command, flags=flags) as server:
        server.run("awk", 'BEGIN { getline n <"/mnt/data/a"; print n >"b" }')
    assert [each.read_text() for each in home.glob("Onyx/results/*/b")] == ["42\n"]
