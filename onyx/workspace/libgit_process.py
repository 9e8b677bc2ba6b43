"""Runs libgit_worker.py, once for each question.

Python and libgit2 take longer to load than most answers do, so each worker has a successor
started, which waits for its question.
"""

import atexit
import os
import sys
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from subprocess import PIPE, Popen
from typing import IO

from onyx.model import OnyxError

_WORKER = Path(__file__).with_name("libgit_worker.py")
# pygit2 loads the host's certificates as it is imported, and fails if it finds no place for them.
_NO_CERTIFICATES = {"SSL_CERT_FILE": "", "SSL_CERT_DIR": str(_WORKER.parent)}


class GitFailed(OnyxError):
    """libgit2 did not take the files, or took too long."""


class _Worker:
    def __init__(self) -> None:
        self.answer = tempfile.TemporaryFile()  # noqa: SIM115
        self.process = Popen(
            [sys.executable, "-P", "-Xutf8", _WORKER],
            stdin=PIPE,
            stdout=self.answer,
            stderr=PIPE,
            env=os.environ | _NO_CERTIFICATES,
        )

    def ask(self, question: Iterable[bytes], seconds: float) -> None:
        # A write to a pipe has no time limit of its own, but ends when the reader does.
        until, timer = time.monotonic() + seconds, threading.Timer(seconds, self.process.kill)
        timer.start()
        try:
            self._send(question)
            _, errors = self.process.communicate()
        finally:
            timer.cancel()
        if time.monotonic() >= until:
            raise GitFailed(f"libgit2 did not finish in {seconds:.0f} s")
        if status := self.process.returncode:
            said = errors.decode(errors="replace").strip().rpartition("\n")[2][:300]
            raise GitFailed(f"libgit2 failed ({said or f'status {status}'})")
        self.answer.seek(0)

    def close(self) -> None:
        with self.answer, suppress(OSError), self.process:
            self.process.kill()

    def _send(self, question: Iterable[bytes]) -> None:
        assert self.process.stdin
        for block in question:
            try:
                self.process.stdin.write(block)
            except OSError:  # It has ended, and `ask` says why. On Windows the error is EINVAL.
                return


_waiting: dict[int, _Worker] = {}
"""By the id of the process that started it, since a forked child must start its own."""


@contextmanager
def answer_to(question: Iterable[bytes], seconds: float) -> Iterator[IO[bytes]]:
    try:
        with closing(_take()) as worker:
            worker.ask(question, seconds)
            yield worker.answer
    except OSError as error:
        raise GitFailed(f"libgit2 could not be run ({error.strerror})") from None
    with suppress(OSError):
        if _waiting.setdefault(os.getpid(), successor := _Worker()) is not successor:
            successor.close()


def _take() -> _Worker:
    if worker := _waiting.pop(os.getpid(), None):
        if worker.process.poll() is None:
            return worker
        worker.close()
    return _Worker()


@atexit.register
def dismiss_worker() -> None:
    """Ends the one that is waiting."""
    if worker := _waiting.pop(os.getpid(), None):
        worker.close()
