"""Runs a session's calls one after another. Each starts as a program would, but for globals."""

from __future__ import annotations

import io
import linecache
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from types import CodeType


def run_session(
    job: list[str],
    run: Callable[[str, list[str]], int],
    reply: Callable[[int], None],
    next_job: Callable[[], list[str]],
) -> int:
    sys.excepthook = traceback.print_exception  # The built-in one does not look in linecache.
    pid, workspace = os.getpid(), os.getcwd()
    modules = OwnModules(workspace)
    while True:
        _, source, *args = job
        os.chdir(workspace)
        modules.forget_if_edited()
        reopen_streams()
        path = os.path.abspath(source)
        # The file goes with its call, but tracebacks through its functions still show their lines.
        linecache.cache[path] = (0, None, linecache.getlines(path), path)
        try:
            signal.signal(signal.SIGINT, signal.default_int_handler)
            try:
                status = run(source, args)
                if not status:
                    join_threads()
            finally:
                signal.signal(signal.SIGINT, signal.SIG_IGN)
        except KeyboardInterrupt:
            status = 130
        except SystemExit as leaving:
            status = exit_code(leaving.code)
        if os.getpid() != pid:
            return status  # A forked child that ran off the end of the program.
        modules.take_stock()
        reply(status)
        job = next_job()


def reopen_streams() -> None:
    with open("/onyx/stdin") as stdin:
        os.dup2(stdin.fileno(), 0)
    sys.stdin = open(0, closefd=False, errors="surrogateescape")  # noqa: SIM115
    for number, name in (1, "stdout"), (2, "stderr"):
        stream = getattr(sys, f"__{name}__")
        if stream.closed:
            stream = io.TextIOWrapper(io.FileIO(number, "w", closefd=False), write_through=True)
        setattr(sys, name, stream)


def join_threads() -> None:
    """As Python does at exit, but for an executor's workers, which wait for work for ever."""
    for thread in threading.enumerate():
        code = getattr(thread, "_target", None) or type(thread)
        pooled = str(getattr(code, "__module__", "")).startswith("concurrent.futures")
        if not (thread.daemon or pooled or thread is threading.current_thread()):
            thread.join()


def exit_code(code: object) -> int:
    if code is None or isinstance(code, int):
        return (code or 0) & 255
    print(code, file=sys.stderr)
    return 1


class OwnModules:
    """The modules imported from the workspace, with each file's time of change as of then."""

    def __init__(self, workspace: str) -> None:
        self._prefix = f"{workspace}/"
        self._loaded: dict[str, tuple[str, int]] = {}
        get_code = SourceFileLoader.get_code

        def remember(loader: SourceFileLoader, name: str) -> CodeType | None:
            self._note(name, loader.path)
            return get_code(loader, name)

        SourceFileLoader.get_code = remember  # type: ignore[assignment, method-assign]

    def take_stock(self) -> None:
        """Finds those that another loader, such as pytest's, has brought in."""
        for name, module in list(sys.modules.items()):
            if name not in self._loaded and type(module) is type(sys):
                self._note(name, vars(module).get("__file__"))

    def forget_if_edited(self) -> None:
        """All of them, since one may hold names from another."""
        if any(changed_at(file) != then for file, then in self._loaded.values()):
            for name in self._loaded:
                sys.modules.pop(name, None)
            self._loaded.clear()

    def _note(self, name: str, file: object) -> None:
        is_main = name in ("__main__", "__mp_main__")
        if not is_main and isinstance(file, str) and file.startswith(self._prefix):
            self._loaded[name] = file, changed_at(file)


def changed_at(file: str) -> int:
    return os.stat(file).st_ctime_ns if os.path.exists(file) else 0
