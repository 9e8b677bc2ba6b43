"""Starts before the code arrives, waits for it, and then behaves as `python3 main.py` would.

It imports only what Python has built in, so a program starts with the usual modules and no more.
"""

from __future__ import annotations

import _ast
import builtins
import gc
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, ModuleType
    from typing import Any

WORKSPACE = os.getcwd()
OUT = "/onyx/out"
VALUE_CHARACTERS = 1_000_000


def reply(status: int) -> None:
    with open("/onyx/replies", "w") as replies:
        replies.write(f"{status}\n")


def next_job() -> list[str]:
    with open("/onyx/jobs", "rb") as jobs:
        return [os.fsdecode(word) for word in jobs.read().split(b"\0")[:-1]]


def note(name: str, text: str = "") -> None:
    """Leaves word for the host. A program that has filled the disk goes without."""
    try:
        with open(f"{OUT}/{name}", "w", errors="backslashreplace") as file:
            file.write(text)
    except OSError:
        return


def compile_program(path: str) -> tuple[CodeType, CodeType | None]:
    """The program's statements, and apart from them its last expression if it ends in one."""
    with open(path, "rb") as file:
        tree: Any = compile(file.read(), path, "exec", _ast.PyCF_ONLY_AST, dont_inherit=True)
    last = None
    if tree.body and isinstance(tree.body[-1], _ast.Expr):
        last = _ast.Expression(tree.body.pop().value)
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, 10_000))  # From a tree, a long `a + b + ...` counts as depth.
    try:
        statements = compile(tree, path, "exec", dont_inherit=True)
        return statements, compile(last, path, "eval", dont_inherit=True) if last else None
    finally:
        sys.setrecursionlimit(limit)


def note_value(value: object) -> None:
    try:
        text = repr(value)
    except Exception as error:  # The program itself never asked for this repr.
        text = f"<repr failed: {type(error).__name__}>"
    note("value", text[:VALUE_CHARACTERS])


def hide_launcher(error: BaseException) -> None:
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals is globals():
        frames = frames.tb_next
    error.__traceback__ = frames


def run(main: ModuleType, source: str, args: list[str]) -> int:
    """Runs one file as the main module and returns its exit code, unless it calls sys.exit."""
    path = main.__file__ = os.path.abspath(source)
    main.__loader__ = type(__loader__)("__main__", path)  # type: ignore[name-defined]
    sys.argv[:] = [source, *args]
    sys.orig_argv[1:] = sys.argv
    sys.path_importer_cache.clear()  # Files and packages have arrived since it was filled.
    pid = os.getpid()
    try:
        statements, last = compile_program(path)
        exec(statements, vars(main))
        value = last and eval(last, vars(main))
        if value is not None and os.getpid() == pid:
            note_value(value)
        return 0
    except SystemExit:
        raise
    except BaseException as caught:
        error = caught
    hide_launcher(error)
    if isinstance(error, MemoryError):
        note("out-of-memory")
    sys.last_type, sys.last_value, sys.last_traceback = type(error), error, error.__traceback__
    sys.excepthook(type(error), error, error.__traceback__)
    return 130 if isinstance(error, KeyboardInterrupt) else 1


def converse(main: ModuleType, job: list[str]) -> int:
    """Runs a session's calls, one after another, in the same module."""
    import linecache
    import signal
    import traceback

    sys.excepthook = traceback.print_exception  # The built-in one does not look in linecache.
    pid, loaded = os.getpid(), dict[str, tuple[str, int]]()
    watch_imports(loaded)
    while True:
        _, source, *args = job
        os.chdir(WORKSPACE)
        forget_edited_modules(loaded)
        path = os.path.abspath(source)
        # The file goes with its call, but tracebacks through its functions still show their lines.
        linecache.cache[path] = (0, None, linecache.getlines(path), path)
        with open("/onyx/stdin") as stdin:
            os.dup2(stdin.fileno(), 0)
        sys.stdin = open(0, closefd=False, errors="surrogateescape")  # noqa: SIM115
        try:
            signal.signal(signal.SIGINT, signal.default_int_handler)
            try:
                status = run(main, source, args)
            finally:
                signal.signal(signal.SIGINT, signal.SIG_IGN)
        except KeyboardInterrupt:
            status = 130
        except SystemExit as leaving:
            status = exit_code(leaving.code)
        if os.getpid() != pid:
            return status  # A forked child that ran off the end of the program.
        reply(status)
        job = next_job()


def exit_code(code: object) -> int:
    if code is None or isinstance(code, int):
        return (code or 0) & 255
    print(code, file=sys.stderr)
    return 1


def forget_edited_modules(loaded: dict[str, tuple[str, int]]) -> None:
    """Makes the next import read the workspace's modules afresh, if any has been edited.

    `loaded` has each one's file and its time of change, as of when it was imported.
    """
    if any(changed_at(file) != then for file, then in loaded.values()):
        for name in loaded:
            sys.modules.pop(name, None)
        loaded.clear()


def changed_at(file: str) -> int:
    return os.stat(file).st_ctime_ns if os.path.exists(file) else 0


def watch_imports(loaded: dict[str, tuple[str, int]]) -> None:
    from importlib.machinery import SourceFileLoader

    get_code = SourceFileLoader.get_code

    def remember(loader: SourceFileLoader, name: str) -> CodeType | None:
        if loader.path.startswith(f"{WORKSPACE}/"):
            loaded[name] = loader.path, changed_at(loader.path)
        return get_code(loader, name)

    SourceFileLoader.get_code = remember  # type: ignore[assignment, method-assign]


def launch() -> int:
    main = type(sys)("__main__")
    vars(main).update(__builtins__=builtins, __annotations__={}, __cached__=None)
    sys.modules["__main__"] = main
    sys.path[0] = WORKSPACE
    gc.freeze()  # Spares the collection at exit everything that exists by now.
    reply(0)
    job = next_job()
    return converse(main, job) if job[0] == "converse" else run(main, job[1], job[2:])


if __name__ == "__main__":
    sys.exit(launch())
