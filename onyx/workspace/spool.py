"""Keeps files on disk for as long as they are wanted: a project's, and the library's large ones.

The temporary files have no names, so that none is left however the program ends. Each holds a
descriptor instead, and so many files share one.
"""

import hashlib
import os
import sys
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from onyx.model import File, StoredFile, Unavailable
from onyx.sandbox.sandbox import Sandbox
from onyx.util.units import MIB
from onyx.workspace.transfer import FileInfos, stream_files

_SEGMENT_BYTES = 64 * MIB


class _Segment:
    """A temporary file that lasts as long as something refers to it."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        self.size = 0

    def reserve(self, size: int) -> int:
        """Sets a part aside, so that runs can write side by side, and gives its start."""
        with self._lock:
            self.size += size
            return self.size - size

    def write(self, at: int, data: bytes) -> None:
        with self._lock:
            self._file.seek(at)
            while data:
                data = data[self._file.write(data) :]

    def read(self, at: int, size: int) -> bytes:
        """Leaves the file's position alone where a forked child may share it."""
        if sys.platform != "win32":
            return os.pread(self._file.fileno(), size, at)
        with self._lock:
            self._file.seek(at)
            return self._file.read(size)


@dataclass(frozen=True, kw_only=True)
class SpooledFile(StoredFile):
    segment: _Segment = field(compare=False)
    start: int = field(compare=False)

    def blocks(self) -> Iterator[bytes]:
        for at in range(0, self.length, MIB):
            yield self.segment.read(self.start + at, min(MIB, self.length - at))


class Spool:
    def __init__(self) -> None:
        self._latest: Callable[[], _Segment | None] = lambda: None

    def store(self, blocks: Iterable[bytes], most: int, mode: int = File.mode) -> File:
        """Keeps the blocks, which hold no more than `most` bytes."""
        try:
            segment = self._segment_for(most)
        except OSError as error:
            raise _no_room(error) from None
        start, length, checksum = segment.reserve(most), 0, hashlib.md5(usedforsecurity=False)
        for block in blocks:  # A failure to read one is not the spool's.
            try:
                segment.write(start + length, block)
            except OSError as error:
                raise _no_room(error) from None
            length += len(block)
            checksum.update(block)
        md5 = checksum.hexdigest()
        return SpooledFile(mode=mode, length=length, md5=md5, segment=segment, start=start)

    async def keep(self, sandbox: Sandbox, files: FileInfos) -> dict[str, File]:
        """Copies a sandbox's files in order, and returns those that the disk had room for."""
        try:
            segment = self._segment_for(sum(info.size for info in files.values()))
        except OSError:
            return {}
        starts = {name: segment.reserve(info.size) for name, info in files.items()}
        ends, failed = dict(starts), set[str]()

        def append(name: str, data: bytes) -> None:
            try:
                segment.write(ends[name], data)
            except OSError:  # The stream must still be read to its end.
                failed.add(name)
            ends[name] += len(data)

        def kept(name: str) -> File:
            info = files[name]
            mode, md5 = 0o755 if info.executable else 0o644, info.digest or ""
            return SpooledFile(
                mode=mode, length=info.size, md5=md5, segment=segment, start=starts[name]
            )

        whole = await stream_files(sandbox, files, append)
        return {name: kept(name) for name in whole if name not in failed}

    def _segment_for(self, size: int) -> _Segment:
        if size >= _SEGMENT_BYTES / 2:  # Shared, it would stay for as long as any small one does.
            return _Segment()
        segment = self._latest()
        if not segment or segment.size >= _SEGMENT_BYTES:
            segment = _Segment()
            self._latest = weakref.ref(segment)
        return segment


def _no_room(error: OSError) -> Unavailable:
    return Unavailable(
        f"Onyx cannot write to the host's temporary folder: {error.strerror}. "
        "Make room there, or name another in TMPDIR."
    )
