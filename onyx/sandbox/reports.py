"""Picks the driver's reports out of a stream that a program writes to as well."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_LONGEST = 128
_REPORT = re.compile(rb"([a-z]+) (\d{1,3}) ([01]) (\d+|-|) (\d+|-|) (\d+|-)\n")


@dataclass(frozen=True)
class Report:
    event: str
    status: int
    untidy: bool = True
    """Whether there are files besides the source."""
    cpu_ns: int | None = None
    peak_memory: int | None = None
    memory_kills: int | None = None


class Scanner:
    """Holds back at most one report's worth of bytes, and only while they may be one."""

    def __init__(self, nonce: str) -> None:
        self._marker = f"\x1e{nonce} ".encode()
        self._held = b""

    def feed(self, data: bytes) -> Iterator[bytes | Report]:
        data, done, at = self._held + data, 0, 0
        while (start := data.find(self._marker, at)) >= 0:
            at = start + len(self._marker)
            if match := _REPORT.match(data, at, at + _LONGEST):
                yield data[done:start]
                yield _parse(match)
                done = at = match.end()
            elif len(data) - at < _LONGEST and not re.search(b"[\n\x1e]", data[at:]):
                break
        else:
            start = data.rfind(self._marker[:1], max(done, len(data) - len(self._marker)))
            if start < 0 or not self._marker.startswith(data[start:]):
                start = len(data)
        self._held = data[start:]
        yield data[done:start]

    def rest(self) -> bytes:
        held, self._held = self._held, b""
        return held


def _parse(match: re.Match[bytes]) -> Report:
    event, status, untidy, *counters = match.groups()
    usage = (int(counter) if counter.isdigit() else None for counter in counters)
    return Report(event.decode(), int(status), untidy == b"1", *usage)
