"""Runs a session's calls one after another. Each starts as a program would, but for globals."""

from __future__ import annotations

import contextlib
import linecache
import os
import resource
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from types import CodeType, ModuleType, TracebackType

from onyx_streams import Streams

SPARE_DESCRIPTORS = 8


def run_session(
    job: list[str],
    main: ModuleType,
    imported: set[str],
    run: Callable[[ModuleType, str, list[str], Callable[[bool], object]], int],
    reply: Callable[[int], None],
    next_job: Callable[[], list[str]],
) -> int:
    """`imported` names the modules that a program would not have found loaded."""
    sys.excepthook = show_error
    pid, workspace = os.getpid(), os.getcwd()
    keep_descriptors_spare(False)
    modules, streams = OwnModules(workspace, imported), Streams()
    while True:
        _, source, *args = job
        os.chdir(workspace)
        modules.forget_if_edited()
        modules.give_way()
        streams.renew()
        path = os.path.abspath(source)
        # The file goes with its call, but tracebacks through its functions still show their lines.
        linecache.cache[path] = (0, None, linecache.getlines(path), path)
        try:
            signal.signal(signal.SIGINT, signal.default_int_handler)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
            try:
                try:
                    if not (status := run(main, source, args, keep_descriptors_spare)):
                        join_threads()
                except SystemExit as leaving:
                    status = exit_code(leaving.code)
                if status != 130:  # An interrupted call has to end at once.
                    show_open_figures()
            finally:
                signal.signal(signal.SIGINT, signal.SIG_IGN)
                signal.setitimer(signal.ITIMER_REAL, 0)
        except KeyboardInterrupt:
            status = 130
        except Exception:  # The program's own excepthook has failed.
            status = 1
        if os.getpid() != pid:
            return status  # A forked child that ran off the end of the program.
        streams.finish(vars(main))
        modules.take_stock()
        reply(status)
        job = next_job()


def show_error(
    kind: type[BaseException], error: BaseException, frames: TracebackType | None
) -> None:
    try:
        traceback.print_exception(kind, error, frames)  # The built-in hook ignores linecache.
    except Exception:  # It imports as it goes, and may get a file of the workspace's.
        sys.__excepthook__(kind, error, frames)


def keep_descriptors_spare(keep: bool) -> None:
    """The spare ones let the session go on when a program has used up the rest."""
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard - SPARE_DESCRIPTORS if keep else hard, hard))


def join_threads() -> None:
    """As Python does at exit, but for an executor's workers, which wait for work for ever."""
    for thread in threading.enumerate():
        code = getattr(thread, "_target", None) or type(thread)
        pooled = str(getattr(code, "__module__", "")).startswith("concurrent.futures")
        if not (thread.daemon or pooled or thread is threading.current_thread()):
            thread.join()


def show_open_figures() -> None:
    if figures := sys.modules.get("onyx_figures"):
        figures.show_open_figures()


def exit_code(code: object) -> int:
    if code is None or isinstance(code, int):
        return (code or 0) & 255
    with contextlib.suppress(Exception):
        print(code, file=sys.stderr)
    return 1


class OwnModules:
    """The modules imported from the workspace, with each file's time of change as of then."""

    def __init__(self, workspace: str, imported: set[str]) -> None:
        self._prefix, self._imported = f"{workspace}/", imported - set(sys.builtin_module_names)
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

    def give_way(self) -> None:
        """Lets a file in the workspace win over a module that only the session has imported."""
        for name in list(self._imported):
            if os.path.isfile(f"{self._prefix}{name}.py"):
                self._imported.remove(name)
                sys.modules.pop(name, None)

    def _note(self, name: str, file: object) -> None:
        is_main = name in ("__main__", "__mp_main__")
        if not is_main and isinstance(file, str) and file.startswith(self._prefix):
            self._loaded[name] = file, changed_at(file)


def changed_at(file: str) -> int:
    return os.stat(file).st_ctime_ns if os.path.exists(file) else 0
