"""Keeps large files for the library, on disk and for as long as their results are wanted.

The temporary files have no names, so that none is left however the program ends. Each holds a
descriptor instead, and so many results share one.
"""

import mmap
import tempfile
import weakref
from collections.abc import Callable
from functools import partial

from onyx.model import FileInfo, OnDisk
from onyx.sandbox.sandbox import Sandbox
from onyx.util.units import MIB
from onyx.workspace.transfer import FileInfos, stream_files

_SEGMENT_BYTES = 64 * MIB


class _Segment:
    """A temporary file that lasts as long as something refers to it."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self.size = 0

    def reserve(self, size: int) -> int:
        """Sets a part aside, so that runs can write side by side, and gives its start."""
        self.size += size
        return self.size - size

    def write(self, at: int, data: bytes) -> None:
        self._file.seek(at)
        while data:
            data = data[self._file.write(data) :]

    def read(self, at: int, size: int) -> bytes:
        """Reads by mapping, since threads and forked children share the file's position."""
        if not size:
            return b""
        with mmap.mmap(self._file.fileno(), at + size, access=mmap.ACCESS_READ) as content:
            return content[at:]


class Spool:
    def __init__(self) -> None:
        self._latest: Callable[[], _Segment | None] = lambda: None

    async def keep(self, sandbox: Sandbox, files: FileInfos) -> dict[str, OnDisk]:
        """Copies the files, in their order, and returns those that the disk had room for."""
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

        def on_disk(name: str, info: FileInfo) -> OnDisk:
            return OnDisk(partial(segment.read, starts[name], info.size))

        whole = await stream_files(sandbox, files, append)
        return {name: on_disk(name, files[name]) for name in whole if name not in failed}

    def _segment_for(self, size: int) -> _Segment:
        if size >= _SEGMENT_BYTES / 2:  # Shared, it would stay for as long as any small one does.
            return _Segment()
        segment = self._latest()
        if not segment or segment.size >= _SEGMENT_BYTES:
            segment = _Segment()
            self._latest = weakref.ref(segment)
        return segment
