"""Copies files out of a sandbox, and keeps only those that arrive as they were listed."""

import hashlib
from collections import defaultdict, deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from onyx.model import DriverRefused, FileInfo
from onyx.sandbox.sandbox import Sandbox
from onyx.util.background import in_thread

FileInfos = dict[str, FileInfo]
Places = Mapping[str, Path]
"""A file on the host for each name."""
_Writer = Callable[[str, bytes], None]


async def copy_to_memory(sandbox: Sandbox, files: FileInfos) -> dict[str, bytes]:
    contents = defaultdict[str, bytearray](bytearray)
    whole = await stream_files(sandbox, files, lambda name, data: contents[name].extend(data))
    return {name: bytes(contents[name]) for name in whole}


async def copy_to_disk(sandbox: Sandbox, files: FileInfos, places: Places) -> Places:
    """Fills the empty file that `places` gives for each name, or removes it if that fails."""

    def append(name: str, data: bytes) -> None:
        with suppress(OSError), places[name].open("ab") as file:  # The size will tell.
            file.write(data)

    whole = await stream_files(sandbox, {name: files[name] for name in places}, append)
    return await in_thread(_keep_whole, files, places, whole) if places else {}


def _keep_whole(files: FileInfos, places: Places, whole: list[str]) -> Places:
    kept = [name for name in whole if places[name].stat().st_size == files[name].size]
    for name in places.keys() - kept:
        places[name].unlink()
    return {name: places[name] for name in kept}


async def stream_files(sandbox: Sandbox, files: FileInfos, write: _Writer) -> list[str]:
    """Passes each file's bytes to `write`, and returns the names of those that came whole."""
    pending = deque(name for name, info in files.items() if info.size)
    whole = [name for name, info in files.items() if not info.size]
    received, checksum = 0, hashlib.md5(usedforsecurity=False)

    def split(data: bytes) -> None:
        nonlocal received, checksum
        while data and pending:
            name, info = pending[0], files[pending[0]]
            part, data = data[: info.size - received], data[info.size - received :]
            write(name, part)
            checksum.update(part)
            received += len(part)
            if received == info.size:
                if info.digest in (None, checksum.hexdigest()):
                    whole.append(name)
                pending.popleft()
                received, checksum = 0, hashlib.md5(usedforsecurity=False)

    if pending and sandbox.alive:
        with suppress(DriverRefused):  # The program has filled the disk or made it unwritable.
            size = sum(info.size for info in files.values())
            await sandbox.read_files([files[name].path for name in pending], size, split)
    return whole
