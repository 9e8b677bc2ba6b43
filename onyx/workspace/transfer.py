"""Copies files out of a sandbox, and keeps only those that arrive as they were listed."""

import hashlib
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import suppress

from onyx.model import DriverRefused, FileInfo
from onyx.sandbox.files import read_files
from onyx.sandbox.sandbox import Sandbox
from onyx.util.units import MIB

BATCH_BYTES = 8 * MIB

FileInfos = dict[str, FileInfo]
_Writer = Callable[[str, bytes], None]


async def copy_to_memory(sandbox: Sandbox, files: FileInfos) -> dict[str, bytes]:
    contents = defaultdict[str, bytearray](bytearray)
    whole = await stream_files(sandbox, files, lambda name, data: contents[name].extend(data))
    return {name: bytes(contents[name]) for name in whole}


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
            await read_files(sandbox, [files[name].path for name in pending], size, split)
    return whole


def batches(files: FileInfos) -> Iterator[FileInfos]:
    """Groups that fit in memory. A file that does not is in a group of its own."""
    batch: FileInfos = {}
    size = 0
    for name, info in files.items():
        if batch and size + info.size > BATCH_BYTES:
            yield batch
            batch, size = {}, 0
        batch[name] = info
        size += info.size
    if batch:
        yield batch
