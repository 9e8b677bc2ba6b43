"""Finds out what files a sandbox holds, and reads them. Nothing that it says is trusted."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from onyx.archive import File
from onyx.sandbox.link import Output
from onyx.sandbox.sandbox import Sandbox
from onyx.units import KIB, MIB

NOTES = "/onyx/out"
"""Where a launcher leaves word for the host."""

_LISTING_BYTES = 16 * MIB
_LINE = re.compile(rb"(\\?)(?:([0-9a-f]{32}) | *(\d{1,19})|([x-])) (/.*)")
_ESCAPES = {b"\\": b"\\", b"r": b"\r"}


@dataclass
class Entry:
    size: int = 0
    digest: str | None = None
    """None for a file too large to be worth reading."""
    executable: bool = False


@dataclass
class Survey:
    files: dict[str, Entry] = field(default_factory=dict)
    """Regular files, by absolute path."""
    others: list[str] = field(default_factory=list)
    """Links, special files, and files whose names cannot be given."""
    complete: bool = True


def digest(content: bytes) -> str:
    return hashlib.md5(content, usedforsecurity=False).hexdigest()


async def survey(sandbox: Sandbox, largest: int) -> Survey:
    listing = bytearray()
    output = Output(listing.extend, lambda _: None, _LISTING_BYTES)
    complete = await sandbox.assist("survey", largest // KIB, output=output)
    found = parse_survey(bytes(listing))
    found.complete = complete
    return found


def parse_survey(listing: bytes) -> Survey:
    found = Survey()
    for line in listing.split(b"\n")[:-1]:
        if not (match := _LINE.fullmatch(line)):
            continue
        escaped, md5, size, flag, raw = match.groups()
        if escaped:
            raw = re.sub(rb"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[0]), raw)
        path = raw.decode(errors="replace")
        if flag == b"-" or path.encode() != raw or {"", ".", ".."} & set(path[1:].split("/")):
            found.others.append(path)
            continue
        entry = found.files.setdefault(path, Entry())
        if md5:
            entry.digest = md5.decode()
        elif size:
            entry.size = int(size)
        else:
            entry.executable = True
    found.others = list(dict.fromkeys(found.others))
    return found


async def fetch(sandbox: Sandbox, found: Survey, paths: Sequence[str]) -> dict[str, bytes]:
    """The contents of these files. One that is no longer as it was surveyed is left out."""
    if not paths:
        return {}
    await sandbox.write({"/onyx/wanted": File("\0".join(paths).encode())})
    received = bytearray()
    total = sum(found.files[path].size for path in paths)
    await sandbox.assist("deliver", output=Output(received.extend, lambda _: None, total))
    contents, at = {}, 0
    for path in paths:
        entry = found.files[path]
        content = bytes(memoryview(received)[at : at + entry.size])
        at += entry.size
        if digest(content) == entry.digest:
            contents[path] = content
    return contents
