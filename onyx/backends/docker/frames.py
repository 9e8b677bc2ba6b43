"""Splits Docker's attach stream into stdout and stderr."""

import struct
from collections.abc import Iterable, Iterator

from onyx.backends import STDERR, STDOUT

_HEADER = struct.Struct(">BxxxL")


def demultiplex(reads: Iterable[bytes]) -> Iterator[tuple[int, bytes]]:
    """Yields once per read and stream, however small the frames are, and holds no frame whole."""
    header, stream, left = b"", STDOUT, 0
    for data in reads:
        data, header, at = header + data, b"", 0
        parts: dict[int, list[bytes]] = {}
        while at < len(data):
            if left:
                part = data[at : at + left]
                parts.setdefault(STDOUT if stream == STDOUT else STDERR, []).append(part)
                at, left = at + len(part), left - len(part)
            elif at + _HEADER.size <= len(data):
                stream, left = _HEADER.unpack_from(data, at)
                at += _HEADER.size
            else:
                header, at = data[at:], len(data)
        for number, pieces in parts.items():
            yield number, b"".join(pieces)
