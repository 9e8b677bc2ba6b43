"""Tar archives made in memory. Onyx writes them and never reads one."""

import io
import tarfile
from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class File:
    content: bytes = b""
    mode: int = 0o644
    kind: bytes = tarfile.REGTYPE
    link: str = ""

    @property
    def executable(self) -> bool:
        return bool(self.mode & 0o100)


FOLDER = File(mode=0o755, kind=tarfile.DIRTYPE)
PIPE = File(kind=tarfile.FIFOTYPE)


def link_to(target: str) -> File:
    return File(kind=tarfile.SYMTYPE, link=target)


def pack(files: Mapping[str, File]) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.GNU_FORMAT, encoding="utf-8") as tar:
        for path, file in files.items():
            entry = tarfile.TarInfo(path.lstrip("/"))
            entry.size, entry.mode = len(file.content), file.mode
            entry.type, entry.linkname = file.kind, file.link
            tar.addfile(entry, io.BytesIO(file.content))
    return buffer.getvalue()
