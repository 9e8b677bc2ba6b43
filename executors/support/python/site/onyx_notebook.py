"""What a notebook's cell may do and a script may not: magics, shell lines and top-level await."""

from __future__ import annotations

import ast
import contextlib
import functools
import re
import sys
import time
from collections.abc import Coroutine, Iterator
from typing import Any

HERE = "__import__('onyx_notebook')"
MAGIC = re.compile(r"(\s*)(?:!(?!=)|%%?(\w+))\s*(.*)", re.DOTALL)
COMMAND = re.compile(r"""(?:'[^']*'|"[^"]*"|>&|[^&;])+""")
INSTALL = re.compile(r"\s*(?:\S+ -m |uv |sudo )?pip3? +install\b")
SETTINGS = ("matplotlib", "config", "load_ext", "reload_ext", "autoreload", "capture", "xmode")
COMMANDS = ("pip", "ls", "cat", "pwd", "mkdir", "cp", "mv", "rm")


def parse(source: bytes, path: str, error: SyntaxError) -> ast.Module:
    """Parses what is not valid Python. Only a line that the parser stops at is ever replaced."""
    lines = source.decode(errors="replace").split("\n")
    while True:
        first = last = min(error.lineno or 1, len(lines)) - 1
        while lines[last].endswith("\\") and last + 1 < len(lines):
            last += 1
        magic = MAGIC.fullmatch(
            " ".join(line.removesuffix("\\") for line in lines[first : last + 1])
        )
        if not (magic and (statement := translate(magic[2], magic[3]))):
            raise error
        lines[first : last + 1] = [magic[1] + statement, *[""] * (last - first)]
        try:
            return ast.parse("\n".join(lines), path)
        except SyntaxError as later:
            error = later


def translate(name: str | None, rest: str) -> str | None:
    """The statement for `%name rest`, or for `!rest` if there is no name."""
    if name is None or name in COMMANDS:
        return f"{HERE}.shell({f'{name} {rest}' if name else rest!r}, {{**globals(), **locals()}})"
    if name in SETTINGS or (name in ("time", "timeit") and not rest):
        return "pass"
    if name in ("time", "timeit"):
        statement = re.sub(r"^(-[nr] ?\d+ +)*", "", rest)
        is_compound = re.match(r"(for|while|if|with)\b", statement)  # It cannot follow a colon.
        return statement if is_compound else f"with {HERE}.timed(): {statement}"
    argument = rest.partition(" #")[0].strip()
    if name == "env" and (setting := re.fullmatch(r"(\w+)[= ] *(.*)", argument)):
        return f"__import__('os').environ[{setting[1]!r}] = {setting[2]!r}"
    return f"__import__('os').chdir({argument!r})" if name == "cd" else None


def shell(command: str, variables: dict[str, object]) -> None:
    """Runs a `!` line. What it would install is there already: the host has read it too."""
    import subprocess

    command = COMMAND.sub(lambda each: " true " if INSTALL.match(each[0]) else each[0], command)
    command = re.sub(
        r"(?<!\$)\{(\w+)\}", lambda name: str(variables.get(name[1], name[0])), command
    )
    subprocess.run(["bash", "-c", command.replace("{sys.executable}", sys.executable)], check=False)


@contextlib.contextmanager
def timed() -> Iterator[None]:
    began = time.perf_counter()
    yield
    print(f"Wall time: {(time.perf_counter() - began) * 1000:.3f} ms")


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
