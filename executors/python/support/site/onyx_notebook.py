"""What a notebook's cell may do and a script may not: magics, shell lines and top-level await."""

from __future__ import annotations

import builtins
import functools
import io
import re
import sys
from collections.abc import Coroutine
from typing import Any

MAGIC = re.compile(r"(^|=)[ \t]*(!(?!=)|%%?\w)|[\w?]\?$", re.MULTILINE)
COMMAND = re.compile(r"""(?:'[^']*'|"[^"]*"|>&|[^&;])+""")
INSTALL = re.compile(r"\s*(?:\S+ -m |uv |sudo )?pip3? +install\b")


def as_python(source: str) -> str:
    """The cell as IPython would run it, with each line in its place. Unchanged if it cannot be."""
    if not MAGIC.search(source):
        return source
    try:
        from IPython.core import inputtransformer2 as ipython
    except ImportError:
        return source
    vars(builtins)["get_ipython"] = shell
    manager = ipython.TransformerManager()
    if cell := re.match(r"(?:\s*#.*\n)*\s*(?=%%)", source):
        return str(manager.transform_cell(source[cell.end() :]))
    lines, has_more = f"{source}\n".splitlines(keepends=True), True
    while has_more:
        has_more, changed = manager.do_one_token_transform(lines)
        if lost := len(lines) - len(changed):  # A magic that went on after a backslash is one line.
            after = next(n for n, line in enumerate(changed, 1) if line != lines[n - 1])
            changed[after:after] = ["\n"] * lost
        lines = changed
    return "".join(lines)


@functools.cache
def shell() -> Any:
    """Runs the magics. It is not IPython's global one, so no library takes this for a notebook."""
    import atexit
    import subprocess

    from IPython.core.interactiveshell import InteractiveShell
    from traitlets.config import Config

    class Shell(InteractiveShell):  # type: ignore[misc]
        def enable_matplotlib(self, gui: object = None) -> tuple[None, str]:
            """Figures come back as they are."""
            return None, "agg"

        def system(self, cmd: str) -> None:
            """What the line would install is there already, since the host has read it too."""
            cmd = COMMAND.sub(lambda each: " true " if INSTALL.match(each[0]) else each[0], cmd)
            argv, is_captured = (
                ["bash", "-c", self.var_expand(cmd, depth=1)],
                isinstance(sys.stdout, io.StringIO),
            )
            done = subprocess.run(argv, capture_output=is_captured, errors="replace", check=False)
            if is_captured:
                sys.stdout.write(done.stdout)
                sys.stderr.write(done.stderr)
            self.user_ns["_exit_code"] = done.returncode

        def run_cell(self, *args: Any, **options: Any) -> Any:
            """An error under `%%capture` ends the program, as any other does."""
            result = super().run_cell(*args, **options)
            result.raise_error()
            return result

        def showtraceback(self, *_: object, **__: object) -> None:
            """So does one under `%run`."""
            raise

        showsyntaxerror = showindentationerror = showtraceback

    main = sys.modules["__main__"]
    own, settings = dict(vars(main)), Config(HistoryManager={"enabled": False})
    made = Shell(config=settings, user_module=main, colors="nocolor")
    atexit.unregister(made.atexit_operations)  # It would empty the program's variables.
    for name in "exit", "quit", "open":
        vars(main).pop(name, None)
    vars(main).update(own)
    made.register_magic_function(lambda line: made.system(f"pip {line}"), magic_name="pip")
    return made


@functools.cache
def event_loop() -> Any:
    """One loop for all of a session's calls, so that what one awaits the next can await too."""
    import asyncio

    asyncio.set_event_loop(loop := asyncio.new_event_loop())
    return loop


def wait(program: Coroutine[Any, Any, object]) -> object:
    task = event_loop().create_task(program)
    try:
        return event_loop().run_until_complete(task)
    finally:
        if not task.done():  # It was interrupted.
            task.cancel()
        elif not task.cancelled():
            task.exception()  # Or else asyncio would report an exit as never seen.
