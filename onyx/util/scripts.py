"""Scripts on their way into a container, where a carriage return is part of the last word."""

import codecs
from importlib.resources import files
from pathlib import Path

_SUFFIXES = (
    *("", ".sh", ".bash", ".awk", ".sed", ".env", ".mk", ".conf", ".xcd"),
    *(".py", ".js", ".cjs", ".mjs", ".java", ".c", ".h", ".pl", ".rb"),
)


def read_script(package: str, name: str) -> str:
    """One of Onyx's own scripts, with LF line ends however it was checked out."""
    return files(package).joinpath(name).read_text("utf-8")


def read_support_file(path: Path) -> bytes:
    """A script without Windows' line ends and byte-order mark, and any other file as it is."""
    content = path.read_bytes()
    text = content.removeprefix(codecs.BOM_UTF8)
    is_script = text.startswith(b"#!") or path.suffix.lower() in _SUFFIXES
    return text.replace(b"\r\n", b"\n") if is_script and b"\0" not in text else content
