"""The connection to the engine, and its failures in plain words."""

import asyncio
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import docker
from docker.context import ContextAPI
from docker.errors import APIError, DockerException
from urllib3.exceptions import HTTPError

from onyx.background import in_thread
from onyx.errors import Unavailable

T = TypeVar("T")

PATIENCE = 10


class EngineDown(Unavailable):
    """The engine is off, hung or out of reach."""


class Engine:
    """Connects when first used, and again after any failure."""

    def __init__(self) -> None:
        self._api: docker.APIClient | None = None
        self.failures = 0
        """What was learnt about the engine before the latest failure may no longer hold."""

    @contextmanager
    def api(self) -> Iterator[docker.APIClient]:
        """The blocking client."""
        try:
            api = self._api = self._api or _connect()
            yield api
        except APIError as error:
            raise Unavailable(f"Docker refused: {str(error.explanation).rstrip('.')}.") from error
        except (DockerException, OSError, HTTPError) as error:
            raise self._down(_diagnose(error)) from error

    async def call(self, request: Callable[[docker.APIClient], T], seconds: float = PATIENCE) -> T:
        def work() -> T:
            with self.api() as api:
                return request(api)

        try:
            return await asyncio.wait_for(in_thread(work), seconds)
        except TimeoutError:
            raise self._down(
                f"Docker did not answer in {seconds:g} s ({_address()}). Restart it and call again."
            ) from None

    def _down(self, message: str) -> EngineDown:
        self._api = None
        self.failures += 1
        return EngineDown(message)


def _connect() -> docker.APIClient:
    api = docker.from_env(max_pool_size=32).api
    # A desktop client's bare PATH lacks the credential helpers, and the SDK would then fail every
    # pull and build, even of a public image. It reloads a configuration that has no `auths`.
    logins: Any = api._auth_configs  # type: ignore[attr-defined]
    logins["auths"].setdefault("localhost", {})
    if not _helper_exists(logins.creds_store):
        logins.pop("credsStore", None)
    helpers = logins.cred_helpers.items()
    logins["credHelpers"] = {host: name for host, name in helpers if _helper_exists(name)}
    return api


def _helper_exists(name: str | None) -> bool:
    return bool(shutil.which(f"docker-credential-{name}"))


def _diagnose(error: Exception) -> str:
    if "Permission denied" in str(error):
        return (
            f"This user may not use Docker ({_address()}). "
            "Add it to the docker group, log in again, and restart the client."
        )
    if isinstance(error, DockerException) and "Connection" not in str(error):
        return f"Docker is not running or is set up wrongly (tried {_address()}): {error}."
    return f"Docker is not running (tried {_address()}). Start it and call again."


def _address() -> str:
    try:
        return os.environ.get("DOCKER_HOST") or str(ContextAPI.kwargs_from_context()["base_url"])
    except Exception:
        return "the default socket"
