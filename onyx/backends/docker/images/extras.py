"""Adds system packages, rustup's components and Python's wheels to a toolchain image.

This takes a container rather than a build, whose history would keep a proxy's or an index's
password.
"""

import time
from contextlib import suppress

from docker import APIClient
from docker.errors import APIError, NotFound

from onyx.backends.docker.info import EngineInfo
from onyx.backends.docker.lockdown import network_of
from onyx.backends.recipe import EXTRAS_LABEL, LACKS_LABEL, base_name, extended_name
from onyx.model import File, ImageSpec, Route, Unavailable, pack
from onyx.util.scripts import read_script
from onyx.util.words import without_passwords

_FOLDER, _NAME = "/onyx-extras", "onyx-adding-"
_NO_COMPONENTS = 75
_SCRIPTS = {
    name: File(read_script(__package__, name).encode()) for name in ("extras.sh", "loopback.pl")
}


def add(api: APIClient, image: ImageSpec, route: Route) -> str | None:
    """Tags the toolchain with its extras as `extended_name`. Returns a warning if it lacks any."""
    base = api.inspect_image(extended_name(image.smaller) if image.smaller else base_name(image))
    repository, tag = extended_name(image).rsplit(":", 1)
    container = _NAME + tag
    if not _can_be_joined(api, container, base["Id"]):
        try:
            _start(api, container, base["Id"], image, route)
        except APIError as error:
            if error.status_code != 409 or not _can_be_joined(api, container, base["Id"]):
                raise
    try:
        status = api.wait(container)["StatusCode"]
        said = without_passwords(api.logs(container, tail=6).decode(errors="replace")).strip()
        if status not in (0, _NO_COMPONENTS):
            raise _failure(image, said)
        changes = ['CMD ["sh"]', *([f"LABEL {LACKS_LABEL}=components"] if status else [])]
        target = {"container": container, "repo": repository, "tag": tag, "changes": changes}
        # The SDK's own `commit` gives up after a minute.
        if not (answer := api.post(f"{api.base_url}/commit", params=target)).ok:
            raise _failure(image, answer.text)
    finally:
        with suppress(APIError):
            api.remove_container(container, force=True, v=True)
    if not status:
        return None
    return (
        f"{image.label} works, but without {', '.join(image.extras.components)}:\n{said}\n"
        "Check `rustup_server`, `proxy` and `certificates` under [packages] in images.toml. "
        f"`onyx pull {image.label}` tries again."
    )


def _can_be_joined(api: APIClient, container: str, base: str) -> bool:
    """Whether another process has begun the same work. If that work is of no use, it is removed.

    A client may end its server at any time, and the container goes on without it.
    """
    with suppress(NotFound):
        for _ in range(50):  # That process may be just about to start it.
            if (found := api.inspect_container(container))["State"]["Status"] != "created":
                break
            time.sleep(0.1)
        state = found["State"]
        is_sound = state["Running"] or (state["Status"] == "exited" and not state["ExitCode"])
        if is_sound and found["Image"].removeprefix("sha256:") == base.removeprefix("sha256:"):
            return True
        api.remove_container(container, force=True, v=True)
    return False


def _start(api: APIClient, container: str, base: str, image: ImageSpec, route: Route) -> None:
    system, components, wheels = image.extras
    network, variables = network_of(route.network, EngineInfo(api.info()))
    command = [
        *("env", *map("=".join, variables.items())),  # The image would keep the container's own.
        *("sh", f"{_FOLDER}/extras.sh", " ".join(system), " ".join(components), *wheels),
    ]
    config = {
        "Image": base,
        "Entrypoint": [],
        "Cmd": command,
        "User": "0",
        "Labels": {EXTRAS_LABEL: ""},
        "HostConfig": {"NetworkMode": network, "LogConfig": {"Type": "json-file"}},
    }
    files = {f"{_FOLDER}/{name}": each for name, each in {**route.files, **_SCRIPTS}.items()}
    api.create_container_from_config(config, container)
    api.put_archive(container, "/", pack(files))
    api.start(container)


def remove_leftovers(api: APIClient) -> None:
    """Removes the containers of pulls that were killed half way."""
    for container in api.containers(all=True, filters={"name": _NAME, "status": "exited"}):
        with suppress(APIError):
            api.remove_container(container["Id"], v=True)


def _failure(image: ImageSpec, said: str) -> Unavailable:
    return Unavailable(
        f"Could not add to {image.base}:\n{said}\n"
        f"Check `system` and `extras` under [languages.{image.name}] in images.toml, and the "
        "proxy and the index under [packages]."
    )
