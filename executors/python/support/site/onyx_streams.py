"""Gives each of a session's calls working standard streams, whatever the last one did to them."""

from __future__ import annotations

import builtins
import contextlib
import functools
import io
import os
import sys
import weakref
from typing import Any

WRITERS = (io.TextIOWrapper, io.BufferedWriter)


class Open:
    """Takes the place of `open`, so that no file owns a standard stream's descriptor.

    One that did would close it on being collected, perhaps in the middle of a later call.
    """

    def __init__(self) -> None:
        self.standard_files: weakref.WeakSet[Any] = weakref.WeakSet()
        self._open: Any = builtins.open
        functools.update_wrapper(self, self._open)

    def __call__(self, file: Any, *args: Any, **options: Any) -> Any:
        try:
            if type(file) is not int or file > 2 or len(args) > 5:
                return self._open(file, *args, **options)
            opened = self._open(file, *args, **{**options, "closefd": False})
        except BaseException as error:
            error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
            raise  # Without this frame.
        self.standard_files.add(opened)
        return opened


class Streams:
    def __init__(self) -> None:
        self._open = vars(builtins)["open"] = vars(io)["open"] = Open()

    def renew(self) -> None:
        for number, name in enumerate(["stdin", "stdout", "stderr"]):
            reopen(number, f"/onyx/{name}")
            mode = "w" if number else "r"
            raw: Any = io.FileIO(number, mode, closefd=False)
            raw.name = f"<{name}>"
            stream = io.TextIOWrapper(
                raw if number else io.BufferedReader(raw),
                errors="backslashreplace" if name == "stderr" else "surrogateescape",
                write_through=True,
            )
            vars(stream)["mode"] = mode
            vars(sys).update({name: stream, f"__{name}__": stream})

    def finish(self, variables: dict[str, object]) -> None:
        """Flushes as Python does at exit, and drops what threads print until the next call."""
        writers: list[Any] = [each for each in list(variables.values()) if type(each) in WRITERS]
        standard = [vars(sys).get(name) for name in ("stdout", "stderr")]
        for stream in [*standard, *writers, *self._open.standard_files]:
            with contextlib.suppress(Exception):
                stream.flush()  # type: ignore[union-attr]
        for number in 1, 2:
            reopen(number, os.devnull)


def reopen(number: int, path: str) -> None:
    opened = os.open(path, os.O_WRONLY if number else os.O_RDONLY)
    if opened != number:
        os.dup2(opened, number)
        os.close(opened)
    os.set_inheritable(number, True)
