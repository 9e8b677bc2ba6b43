"""Keeps a call's own code out of its project's tree. The workspace stays first in `sys.path`."""

import os
from io import FileIO

NOTE, ELSEWHERE = "/onyx/out/in-project", "/onyx/build"
FOLDER_WORDS = (b"dirname(", b".parent", b".with_name(")

workspace = os.getcwd()  # This is imported before any program has run.


def take_out(source: str) -> str:
    """Moves the source out of the workspace unless the code needs it there, and gives its path."""
    old, new = f"{workspace}/{source}", f"{ELSEWHERE}/{source}"
    code = read(old)
    if needs_its_file(code):
        return source
    with FileIO(new, "w") as copy:
        copy.write(code)
    os.remove(old)
    os.remove(NOTE)
    return new


def needs_its_file(code: bytes) -> bool:
    """Whether it may use `__file__` for more than the folder, as a spawned worker does too."""
    lines = [line for line in code.splitlines() if b"__file__" in line]
    if lines and (b"spawn" in code or b"forkserver" in code):
        return True
    return not all(any(word in line for word in FOLDER_WORDS) for line in lines)


def apparent_path(path: str) -> str:
    """What `__file__` is. Code that takes its folder means the project by that."""
    return f"{workspace}/{os.path.basename(path)}" if b"__file__" in read(path) else path


def read(path: str) -> bytes:
    with FileIO(path) as file:
        return file.read()
