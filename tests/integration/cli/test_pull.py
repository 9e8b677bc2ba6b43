import json
import os
import socket
import subprocess
import uuid
from contextlib import suppress

import docker
import pytest
import requests

from onyx.backends.recipe import base_name, prepared_name
from onyx.languages.catalog import Catalog
from tests.support.proxy import Proxy
from tests.support.server import ONYX, eventually, onyx


@pytest.fixture(scope="session")
def registry_port(docker_services):
    port = docker_services.port_for("registry", 5000)

    def answers():
        with suppress(requests.RequestException):
            return requests.get(f"http://127.0.0.1:{port}/v2/", timeout=1).ok

    eventually(answers)
    return port


@pytest.fixture
def published(engine, busybox, registry_port):
    """The path of an image that is in the registry and not on the engine."""
    local, path = busybox(f"ENV UNIQUE={uuid.uuid4()}"), f"ash-{uuid.uuid4().hex[:8]}"
    name = f"127.0.0.1:{registry_port}/{path}"
    engine.api.tag(local, name)
    assert "error" not in engine.api.push(name)
    for each in name, local:
        engine.api.remove_image(each)
    return path


@pytest.fixture
def configure(tmp_path, engine):
    """Adds a language called ash with this image, and returns the variables that select it."""
    directory = tmp_path / "config"
    (directory / "executors").mkdir(parents=True)
    (directory / "executors/ash.py").write_text(
        "from onyx import Executor\n"
        "class Ash(Executor): name, source, run = 'ash', 'x.sh', ('sh', 'x.sh')"
    )

    def write(image, more=""):
        (directory / "images.toml").write_text(f'[languages.ash]\nimage = "{image}"\n{more}')
        return {"ONYX_CONFIG_DIR": str(directory), "ONYX_IMAGE_SOURCE": ""}

    yield write
    ash = Catalog(directory).find("ash")
    for image in (each.image for each in (ash, *ash.versions.values())):
        for name in prepared_name(image), base_name(image), image.base:
            with suppress(docker.errors.APIError):
                engine.api.remove_image(name, force=True)


@pytest.fixture
def closed_port():
    with socket.socket() as reserved:
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


def test_pull_fetches_prepares_and_can_be_repeated(
    configure, published, registry_port, engine, serve, tmp_path
):
    env = configure(f"127.0.0.1:{registry_port}/{published}")
    # A credential helper that is not on PATH, as under a desktop client.
    (tmp_path / "config.json").write_text(json.dumps({"credsStore": "absent"}))
    first = onyx("pull", "ash", env={**env, "DOCKER_CONFIG": str(tmp_path)})
    assert first.returncode == 0, first.stderr
    assert "Downloading" in first.stderr
    assert onyx("pull", "ash", env=env).stderr.strip() == "ash: ready"
    assert engine.images.get("localhost/onyx-base/ash:latest")
    assert serve().run("ash", "whoami").stdout == "sandbox\n"


def test_a_failed_pull_says_why_and_builds_nothing_in_its_place(configure, registry_port, serve):
    env = configure(
        f"127.0.0.1:{registry_port}/absent", 'debian = { suite = "bookworm", packages = [] }'
    )
    done = onyx("pull", "ash", env=env)
    assert done.returncode == 1
    assert "Could not pull" in done.stderr
    assert "Debian" not in done.stderr
    reply = serve(env=env).run("ash", "true")
    assert reply.error
    assert "/absent" in reply.text


@pytest.mark.slow
def test_an_unreachable_registry_falls_back_to_debian(configure, closed_port, serve):
    recipe = 'debian = { suite = "bookworm", packages = ["docker-registry"] }'
    env = configure(f"127.0.0.1:{closed_port}/ash", recipe)
    assert onyx("pull", "--source", "registry", "ash", env=env).returncode == 1
    done = onyx("pull", "ash", env=env)
    assert done.returncode == 0
    assert "cannot be reached" in done.stderr
    assert "from Debian packages instead" in done.stderr
    assert serve().run("ash", "cat /etc/debian_version").stdout.startswith("12")


@pytest.mark.parametrize("source", ["auto", "registry"])
def test_an_unreachable_registry_is_named_once(configure, closed_port, docker_services, source):
    recipe = 'debian = { suite = "bookworm", packages = ["docker-registry"] }'
    versions = "".join(
        f'\n[languages.ash.versions.{name}]\nimage = "127.0.0.1:{closed_port}/{name}"\n{recipe}'
        for name in "abc"
    )
    env = configure(f"127.0.0.1:{closed_port}/ash", recipe + versions)
    done = onyx("pull", "--source", source, "ash", "ash@a", "ash@b", "ash@c", env=env)
    assert done.stderr.count("cannot be reached") == 1
    assert done.stderr.count(": ready") == (4 if source == "auto" else 0)


def test_a_pull_outlasts_a_blip(configure, published, registry_port, closed_port):
    recipe = 'debian = { suite = "bookworm", packages = [] }'
    env = configure(f"127.0.0.1:{closed_port}/{published}", recipe)
    relay = Proxy(("127.0.0.1", registry_port), address=("127.0.0.1", closed_port))
    with subprocess.Popen(
        [*ONYX, "pull", "ash"], env={**os.environ, **env}, stderr=subprocess.PIPE, text=True
    ) as pull:
        said = [pull.stderr.readline(), pull.stderr.readline()]
        relay.start()
        try:
            said += pull.stderr.readlines()
        finally:
            relay.stop()
    assert "Trying again" in said[1]
    assert (pull.returncode, "Debian" in "".join(said)) == (0, False)


def test_a_missing_builder_has_the_exit_code_that_make_acts_on(configure):
    env = configure("absent", 'debian = { suite = "bookworm", packages = ["sl"] }')
    done = onyx("pull", "--source", "debian", "ash", env={**env, "PATH": ""})
    assert done.returncode == 3
    assert "mmdebstrap" in done.stderr


@pytest.mark.slow
def test_a_call_pulls_its_image_and_never_waits_too_long(
    configure, published, registry_port, serve
):
    slow = Proxy(("127.0.0.1", registry_port)).start()
    slow.delay = 5
    try:
        server = serve(env=configure(f"127.0.0.1:{slow.address[1]}/{published}"))
        waiting = server.begin("ash", "echo hi")
        assert server.run("python", "1").value == "1"
        assert "still downloading" in server.reply(waiting, within=30).text
        assert any("Downloading" in message for message in server.progress)
        slow.delay = 0
        assert server.run("ash", "echo hi").stdout == "hi\n"
    finally:
        slow.stop()


def test_prune_removes_only_stale_images(second_engine, catalog):
    second_engine.load([bash := catalog.find("bash")])
    onyx("prune", env=second_engine.env)  # Whatever other tests left.
    second_engine.client.api.tag(prepared_name(bash.image), "localhost/onyx/bash", "stale")
    assert onyx("prune", env=second_engine.env).stdout == "Removed localhost/onyx/bash:stale\n"
    assert second_engine.client.images.get(prepared_name(bash.image))


@pytest.mark.parametrize("name", ["python", "node", "java", "c", "cpp", "rust"])
def test_a_users_own_image_works_unprepared(serve, catalog, name):
    language = catalog.find(name)
    server = serve(f'[languages.{name}]\nimage = "{base_name(language.image)}"')
    assert server.run(name, language.executor.self_test).text == "Ran successfully.\n[stdout]\n42"
    assert server.progress == []
