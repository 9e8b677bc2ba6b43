"""What the gate has passed for a set of packages, to be played back without the registry."""

import gzip
import json
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import IO, Self

from onyx.model import File
from onyx.util.units import KIB

BLOCK = 256 * KIB


@dataclass(frozen=True)
class Answer:
    """A registry's answer. Its body is a part of a nameless file, and is never held whole."""

    status: int
    headers: dict[str, str]
    file: IO[bytes]
    start: int
    length: int

    def blocks(self) -> Iterator[bytes]:
        for at in range(self.start, end := self.start + self.length, BLOCK):
            self.file.seek(at)
            yield self.file.read(min(BLOCK, end - at))

    def page(self) -> bytes:
        """The whole body, uncompressed."""
        body = b"".join(self.blocks())
        return gzip.decompress(body) if self.headers.get("content-encoding") == "gzip" else body


@dataclass(frozen=True, kw_only=True)
class Joined(File):
    """Its content and then these bodies, as one file."""

    parts: Sequence[Answer]

    @property
    def size(self) -> int:
        return len(self.content) + sum(part.length for part in self.parts)

    def blocks(self) -> Iterator[bytes]:
        yield self.content
        for part in self.parts:
            yield from part.blocks()


class Record:
    """Answers by URL, and then by the form that was asked for, since a page can have several."""

    def __init__(self) -> None:
        self.answers: dict[str, dict[str, Answer]] = {}
        self.file = tempfile.TemporaryFile()  # noqa: SIM115

    def __del__(self) -> None:
        self.file.close()

    def find(self, url: str, form: str) -> Answer | None:
        """The answer in that form, or else in another, as a registry may give."""
        forms = self.answers.get(url, {})
        return forms.get(form) or next(iter(forms.values()), None)

    def store(self, status: int, headers: dict[str, str], blocks: Iterator[bytes]) -> Answer:
        """Keeps a body, under no URL yet."""
        start = self.file.seek(0, 2)
        self.file.writelines(blocks)
        return Answer(status, headers, self.file, start, self.file.tell() - start)

    def export(self) -> File:
        """A line of JSON that lists the answers, and then their bodies."""
        entries = [(url, *each) for url, forms in self.answers.items() for each in forms.items()]
        listing = [(url, form, it.status, it.headers, it.length) for url, form, it in entries]
        return Joined(f"{json.dumps(listing)}\n".encode(), parts=[it for *_, it in entries])

    def index(self) -> Self:
        """Finds the answers in its file, once an export has been written there."""
        self.file.seek(0)
        listing, start = json.loads(self.file.readline()), self.file.tell()
        for url, form, status, headers, length in listing:
            answer = Answer(status, headers, self.file, start, length)
            self.answers.setdefault(url, {})[form] = answer
            start += length
        return self
