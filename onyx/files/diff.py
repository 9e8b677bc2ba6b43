"""Writes changes to a project the way `git diff` would."""

import difflib
import re
from collections.abc import Collection, Mapping

from onyx.archive import File
from onyx.units import KIB

Version = tuple[bytes, bool]
"""A file's content, and whether it is executable."""

_MOST = 200 * KIB


def project_diff(
    before: Mapping[str, File], after: Mapping[str, Version], deleted: Collection[str]
) -> tuple[str, list[str]]:
    """The diff, and the paths left out of it. A file is in it whole or not at all."""
    parts, left_out, room = [], [], _MOST
    for path in sorted({*after, *deleted}):
        old = before.get(path)
        part = _file_diff(path, (old.content, old.executable) if old else None, after.get(path))
        # JSON spends up to six bytes on a character, and the reply has to fit.
        cost = part and len(part.encode()) + 5 * len(re.findall(r"[\x00-\x08\x0b-\x1f]", part))
        if part and cost and cost <= room and not (old and old.link):
            parts.append(part)
            room -= cost
        else:
            left_out.append(path)
    return "".join(parts), left_out


def _file_diff(path: str, old: Version | None, new: Version | None) -> str | None:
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
    lines = difflib.unified_diff(
        old_lines, new_lines, a if old else "/dev/null", b if new else "/dev/null"
    )
    return header + "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines
    )


def _lines(version: Version | None) -> list[str] | None:
    text = as_text(version[0]) if version else ""
    return None if text is None else re.findall(r"[^\n]*\n|[^\n]+", text)


def _mode(version: Version | None) -> str:
    return "100755" if version and version[1] else "100644"


def _quoted(name: str) -> str:
    if not re.search(r'[\x00-\x20"\\]', name):
        return name
    return '"' + re.sub(r'[\x00-\x1f"\\]', lambda odd: f"\\{ord(odd[0]):03o}", name) + '"'


def as_text(content: bytes) -> str | None:
    try:
        return None if b"\0" in content else content.decode()
    except UnicodeDecodeError:
        return None
