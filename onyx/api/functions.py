"""Runs the caller's `functions` away from Onyx's own loop, which has timeouts to keep."""

import asyncio
import inspect
import os
import threading
from collections.abc import Awaitable, Callable
from contextvars import copy_context
from functools import cache, partial

from onyx.run.execute.functions import FunctionFailed
from onyx.util.background import in_thread

_making_a_loop = threading.Lock()


def apart(
    function: Callable[..., object], loop: asyncio.AbstractEventLoop | None
) -> Callable[..., Awaitable[object]]:
    """The function as an async one that raises only `FunctionFailed`, in the caller's context.

    A plain one runs on a thread, and an async one on the caller's `loop` if there is one.
    """
    context, is_async = copy_context(), inspect.iscoroutinefunction(function)

    def begin(arguments: tuple[object, ...], keywords: dict[str, object]) -> object:
        try:
            return context.copy().run(function, *arguments, **keywords)
        except BaseException as error:
            raise _failure(error) from None

    async def call(*arguments: object, **keywords: object) -> object:
        if is_async:
            value = begin(arguments, keywords)
        else:
            value = await in_thread(begin, arguments, keywords)
        if not inspect.isawaitable(value):
            return value
        with _making_a_loop:
            submit = partial(
                asyncio.run_coroutine_threadsafe, loop=loop or _spare_loop(os.getpid())
            )
        return await asyncio.wrap_future(context.copy().run(submit, _finish(value)))

    return call


@cache
def _spare_loop(process: int) -> asyncio.AbstractEventLoop:
    """One for the whole process, since a function may keep a connection that belongs to a loop."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


async def _finish(value: Awaitable[object]) -> object:
    try:
        return await value
    except (Exception, SystemExit, asyncio.CancelledError) as error:
        if (task := asyncio.current_task()) and task.cancelling():
            raise
        raise _failure(error) from None


def _failure(error: BaseException) -> FunctionFailed:
    is_quoted = isinstance(error, KeyError) and len(error.args) == 1  # Its text is a repr.
    built_in = [kind.__name__ for kind in type(error).__mro__ if kind.__module__ == "builtins"]
    return FunctionFailed(
        type(error).__name__, str(error.args[0] if is_quoted else error), *built_in
    )
