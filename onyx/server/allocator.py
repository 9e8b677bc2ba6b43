"""Tunes memory management for a server that starts quickly and lives long."""

import ctypes
import gc
import platform
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from onyx.util.units import MIB

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8
_TRIM_SECONDS = 10


def limit_freed_memory() -> None:
    """Has glibc hold on to little of what is freed.

    It gives threads up to eight heaps a core, and each stays as large as it ever was. Every
    container has a thread, so in time every heap meets a flood. And once a large block has been
    freed, later ones go on those heaps instead of back to the system.
    """
    if platform.libc_ver()[0] == "glibc":
        for option, value in (_ARENA_MAX, 1), (_MMAP_THRESHOLD, MIB), (_TRIM_THRESHOLD, MIB):
            ctypes.CDLL(None).mallopt(option, value)
        threading.Thread(target=_keep_trimming, name="trim", daemon=True).start()


def _keep_trimming() -> None:
    """Has glibc give back the free pages inside its heap. By itself it only shortens the end.

    Under a steady load, the buffers of streams and transfers leave ever more holes there.
    """
    while True:
        time.sleep(_TRIM_SECONDS)
        ctypes.CDLL(None).malloc_trim(0)


@contextmanager
def importing() -> Iterator[None]:
    """Holds off the garbage collector. What imports make stays for good, so it need never look."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
