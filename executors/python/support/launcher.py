"""Starts before the code arrives, waits for it, and then behaves as `python3 main.py` would.

It imports only what Python has built in, so a program starts with the usual modules and no more.
"""

from __future__ import annotations

import _ast
import builtins
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType, ModuleType
    from typing import Any

open = builtins.open  # A program may leave a mock in its place.

OUT = "/onyx/out"
VALUE_CHARACTERS = 16_000_000
AWAITS = 0x80  # inspect.CO_COROUTINE
PICTURE_MAKERS = {"matplotlib.figure", "PIL.Image", "plotly", "IPython", "graphviz"}


def reply(status: int) -> None:
    with open("/onyx/replies", "w") as replies:
        replies.write(f"{status}\n")


def next_job() -> list[str]:
    with open("/onyx/jobs", "rb") as jobs:
        job = [os.fsdecode(word) for word in jobs.read().split(b"\0")[:-1]]
    job[1] = place_of(job[1])
    return job


def place_of(source: str) -> str:
    if not os.path.exists(f"{OUT}/in-project"):
        return source
    from onyx_project import take_out

    return take_out(source)


def note(name: str, text: str = "") -> None:
    """Leaves word for the host. A program that has filled the disk goes without."""
    try:
        with open(f"{OUT}/{name}", "w", errors="backslashreplace") as file:
            file.write(text)
    except OSError:
        return


def compile_program(path: str) -> tuple[CodeType, CodeType | None]:
    """The program's statements, and apart from them its last expression if it ends in one."""
    tree, last = parse(path), None
    if tree.body and isinstance(tree.body[-1], _ast.Expr):
        last = _ast.Expression(tree.body.pop().value)
    limit, flags = sys.getrecursionlimit(), _ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    sys.setrecursionlimit(max(limit, 10_000))  # From a tree, a long `a + b + ...` counts as depth.
    try:
        statements = compile(tree, path, "exec", flags, dont_inherit=True)
        return statements, compile(last, path, "eval", flags, dont_inherit=True) if last else None
    finally:
        sys.setrecursionlimit(limit)


def parse(path: str) -> Any:
    with open(path, "rb") as file:
        source = file.read()
    try:
        return compile(source, path, "exec", _ast.PyCF_ONLY_AST, dont_inherit=True)
    except SyntaxError:
        if not any(mark in source for mark in b"!%?"):
            raise
    from onyx_notebook import as_python

    text = as_python(source.decode(errors="replace"))
    return compile(text, path, "exec", _ast.PyCF_ONLY_AST, dont_inherit=True)


def evaluate(code: CodeType, main: ModuleType) -> object:
    result = eval(code, vars(main))
    if not code.co_flags & AWAITS:
        return result
    import onyx_notebook

    return onyx_notebook.wait(result)


def display(*values: object, **options: object) -> None:
    import onyx_display

    onyx_display.display(*values, **options)


def lend_functions(main: ModuleType) -> None:
    path = sys.path[:]
    sys.path[:] = [each for each in path if each != os.getcwd()]  # It may have a json.py.
    try:
        import onyx_functions
    finally:
        sys.path[:] = path
    onyx_functions.renew(vars(main))


def note_value(value: object) -> None:
    try:
        text = repr(value)
    except Exception as error:  # The program itself never asked for this repr.
        text = f"<repr failed: {type(error).__name__}>"
    if (rest := len(text) - VALUE_CHARACTERS) > 0:
        text = f"{text[:VALUE_CHARACTERS]}\n[... {rest:,} characters left out ...]"
    note("value", text)


def show_value(value: object) -> None:
    if sys.modules.keys() & PICTURE_MAKERS:
        import onyx_display

        onyx_display.show_last(value)


def hide_launcher(error: BaseException, main: ModuleType) -> None:
    """Starts the traceback at the program's first frame, below Onyx's and the event loop's."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals is not vars(main):
        frames = frames.tb_next
    error.__traceback__ = frames


def run(
    main: ModuleType,
    source: str,
    args: list[str],
    fence: Callable[[bool], object] = bool,
    notes_value: bool = True,
) -> int:
    """Runs one file as the main module and returns its exit code, unless it calls sys.exit.

    `fence` is told as the program's own code begins and ends.
    """
    path = main.__file__ = os.path.abspath(source)
    if os.path.isabs(source):
        from onyx_project import apparent_path

        main.__file__ = apparent_path(source)
    main.__loader__ = type(__loader__)("__main__", path)  # type: ignore[name-defined]
    sys.argv[:] = [source, *args]
    sys.orig_argv[1:] = sys.argv
    sys.path_importer_cache.clear()  # Files and packages have arrived since it was filled.
    pid = os.getpid()
    if "onyx_functions" in sys.modules or os.path.exists("/onyx/build/functions.json"):
        lend_functions(main)
    try:
        statements, last = compile_program(path)
        fence(True)
        try:
            evaluate(statements, main)
            value = last and evaluate(last, main)
        finally:
            fence(False)
        if value is not None and os.getpid() == pid:
            if notes_value:
                note_value(value)
            show_value(value)
        return 0
    except SystemExit:
        raise
    except BaseException as caught:
        error = caught
    hide_launcher(error, main)
    if isinstance(error, MemoryError):
        note("out-of-memory")
    sys.last_type, sys.last_value, sys.last_traceback = type(error), error, error.__traceback__
    sys.excepthook(type(error), error, error.__traceback__)
    return 130 if isinstance(error, KeyboardInterrupt) else 1


def new_main() -> ModuleType:
    main = type(sys)("__main__")
    vars(main).update(__builtins__=builtins, __cached__=None)
    if sys.version_info < (3, 14):
        main.__annotations__ = {}
    sys.modules["__main__"] = main
    vars(builtins)["display"] = display
    sys.path[0] = os.getcwd()
    return main


def run_cases(source: str, judge: str) -> int:
    """Returns once for each case, in a process of its own."""
    loaded = set(sys.modules)
    from onyx_cases import run_each

    own, source = set(sys.modules) - loaded, place_of(source)
    return run_each(int(judge), own, lambda args: run(new_main(), source, args, notes_value=False))


def launch() -> int:
    if sys.argv[1:2] == ["--cases"]:
        return run_cases(*sys.argv[2:])
    if sys.argv[1:]:
        from onyx_preload import preload

        preload(sys.argv[1:])
    __import__("gc").freeze()  # No collection, not even the one at exit, need walk what is here.
    if not sys.argv[1:]:
        del sys.modules["gc"]
    main = new_main()
    reply(0)
    job = next_job()
    if job[0] != "run_session":
        return run(main, job[1], job[2:])
    workspace, loaded = sys.path.pop(0), set(sys.modules)  # It may have a token.py of its own.
    from onyx_session import run_session

    sys.path.insert(0, workspace)
    return run_session(job, main, set(sys.modules) - loaded, run, reply, next_job)


if __name__ == "__main__":
    sys.exit(launch())
