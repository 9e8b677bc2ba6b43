"""Onyx as a Python library: `Onyx` and `AsyncOnyx`."""

import asyncio
from typing import Self

from onyx.api.client import Client, result_of, taking
from onyx.api.session import AsyncSession, Session
from onyx.model import Result
from onyx.run.request import Request
from onyx.util.background import in_thread


class Onyx(Client):
    """Runs code in throw-away containers. One instance serves any number of threads.

    >>> with Onyx() as onyx:
    ...     onyx.run("python", "print(6 * 7)").stdout
    '42\\n'
    """

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @taking(Request)
    def run(self, language: str, code: str, **options: object) -> Result:
        """Runs a program. Whatever the program does, the result says so and nothing is raised.

        Raises `BadRequest` or `Unavailable` if it did not run, and `OutcomeUnknown` if it may have.
        """
        return result_of(self._run({"language": language, "code": code, **options}))

    def session(self, language: str = "") -> Session:
        """A private session, for a `with` block. Its sandbox starts when it is first used.

        What is read or written before any call is in the sandbox of `language`, or else Python's.
        """
        return Session(self, language)

    def close(self) -> None:
        """Stops every run, and removes every sandbox."""
        self._thread.stop()


class AsyncOnyx(Client):
    """`Onyx`, with `async with` and `await`. Cancelling a call stops its run."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    @taking(Request)
    async def run(self, language: str, code: str, **options: object) -> Result:
        """Runs a program, as `Onyx.run` does."""
        arguments = {"language": language, "code": code, **options}
        return await asyncio.wrap_future(self._run(arguments, loop=asyncio.get_running_loop()))

    def session(self, language: str = "") -> AsyncSession:
        """A private session, for an `async with` block."""
        return AsyncSession(self, language)

    async def close(self) -> None:
        """Stops every run, and removes every sandbox."""
        await in_thread(self._thread.stop)
