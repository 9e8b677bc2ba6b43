"""Keeps the two ends of a stream, however long it is."""

import codecs


class Capture:
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._head = bytearray()
        self._tail = bytearray()
        self.size = 0

    def write(self, data: bytes) -> None:
        self.size += len(data)
        room = self._limit // 2 - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        del self._tail[: -(self._limit - self._limit // 2)]

    @property
    def truncated(self) -> bool:
        return self.size > self._limit

    def text(self) -> str:
        if not self.truncated:
            return (self._head + self._tail).decode(errors="replace")
        # Either cut may fall inside a character, whose bytes then count as left out.
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        head = decoder.decode(bytes(self._head))
        partial = next((at for at, byte in enumerate(self._tail[:3]) if byte & 0xC0 != 0x80), 3)
        tail = self._tail[partial:]
        gap = self.size - len(self._head) + len(decoder.getstate()[0]) - len(tail)
        return f"{head}\n[... {gap:,} bytes left out ...]\n{tail.decode(errors='replace')}"


def clip(data: bytes, limit: int) -> str:
    capture = Capture(limit)
    capture.write(data)
    return capture.text()
