"""Writes changes to a project the way `git diff` would."""

import re
import time
from collections.abc import Collection, Mapping

from onyx.model import File, as_text
from onyx.workspace.hunks import hunks

_SECONDS = 1  # For finding the smallest hunks, in all files together.

Version = tuple[bytes, bool]
"""A file's content, and whether it is executable."""


def project_diff(
    before: Mapping[str, File], after: Mapping[str, Version], deleted: Collection[str]
) -> tuple[str, list[str]]:
    """The diff, and the paths that it cannot show."""
    parts, left_out, deadline = [], [], time.time() + _SECONDS
    for path in sorted({*after, *deleted}):
        old = before.get(path)
        version = (old.content, old.executable) if old else None
        part = _file_diff(path, version, after.get(path), deadline)
        if part and not (old and old.link):
            parts.append(part)
        else:
            left_out.append(path)
    return "".join(parts), left_out


def _file_diff(path: str, old: Version | None, new: Version | None, deadline: float) -> str | None:
    old_lines, new_lines = _lines(old), _lines(new)
    if old_lines is None or new_lines is None:
        return None
    a, b = _quoted(f"a/{path}"), _quoted(f"b/{path}")
    header = f"diff --git {a} {b}\n"
    if not old:
        header += f"new file mode {_mode(new)}\n"
    elif not new:
        header += f"deleted file mode {_mode(old)}\n"
    elif _mode(old) != _mode(new):
        header += f"old mode {_mode(old)}\nnew mode {_mode(new)}\n"
    if old_lines == new_lines:
        return header
    names = f"--- {a if old else '/dev/null'}\n+++ {b if new else '/dev/null'}\n"
    return header + names + "".join(hunks(old_lines, new_lines, deadline))


def _lines(version: Version | None) -> list[str] | None:
    text = as_text(version[0]) if version else ""
    return None if text is None else re.findall(r"[^\n]*\n|[^\n]+", text)


def _mode(version: Version | None) -> str:
    return "100755" if version and version[1] else "100644"


def _quoted(name: str) -> str:
    if not re.search(r'[\x00-\x20"\\]', name):
        return name
    return '"' + re.sub(r'[\x00-\x1f"\\]', lambda odd: f"\\{ord(odd[0]):03o}", name) + '"'
