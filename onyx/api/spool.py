"""Keeps a run's large files for the library, end to end in one temporary file."""

import os
import tempfile
import weakref
from pathlib import Path

from onyx.model import OnDisk
from onyx.sandbox.sandbox import Sandbox
from onyx.workspace.transfer import FileInfos, stream_files


class _TemporaryFile(os.PathLike[str]):
    """A file that lasts as long as something refers to it, and holds no descriptor meanwhile."""

    def __init__(self) -> None:
        descriptor, self._path = tempfile.mkstemp(prefix="onyx-")
        os.close(descriptor)
        weakref.finalize(self, _remove, self._path, os.getpid())

    def __fspath__(self) -> str:
        return self._path


def _remove(path: str, owner: int) -> None:
    if os.getpid() == owner:  # A forked child must leave its parent's file alone.
        Path(path).unlink(missing_ok=True)


async def copy_to_spool(sandbox: Sandbox, files: FileInfos) -> dict[str, OnDisk]:
    """Copies the files, and says where each is. None is kept if the host cannot store them."""
    offsets, failures = dict[str, int](), list[OSError]()

    def append(name: str, data: bytes) -> None:
        try:
            offsets.setdefault(name, out.tell())
            out.write(data)
        except OSError as error:  # The stream must still be read to its end.
            failures.append(error)

    try:
        with Path(spool := _TemporaryFile()).open("wb") as out:  # noqa: ASYNC230
            whole = await stream_files(sandbox, files, append)
    except OSError:
        return {}
    kept = [] if failures else whole
    return {name: OnDisk(spool, offsets.get(name, 0), files[name].size) for name in kept}
