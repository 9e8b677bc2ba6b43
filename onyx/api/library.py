"""Onyx as a Python library: `Onyx` and `AsyncOnyx`."""

import asyncio
import sys
import weakref
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from contextlib import nullcontext
from os import PathLike
from pathlib import Path
from typing import Self, TypedDict, Unpack

from onyx.api.arguments import request_for
from onyx.api.loop_thread import LoopThread
from onyx.api.service import Service
from onyx.config.schema import expand_home
from onyx.languages.catalog import Catalog
from onyx.model import ConfigError, Result
from onyx.util.background import in_thread
from onyx.util.log import log, refusing_on_failure

_WHOLE_STREAMS = {"limits": {"output": sys.maxsize}}
"""The usual limit is for a model's sake. Without it, `disk` is what bounds them."""


class Options(TypedDict, total=False):
    """The tool's optional arguments. None is as good as absent."""

    stdin: str | bytes | None
    args: Sequence[str] | None
    timeout: float | None
    files: Mapping[str, str | bytes | Path | Mapping[str, str]] | None
    packages: Sequence[str] | None
    session: str | None
    project: str | Path | None
    version: str | None
    shell: bool | None
    cases: Sequence[Mapping[str, str | bytes | Sequence[str] | None]] | None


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
        self._service = Service(catalog, keep_files=True)
        self._in_order = asyncio.Lock()
        self._thread = LoopThread(self._service.warm_up, self._service.close)
        weakref.finalize(self, self._thread.stop)  # For a caller that never closes it.

    def _submit(self, arguments: Mapping[str, object]) -> Future[Result]:
        async def run() -> Result:
            # A session's calls join its line in the order made, however long their files take.
            async with self._in_order if arguments.get("session") else nullcontext():
                with refusing_on_failure():
                    request = await in_thread(request_for, arguments, self._service.catalog)
                started = self._service.start(request)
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

    def run(self, language: str, code: str, **options: Unpack[Options]) -> Result:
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

    async def run(self, language: str, code: str, **options: Unpack[Options]) -> Result:
        """Runs a program, as `Onyx.run` does."""
        future = self._submit({"language": language, "code": code, **options})
        return await asyncio.wrap_future(future)

    async def close(self) -> None:
        """Stops every run, and removes every sandbox."""
        await in_thread(self._thread.stop)
