"""Finds out what files a sandbox holds, and reads them. Nothing that it says is trusted."""

import hashlib
import re
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from onyx.archive import File
from onyx.sandbox.link import Output, Refused
from onyx.sandbox.sandbox import Sandbox
from onyx.units import KIB, MIB

NOTES = "/onyx/out"
"""Where a launcher leaves word for the host."""

_LISTING_BYTES = 16 * MIB
_LINE = re.compile(rb"(\\?)(?:([0-9a-f]{32}) | *(\d{1,19})|([x-])) (/.*)")
_ESCAPES = {b"\\": b"\\", b"r": b"\r"}


@dataclass
class Entry:
    path: str
    size: int = 0
    digest: str | None = None
    """None for a file too large to be worth reading."""
    executable: bool = False

    @classmethod
    def of(cls, path: str, file: File) -> "Entry":
        return cls(path, len(file.content), digest(file.content), file.executable)

    def same_as(self, other: "Entry | None") -> bool:
        """By content, or by size where that is all that is known."""
        if not other or self.size != other.size:
            return False
        return self.digest == other.digest or None in (self.digest, other.digest)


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
    complete = await sandbox.assist("survey", largest // KIB + 1, output=output)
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
        entry = found.files.setdefault(path, Entry(path))
        if md5:
            entry.digest = md5.decode()
        elif size:
            entry.size = int(size)
        else:
            entry.executable = True
    found.others = list(dict.fromkeys(found.others))
    return found


async def deliver(
    sandbox: Sandbox, entries: Sequence[Entry], write: Callable[[Entry, bytes], object]
) -> list[Entry]:
    """Streams these files to `write`, and returns those that arrived as they were surveyed."""
    pending = deque(entry for entry in entries if entry.size)
    whole = [entry for entry in entries if not entry.size]
    received, checksum = 0, hashlib.md5(usedforsecurity=False)

    def split(data: bytes) -> None:
        nonlocal received, checksum
        while data and pending:
            entry = pending[0]
            part, data = data[: entry.size - received], data[entry.size - received :]
            write(entry, part)
            checksum.update(part)
            received += len(part)
            if received == entry.size:
                if pending.popleft().digest in (None, checksum.hexdigest()):
                    whole.append(entry)
                received, checksum = 0, hashlib.md5(usedforsecurity=False)

    if pending and sandbox.alive:
        with suppress(Refused):  # The program has filled the disk or made it unwritable.
            await sandbox.write(
                {"/onyx/wanted": File("\0".join(each.path for each in pending).encode())}
            )
            total = sum(entry.size for entry in pending)
            await sandbox.assist("deliver", output=Output(split, lambda _: None, total + KIB))
    return whole


async def fetch(sandbox: Sandbox, entries: Sequence[Entry]) -> dict[str, bytes]:
    """The contents of these files, by absolute path."""
    contents = defaultdict[str, bytearray](bytearray)
    distinct = list({entry.path: entry for entry in entries}.values())
    whole = await deliver(sandbox, distinct, lambda entry, data: contents[entry.path].extend(data))
    return {entry.path: bytes(contents[entry.path]) for entry in whole}
