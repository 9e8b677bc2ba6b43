"""Forks a started interpreter for each of `cases`."""

import ctypes
import gc
import os
import resource  # noqa: F401  # `wait4` would import it later, and find the program's own.
import sys

SET_DUMPABLE = 4


def fork_for_each(judge: int, own_modules: set[str]) -> list[str]:
    """Gives each case's arguments in a new process, and tells the judge how that one ends.

    The first process never sees an input, and no case can trace it or open its descriptors.
    """
    prctl = ctypes.CDLL(None).prctl
    prctl(SET_DUMPABLE, ctypes.c_ulong(0))
    for name in own_modules - {"resource"}:
        del sys.modules[name]
    gc.freeze()  # No collection, not even the one at exit, need walk what is here.
    os.write(judge, b"0 0 0\n")
    while os.read(judge, 1):
        if not (child := os.fork()):
            os.close(judge)
            prctl(SET_DUMPABLE, ctypes.c_ulong(1))
            return begin_case()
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
