"""Where the library keeps a large file that is in no output directory."""

import os
import tempfile
import weakref
from pathlib import Path


class TemporaryFile(os.PathLike[str]):
    """A file that lasts as long as something refers to it. It is pickled as its content."""

    def __init__(self) -> None:
        descriptor, self._path = tempfile.mkstemp(prefix="onyx-")
        os.close(descriptor)
        weakref.finalize(self, _remove, self._path, os.getpid())

    def __fspath__(self) -> str:
        return self._path

    def __reduce__(self) -> tuple[type[bytes], tuple[bytes]]:
        return bytes, (Path(self).read_bytes(),)


def _remove(path: str, owner: int) -> None:
    if os.getpid() == owner:  # A forked child must leave its parent's file alone.
        Path(path).unlink(missing_ok=True)
