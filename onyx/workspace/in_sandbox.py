"""Files whose content is still in a sandbox, and is fetched as a thread reads it.

So a workspace of any size goes to another sandbox, or to disk, through a few MB of memory.
"""

import asyncio
import hashlib
from collections.abc import Coroutine, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeVar

from onyx.model import File, FileInfo, SandboxError, StoredFile, Unavailable
from onyx.sandbox.files import read_part
from onyx.sandbox.sandbox import Sandbox
from onyx.util.words import short_list
from onyx.workspace.transfer import BATCH_BYTES, FileInfos, batches, copy_to_memory

T = TypeVar("T")


@dataclass
class _Batch:
    """Small files that are fetched together. Each is let go as it is read."""

    files: FileInfos
    contents: dict[str, bytes] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class InSandbox(StoredFile):
    info: FileInfo = field(compare=False)
    sandbox: Sandbox = field(compare=False)
    loop: asyncio.AbstractEventLoop = field(compare=False)
    batch: _Batch | None = field(default=None, compare=False)

    @classmethod
    def of(cls, info: FileInfo, sandbox: Sandbox, loop: asyncio.AbstractEventLoop) -> Self:
        size, md5 = info.size, info.digest or ""
        return cls(
            mode=info.mode,
            modified=info.modified,
            length=size,
            md5=md5,
            info=info,
            sandbox=sandbox,
            loop=loop,
        )

    def blocks(self) -> Iterator[bytes]:
        """Never to be called on the event loop, which has to do the fetching."""
        if self.size > BATCH_BYTES:
            yield from self._parts()
        elif self.size:
            batch = self.batch or _Batch({self.info.path: self.info})
            if batch.files:
                batch.contents = self._wait(copy_to_memory(self.sandbox, batch.files))
                batch.files = {}
            if (content := batch.contents.pop(self.info.path, None)) is None:
                raise self._unreadable()
            yield content

    def _parts(self) -> Iterator[bytes]:
        checksum = hashlib.md5(usedforsecurity=False)
        for number, at in enumerate(range(0, self.size, BATCH_BYTES)):
            part = self._wait(read_part(self.sandbox, self.info.path, number, BATCH_BYTES))
            if len(part) != min(BATCH_BYTES, self.size - at):
                raise self._unreadable()
            checksum.update(part)
            yield part
        if checksum.hexdigest() != self.md5:
            raise self._unreadable()

    def _wait(self, work: Coroutine[Any, Any, T]) -> T:
        try:
            return asyncio.run_coroutine_threadsafe(work, self.loop).result()
        except SandboxError:
            raise self._unreadable() from None

    def _unreadable(self) -> Unavailable:
        return Unavailable(f"{short_list([self.info.path])} could not be read.")


def batched(files: Mapping[str, File]) -> dict[str, File]:
    """The same files, for reading once and in this order. Many small ones take one request."""
    inside = {name: file for name, file in files.items() if isinstance(file, InSandbox)}
    together = dict(files)
    for infos in batches({name: file.info for name, file in inside.items()}):
        batch = _Batch({info.path: info for info in infos.values()})
        together |= {name: replace(inside[name], batch=batch) for name in infos}
    return together
