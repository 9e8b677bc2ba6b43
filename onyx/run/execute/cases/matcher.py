"""Compares a stream with what it should be. Neither is ever copied whole."""

import decimal
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

from onyx.util.units import KIB

_PART = 64 * KIB
_SPACES = b" \t\r"
_SPACES_AT_LINE_END = re.compile(rb"(?<![ \t\r])[ \t\r]++\n")
_NUMBER = re.compile(rb"[+-]?+(?:\d++\.?+\d*+|\.\d++)(?:[eE][+-]?+\d{1,9})?")
_ARITHMETIC = decimal.Context(prec=50, Emax=decimal.MAX_EMAX, Emin=decimal.MIN_EMIN)


class _Reader:
    """Turns a stream into the items that count. It may cut what is longer than `longest`."""

    def __init__(self, longest: int) -> None:
        self._longest, self._held = longest, bytearray()

    def read(self, data: bytes) -> Sequence[Any]:
        raise NotImplementedError

    def rest(self) -> Sequence[Any]:
        return ()

    def _hold(self, data: bytes) -> None:
        self._held += data[: self._longest + 1 - len(self._held)]

    def _release(self) -> bytes:
        held, self._held = bytes(self._held), bytearray()
        return held


class _Lines(_Reader):
    """Gives the bytes, without spaces at the ends of lines or empty lines at the end."""

    _breaks = 0

    def read(self, data: bytes) -> bytes:
        text = data.rstrip(_SPACES + b"\n")
        blank = data[len(text) :]
        if text:
            text = self._release() + text
            if any(end in text for end in (b" \n", b"\t\n", b"\r\n")):
                text = _SPACES_AT_LINE_END.sub(b"\n", text)
            text, self._breaks = b"\n" * min(self._breaks, self._longest) + text, 0
        if breaks := blank.count(b"\n"):
            self._breaks += breaks
            self._held.clear()
        self._hold(blank.rpartition(b"\n")[2])
        return text


class _Words(_Reader):
    def read(self, data: bytes) -> list[bytes]:
        words = data.split()
        unfinished = words.pop() if words and not data[-1:].isspace() else b""
        if len(unfinished) < len(data):
            first = self._release() + (b"" if data[:1].isspace() else words.pop(0))
            words[:0] = [first] if first else []
        self._hold(unfinished)
        return words

    def rest(self) -> list[bytes]:
        return self.read(b" ")


class Matcher:
    """With a tolerance it compares word by word, and else line by line."""

    def __init__(self, expected: str, tolerance: float | None = None) -> None:
        kind = _Lines if tolerance is None else _Words
        self._by_word, self._tolerance = kind is _Words, Decimal(repr(tolerance or 0))
        self._longest = 4 * len(expected) + _PART  # A number may have more digits than expected.
        self._reader, self._wanted = kind(self._longest), _parts(expected, kind(self._longest))
        self._next: Sequence[Any] = ()
        self._differs = False

    def write(self, data: bytes) -> None:
        if not self._differs:
            self._compare(self._reader.read(data))

    def finish(self) -> bool:
        """Whether the stream, which has now ended, is as expected."""
        self._compare(self._reader.rest())
        return not (self._differs or self._next or next(self._wanted, ()))

    def _compare(self, seen: Sequence[Any]) -> None:
        while seen and not self._differs:
            wanted = self._next or next(self._wanted, ())
            count = min(len(seen), len(wanted))
            self._differs = not (count and self._agree(seen[:count], wanted[:count]))
            seen, self._next = seen[count:], wanted[count:]

    def _agree(self, seen: Sequence[Any], wanted: Sequence[Any]) -> bool:
        if seen == wanted or not self._by_word:
            return seen == wanted
        return all(a == b or self._are_close(a, b) for a, b in zip(seen, wanted, strict=True))

    def _are_close(self, seen: bytes, wanted: bytes) -> bool:
        """In decimals, since a float would take two large integers for the same."""
        if len(seen) > self._longest or not (_NUMBER.fullmatch(seen) and _NUMBER.fullmatch(wanted)):
            return False
        right = Decimal(wanted.decode())
        error = _ARITHMETIC.subtract(Decimal(seen.decode()), right).copy_abs()
        return error <= _ARITHMETIC.multiply(self._tolerance, max(Decimal(1), right.copy_abs()))


def _parts(text: str, reader: _Reader) -> Iterator[Sequence[Any]]:
    """Its items, a good many at a time."""
    for start in range(0, len(text), _PART):
        if items := reader.read(text[start : start + _PART].encode()):
            yield items
    if items := reader.rest():
        yield items
