"""What pytest-docker brings up: the deployment's own compose file, and a registry beside it."""

import io
import os
import shlex
import subprocess
from pathlib import Path

import pytest

from onyx.backends.docker.images import debian
from onyx.backends.recipe import base_name
from onyx.model import DebianRecipe, File, pack
from tests.support.proxy import engine_socket
from tests.support.server import ROOT

TOKEN, MEMBERS = "composed", ("first-member", "second-member")


@pytest.fixture(scope="session")
def docker_compose_command():
    plugin = subprocess.run(["docker", "compose", "version"], capture_output=True)
    return "docker-compose" if plugin.returncode else "docker compose"


@pytest.fixture(scope="session")
def docker_compose_file():
    return [str(ROOT / "deploy/compose.yaml"), str(ROOT / "tests/docker-compose.yml")]


@pytest.fixture(scope="session")
def server_base(engine, catalog):
    """What the server's image is built on: our own Python image, with this host's way to PyPI."""
    route = catalog.route_for_extras()
    certificates = route.files["certificates.pem"]
    exported = shlex.split(route.files["variables.sh"].content.decode())[1::2]
    variables = dict(each.split("=", 1) for each in exported)
    variables |= {"PIP_CERT": "/ca.pem"} if certificates.content else {}
    lines = [f"FROM {base_name(catalog.find('python').at('3.11').image)}", "COPY ca.pem /"]
    lines += [f'ENV {name}="{value}"' for name, value in variables.items()]
    context = pack({"Dockerfile": File("\n".join(lines).encode()), "ca.pem": certificates})
    base = "localhost/onyx-test/python:latest"
    engine.images.build(fileobj=io.BytesIO(context), custom_context=True, tag=base, rm=True)
    return base


@pytest.fixture(scope="session")
def docker_setup(engine, server_base):
    recipe = DebianRecipe(suite="bookworm", packages=("docker-registry",))
    debian.build(engine.api, recipe, "localhost/onyx-test/registry:latest", lambda *_: None)
    group = str(Path(engine_socket()).stat().st_gid)
    os.environ.update(
        ONYX_BASE_IMAGE=server_base, ONYX_TOKEN=TOKEN, ONYX_PORT="0", DOCKER_GID=group
    )
    os.environ["ONYX_TOKENS"] = "\n".join(f'{each} = "{each}"' for each in MEMBERS)
    return ["up --build -d"]
