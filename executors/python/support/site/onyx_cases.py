"""Forks a started interpreter for each of `cases`."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import _weakref
import atexit
import ctypes
import gc
import os
import resource  # noqa: F401  # `wait4` would import it later, and find the program's own.
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

SET_DUMPABLE = 4
BRIEF_SECONDS = 0.03
BURST_WRITES = 1000

libc = ctypes.CDLL(None)
prctl, c_exit = libc.prctl, libc.exit
streams = sys.stdout, sys.stderr
statuses: list[object] = []


def run_each(judge: int, own_modules: set[str], run: Callable[[list[str]], int]) -> int:
    """Returns once for each case, in that case's process."""
    atexit.register(skip_teardown)  # Being the first, it is called last.
    buffer_after_a_burst(sys.stdout)
    fork_for_each(judge, own_modules)
    try:
        statuses.append(status := run(begin_case()))
    except SystemExit as stop:
        statuses.append(0 if stop.code is None else stop.code)
        raise
    return status


def fork_for_each(judge: int, own_modules: set[str]) -> None:
    """Returns in a new process whenever the judge asks, and tells the judge how that one ends.

    The first process never sees an input, and no case can trace it or open its descriptors.
    """
    prctl(SET_DUMPABLE, ctypes.c_ulong(0))
    for name in own_modules - {"resource"}:
        del sys.modules[name]
    gc.freeze()  # From here on, the collector knows only of what a case has made.
    os.write(judge, b"0 0 0\n")
    while os.read(judge, 1):
        if not (child := os.fork()):
            os.close(judge)
            prctl(SET_DUMPABLE, ctypes.c_ulong(1))
            return
        _, ending, usage = os.wait4(child, 0)
        status = os.waitstatus_to_exitcode(ending)
        microseconds = 1e6 * (usage.ru_utime + usage.ru_stime)
        reply = status if status >= 0 else 128 - status, microseconds, usage.ru_maxrss
        os.write(judge, b"%d %d %d\n" % reply)
    os._exit(0)


def begin_case() -> list[str]:
    del sys.modules["resource"]
    os.setsid()
    os.dup2(opened := os.open("/onyx/stdin", os.O_RDONLY), 0)
    os.close(opened)
    with open("/onyx/args", "rb", buffering=0) as file:
        return os.fsdecode(file.read()).split("\0")[:-1]


def buffer_after_a_burst(stream: Any) -> None:
    """A write for each `print` would make a case that prints much ten times as slow."""
    raw, writes = stream.buffer, iter(range(BURST_WRITES))
    write = raw.write

    def if_open(act: Callable[[], object]) -> None:
        try:
            act()
        except (OSError, ValueError):  # The program has closed it, or taken its buffer.
            return

    def flush_and_die(number: int, _: object) -> None:
        if_open(stream.flush)
        os._exit(128 + number)

    def count(data: bytes) -> Any:
        written = write(data)
        if next(writes, None) is None and vars(raw).pop("write", None):
            if_open(lambda: stream.reconfigure(write_through=False))
            os.register_at_fork(before=lambda: if_open(stream.flush))
        return written

    raw.write = count
    _signal.signal(_signal.SIGXCPU, flush_and_die)  # The judge sends it at a timeout.


def skip_teardown() -> None:
    """Exits without taking the interpreter apart, which is half of a brief case's time.

    That is only if nothing could tell. A file that is still open, for one, is flushed by it.
    """
    try:
        [status] = statuses
        if type(status) is int and 0 <= status < 256 and is_brief() and not has_finalizers():
            for stream in sys.stdout, sys.stderr, *streams:
                stream.flush()
            c_exit(status)
    except Exception:  # The program has changed what this needs, so Python does the rest.
        return


def is_brief() -> bool:
    return time.process_time() < BRIEF_SECONDS


def has_finalizers() -> bool:
    """Whether the case may have left an object that acts as it goes."""
    if "gc" in sys.modules:  # It can hide some.
        return True
    made = gc.get_objects()
    callbacks = {type(each.__callback__) for each in made if type(each) is _weakref.ref}
    kinds = {each if issubclass(type(each), type) else type(each) for each in made}
    calls_back = bool(callbacks - {type(None), type(len)})  # The built-in ones only tidy caches.
    return calls_back or any(hasattr(kind, "__del__") for kind in kinds)
