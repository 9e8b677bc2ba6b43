"""Files on their way into a sandbox, and what is known of those inside one."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Literal

MOST_DEPTH = 100
"""How many folders deep a file may be, on its way in or out."""

_BLOCK = 2**20


@dataclass(frozen=True)
class File:
    content: bytes = b""
    mode: int = 0o644
    kind: Literal["file", "folder", "link", "pipe"] = "file"
    link: str = ""
    modified: str = ""
    """Its time of last change, in seconds with a fraction, if it is to keep that."""

    @property
    def executable(self) -> bool:
        return bool(self.mode & 0o100)

    @property
    def size(self) -> int:
        return len(self.content)

    @property
    def digest(self) -> str:
        return digest(self.content)

    def blocks(self) -> Iterator[bytes]:
        """The content, a part at a time."""
        return (self.content[at : at + _BLOCK] for at in range(0, self.size, _BLOCK))

    def read(self) -> bytes:
        return b"".join(self.blocks())


FOLDER = File(mode=0o755, kind="folder")


@dataclass(frozen=True, kw_only=True)
class StoredFile(File):
    """A file whose content is on disk. Subclasses say how to read it."""

    length: int
    md5: str

    @property
    def size(self) -> int:
        return self.length

    @property
    def digest(self) -> str:
        return self.md5


@dataclass(slots=True)
class FileInfo:
    """A regular file in a sandbox."""

    path: str
    size: int = 0
    digest: str | None = None
    """None for a file that is larger than the disk that it is on, as a sparse one can be."""
    mode: int = File.mode
    stamp: str | None = None
    """Changes whenever the file is written, unless that is done through mapped memory."""
    checksum: str | None = None
    """A CRC, which shows such a write too. For a large file it is quicker than the digest."""
    modified: str = ""

    @classmethod
    def of(cls, path: str, file: File) -> "FileInfo":
        return cls(path, file.size, file.digest, file.mode, modified=file.modified)

    @property
    def executable(self) -> bool:
        return bool(self.mode & 0o100)

    def same_as(self, other: "FileInfo | None") -> bool:
        """Compares by content, or by size where that is all that is known."""
        if not other or self.size != other.size:
            return False
        return self.digest == other.digest or None in (self.digest, other.digest)


def digest(content: bytes) -> str:
    return hashlib.md5(content, usedforsecurity=False).hexdigest()


def as_text(content: bytes) -> str | None:
    try:
        return None if b"\0" in content else content.decode()
    except UnicodeDecodeError:
        return None


def relative_path(name: str) -> str:
    """The name in its plain form. Raises ValueError if it is no path inside the workspace."""
    path = PurePosixPath(name.replace("\\", "/"))
    if path.is_absolute() or ".." in path.parts or re.match(r"[A-Za-z]:/", str(path)):
        raise ValueError("must be a relative path that stays inside the workspace")
    if not path.parts or name.endswith("/"):
        raise ValueError("must name a file")
    if re.search(r"[\x00-\x1f\ud800-\udfff]", name):
        raise ValueError("holds a control character")
    if len(name.encode()) > 1024 or any(len(part.encode()) > 255 for part in path.parts):
        raise ValueError("is too long")
    if len(path.parts) - 1 > MOST_DEPTH:
        raise ValueError(f"is more than {MOST_DEPTH} folders deep")
    return str(path)


def link_to(target: str) -> File:
    return File(kind="link", link=target)
