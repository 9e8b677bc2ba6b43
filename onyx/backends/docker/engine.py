"""The connection to the engine, and its failures in plain words."""

import asyncio
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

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
            api = self._api = self._api or docker.from_env(max_pool_size=32).api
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
