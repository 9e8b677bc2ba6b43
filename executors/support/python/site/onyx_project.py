"""Keeps a call's own code out of its project's tree. The workspace stays first in `sys.path`."""

import os
from io import FileIO

NOTE, ELSEWHERE = "/onyx/out/in-project", "/onyx/build"
PATH_WORDS = (b"dirname(", b".parent", b".with_name(", b"==", b"!=", b"print(__file__")
READING_WORDS = (b"open(__file__", b"(__file__).read_", b"'__main__':", b'"__main__":')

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
    """Whether it may use `__file__` for more than its path, as a spawned worker does too."""
    lines = [line for line in code.splitlines() if b"__file__" in line]
    if lines and has_any(code, (b"spawn", b"forkserver")):
        return True
    return any(has_any(line, READING_WORDS) or not has_any(line, PATH_WORDS) for line in lines)


def has_any(text: bytes, words: tuple[bytes, ...]) -> bool:
    return any(word in text for word in words)


def apparent_path(path: str) -> str:
    """What `__file__` is. Code that takes its folder means the project by that."""
    return f"{workspace}/{os.path.basename(path)}" if b"__file__" in read(path) else path


def read(path: str) -> bytes:
    with FileIO(path) as file:
        return file.read()
