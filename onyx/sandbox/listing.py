"""Reads what a sandbox prints of its files. None of it is trusted.

Each path is printed with a second slash in front, which no name can forge. Bytes that are not
UTF-8 are kept as surrogates, so that the path can be sent back.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from onyx.model import FileInfo

_ENTRY = re.compile(
    r"\n([-a-zA-Z])[-a-zA-Z]{9} ([0-7]{1,4}) (\d{1,19}) ([\d:.]{1,60}) "
    r"(?:(\d{1,10}(?:\.\d{1,10})?)|[-\d.]{1,40}) /(?=/)"  # A time that tar cannot set is dropped.
)
_DIGEST = re.compile(r"\n(\\?)([0-9a-f]{32})  /(?=/)")
_CHECKSUM = re.compile(r"\n(\d{1,10}) \d{1,19} /(?=/)")
_CLIMBS = re.compile(r"/\.{0,2}(?![^/])")
_ESCAPES = {"\\": "\\", "n": "\n", "r": "\r"}


@dataclass
class Listing:
    files: dict[str, FileInfo] = field(default_factory=dict)
    """Regular files, by absolute path."""
    folders: dict[str, int] = field(default_factory=dict)
    """Each one's mode."""
    others: set[str] = field(default_factory=set)
    """Links and special files."""
    links: dict[str, str | None] = field(default_factory=dict)
    """Each link's stamp."""
    complaint: str = ""
    """Why it is not complete."""


def parse_listing(text: bytes, complaint: str = "") -> Listing:
    """Reads what `list_files` printed."""
    found = Listing(complaint=complaint)
    for kind, mode, size, stamp, modified, path in _records(_ENTRY, text):
        if _CLIMBS.search(path) or "\0" in path:
            continue
        # BusyBox gives whole seconds, within which a file can change twice.
        exact = stamp if "." in stamp else None
        if kind == "-":
            found.files[path] = FileInfo(
                path, int(size), None, int(mode, 8), exact, None, modified or ""
            )
        elif kind == "d":
            found.folders[path] = int(mode, 8)
        else:
            found.others.add(path)
        if kind == "l":
            found.links[path] = exact
    return found


def parse_digests(text: bytes) -> dict[str, str]:
    """Reads what `md5sum` printed."""

    def unescaped(path: str) -> str:
        return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[0]), path)

    records = _records(_DIGEST, text)
    return {unescaped(path) if escaped else path: md5 for escaped, md5, path in records}


def parse_checksums(text: bytes) -> dict[str, str]:
    """Reads what `cksum` printed."""
    return {path: checksum for checksum, path in _records(_CHECKSUM, text)}


def _records(start: re.Pattern[str], text: bytes) -> Iterator[tuple[str, ...]]:
    """The fields of each record, and then its path. A last line that was cut short is left out."""
    lines = "\n" + text.decode(errors="surrogateescape")
    parts, width = start.split(lines.rpartition("\n")[0])[1:], start.groups + 1
    return zip(*(parts[column::width] for column in range(width)), strict=True)
