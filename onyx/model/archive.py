"""Makes tar archives. Onyx never reads one, so a sandbox cannot send it a hostile one."""

import tarfile
from collections.abc import Iterator, Mapping

from onyx.model.errors import OnyxError
from onyx.model.files import File

_TYPES = {"folder": tarfile.DIRTYPE, "link": tarfile.SYMTYPE, "pipe": tarfile.FIFOTYPE}
_END = bytes(2 * tarfile.BLOCKSIZE)
_PART = 2**20


class Archive:
    """An archive whose size is known before any file is read, and that is made as it is sent."""

    def __init__(self, files: Mapping[str, File]) -> None:
        self._entries = [(_header(path, file), file) for path, file in files.items()]
        self.size = len(_END) + sum(len(head) + _padded(file.size) for head, file in self._entries)

    def __iter__(self) -> Iterator[bytes]:
        """Yields `size` bytes even if a file fails, since a reader counts on them. Then raises."""
        part, failures = bytearray(), list[OnyxError]()
        for block in self._blocks(failures):
            part += block
            if len(part) >= _PART:
                yield bytes(part)
                part.clear()
        yield bytes(part + _END)
        if failures:
            raise failures[0]

    def _blocks(self, failures: list[OnyxError]) -> Iterator[bytes]:
        for header, file in self._entries:
            yield header
            left = _padded(file.size)
            try:
                for block in file.blocks():
                    left -= len(block)
                    yield block
            except OnyxError as failure:
                failures.append(failure)
            yield from (bytes(min(rest, _PART)) for rest in range(left, 0, -_PART))


def pack(files: Mapping[str, File]) -> bytes:
    return b"".join(Archive(files))


def _header(path: str, file: File) -> bytes:
    entry = tarfile.TarInfo(path.lstrip("/"))
    entry.size, entry.mode = file.size, file.mode
    entry.type, entry.linkname = _TYPES.get(file.kind, tarfile.REGTYPE), file.link
    if not file.modified:
        return entry.tobuf(tarfile.GNU_FORMAT, "utf-8")
    entry.mtime, entry.pax_headers = int(float(file.modified)), {"mtime": file.modified}
    return entry.tobuf(tarfile.PAX_FORMAT, "utf-8")


def _padded(size: int) -> int:
    return size + -size % tarfile.BLOCKSIZE
