"""Onyx as a Python library: `Onyx` and `AsyncOnyx`."""

import asyncio
import inspect
import sys
import weakref
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from os import PathLike
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from onyx.api.loop_thread import LoopThread
from onyx.api.service import Service
from onyx.config.schema import expand_home
from onyx.languages.catalog import Catalog
from onyx.model import ConfigError, Result
from onyx.run.request import Request
from onyx.run.request.parse import parse_request
from onyx.util.background import in_thread
from onyx.util.log import log, refusing_on_failure

P = ParamSpec("P")
T = TypeVar("T")

_WHOLE_STREAMS = {"limits": {"output": sys.maxsize}}
"""The usual limit is for a model's sake. Without it, `disk` is what bounds them."""


def _taking(
    model: Callable[P, object],
) -> Callable[[Callable[..., T]], Callable[Concatenate[Any, P], T]]:
    """Gives a method the model's arguments, for type checkers and for `help`."""

    def decorate(method: Any) -> Any:
        own = inspect.signature(method)
        theirs = inspect.signature(model).parameters.values()
        method.__signature__ = own.replace(parameters=[own.parameters["self"], *theirs])
        return method

    return decorate


class _Client:
    """A service on a thread of its own, so that any thread and any event loop can call it."""

    def __init__(self, config_dir: str | PathLike[str] | None = None) -> None:
        """Reads the configuration in `config_dir`, or else the one that the server reads."""
        directory = None if config_dir is None else expand_home(Path(config_dir)).absolute()
        if directory and not directory.is_dir():
            raise ConfigError(f"config_dir: {directory} is not a directory.")
        catalog = Catalog(directory, defaults=_WHOLE_STREAMS)
        for problem in catalog.problems:
            log.warning("language skipped", problem=problem)
        _ = catalog.warm  # Raises here, in the caller's thread, if a name is wrong.
        self._service = Service(catalog, is_library=True)
        self._thread = LoopThread(self._service.warm_up, self._service.close)
        weakref.finalize(self, self._thread.stop)  # For a caller that never closes it.

    def _submit(self, arguments: Mapping[str, object]) -> Future[Result]:
        async def run() -> Result:
            service = self._service
            with refusing_on_failure():
                started = service.start(parse_request(arguments, service.catalog.settings))
            with started:
                return await started.result()

        return self._thread.submit(run)


class Onyx(_Client):
    """Runs code in throw-away containers. One instance serves any number of threads.

    >>> with Onyx() as onyx:
    ...     onyx.run("python", "print(6 * 7)").stdout
    '42\\n'
    """

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @_taking(Request)
    def run(self, language: str, code: str, **options: object) -> Result:
        """Runs a program. Whatever the program does, the result says so and nothing is raised.

        Raises `BadRequest` or `Unavailable` if it did not run, and `OutcomeUnknown` if it may have.
        """
        future = self._submit({"language": language, "code": code, **options})
        try:
            return future.result()
        finally:
            future.cancel()  # After a KeyboardInterrupt, this stops the run.

    def close(self) -> None:
        """Stops every run, and removes every sandbox."""
        self._thread.stop()


class AsyncOnyx(_Client):
    """`Onyx`, with `async with` and `await`. Cancelling a call stops its run."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    @_taking(Request)
    async def run(self, language: str, code: str, **options: object) -> Result:
        """Runs a program, as `Onyx.run` does."""
        future = self._submit({"language": language, "code": code, **options})
        return await asyncio.wrap_future(future)

    async def close(self) -> None:
        """Stops every run, and removes every sandbox."""
        await in_thread(self._thread.stop)
