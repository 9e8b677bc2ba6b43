"""What the library's sync and async forms share: a service on a thread of its own."""

import asyncio
import inspect
import sys
import weakref
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from os import PathLike
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from onyx.api.functions import apart
from onyx.api.loop_thread import LoopThread
from onyx.api.service import Service
from onyx.config.load import Tables, overlay
from onyx.config.schema import expand_home
from onyx.languages.catalog import Catalog
from onyx.model import ConfigError, Result
from onyx.run.request import Request
from onyx.run.request.parse import parse_request
from onyx.run.run import Run
from onyx.util.log import log, refusing_on_failure

P = ParamSpec("P")
T = TypeVar("T")

_WHOLE_STREAMS = {"limits": {"output": sys.maxsize}}
"""The usual limit is for a model's sake. Without it, `disk` is what bounds them."""


def taking(
    model: Callable[P, object],
) -> Callable[[Callable[..., T]], Callable[Concatenate[Any, P], T]]:
    """Gives a method the model's arguments, for type checkers and for `help`."""

    def decorate(method: Any) -> Any:
        own = inspect.signature(method)
        theirs = inspect.signature(model).parameters.values()
        method.__signature__ = own.replace(parameters=[own.parameters["self"], *theirs])
        return method

    return decorate


def result_of(future: Future[T]) -> T:
    try:
        return future.result()
    finally:
        future.cancel()  # After a KeyboardInterrupt, this stops the work.


class Client:
    """Any thread and any event loop can call it."""

    _defaults: Tables = {}
    """Settings that a subclass lays over the bundled ones, and under the user's."""

    def __init__(self, config_dir: str | PathLike[str] | None = None) -> None:
        """Reads the configuration in `config_dir`, or else the one that the server reads."""
        directory = None if config_dir is None else expand_home(Path(config_dir)).absolute()
        if directory and not directory.is_dir():
            raise ConfigError(f"config_dir: {directory} is not a directory.")
        catalog = Catalog(directory, defaults=overlay(_WHOLE_STREAMS, self._defaults))
        for problem in catalog.problems:
            log.warning("language skipped", problem=problem)
        _ = catalog.warm  # Raises here, in the caller's thread, if a name is wrong.
        self._service = Service(catalog, is_library=True)
        self._thread = LoopThread(self._service.warm_up, self._service.close)
        weakref.finalize(self, self._thread.stop)  # For a caller that never closes it.

    def _run(
        self,
        arguments: Mapping[str, object],
        start: Callable[[Request], Run] | None = None,
        loop: asyncio.AbstractEventLoop | None = None,
    ) -> Future[Result]:
        """`loop` is the caller's own."""
        service = self._service
        if isinstance(given := arguments.get("functions"), Mapping):
            functions = {k: apart(f, loop) if callable(f) else f for k, f in given.items()}
            arguments = {**arguments, "functions": functions}

        async def run() -> Result:
            with refusing_on_failure():
                request = parse_request(arguments, service.catalog.settings)
                started = (start or service.start)(request)
            with started:
                return await started.result()

        return self._thread.submit(run)
