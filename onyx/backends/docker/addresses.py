"""Where to look for an engine."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from docker.context import ContextAPI
from docker.errors import DockerException
from docker.utils import parse_host


def docker_address() -> str:
    """The address that the `docker` command would use."""
    with suppress(DockerException, KeyError):
        chosen = os.environ.get("DOCKER_HOST") or ContextAPI.kwargs_from_context()["base_url"]
        return str(chosen).removeprefix("http+")
    return "the default socket"


def podman_addresses() -> list[str]:
    """Where Podman may listen, the user's own first. None if the user has chosen a Docker."""
    default = str(parse_host(None, sys.platform == "win32")).removeprefix("http+")
    if os.environ.get("DOCKER_HOST") or docker_address() != default:
        return []
    if chosen := os.environ.get("CONTAINER_HOST"):
        return [chosen]
    if sys.platform == "win32":
        return ["npipe:////./pipe/podman-machine-default"]
    # A desktop client passes on neither XDG_RUNTIME_DIR nor, on macOS, TMPDIR.
    own = Path(os.environ.get("XDG_RUNTIME_DIR") or f"/run/user/{os.getuid()}")
    sockets = [
        own / "podman/podman.sock",
        Path("/run/podman/podman.sock"),
        Path.home() / ".local/share/containers/podman/machine/podman.sock",
        *Path("/var/folders").glob("*/*/T/podman/*-api.sock"),
    ]
    return [f"unix://{path}" for path in sockets if os.access(path, os.W_OK)]
