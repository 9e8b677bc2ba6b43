"""The contents of a kept session's files. Onyx names them, so a sandbox's names are never paths."""

import hashlib
import os
import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from onyx.model import File, OnyxError, StoredFile, Unavailable
from onyx.run.sessions.manifest import Entry, name_for
from onyx.util.units import MIB
from onyx.util.words import cause_of


@dataclass(frozen=True, kw_only=True)
class KeptFile(StoredFile):
    place: Path = field(compare=False)

    def blocks(self) -> Iterator[bytes]:
        try:
            with self.place.open("rb") as file:
                for at in range(0, self.size, MIB):
                    if len(block := file.read(wanted := min(MIB, self.size - at))) < wanted:
                        raise OSError("it has been cut short")
                    yield block
        except OSError as error:
            raise Unavailable(f"A kept file cannot be read: {cause_of(error)}.") from None


class Contents:
    def __init__(self, session: Path) -> None:
        self._folder = session / "files"

    @property
    def free(self) -> int:
        return shutil.disk_usage(self._folder.parent).free

    def file(self, path: str, entry: Entry) -> File:
        kind, mode, size, content, modified = entry
        if not size:
            return File(b"", mode, kind, content if kind == "link" else "", modified)
        place = self._folder / name_for(path, entry)
        return KeptFile(mode=mode, modified=modified, length=size, md5=content, place=place)

    def is_whole(self, path: str, entry: Entry) -> bool:
        with suppress(OSError), (self._folder / name_for(path, entry)).open("rb") as file:
            checksum = hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False))
            return (file.tell(), checksum.hexdigest()) == (entry.size, entry.content)
        return False

    def add(self, files: Mapping[str, File]) -> dict[str, str]:
        """Writes them by name. Returns why each that failed did."""
        self._folder.mkdir(0o700, exist_ok=True)
        failed = {}
        for name, file in files.items():
            try:
                with open(self._folder / name, "wb", opener=private) as kept:
                    kept.writelines(file.blocks())
            except (OSError, OnyxError) as error:
                failed[name] = cause_of(error) if isinstance(error, OSError) else "unreadable"
                self.remove([name])
        return failed

    def remove(self, names: Collection[str]) -> None:
        for name in names:
            with suppress(OSError):
                (self._folder / name).unlink()

    def keep_only(self, names: Collection[str]) -> None:
        """Clears away what a server left when it was killed in the middle of a save."""
        self.remove([each.name for each in self._folder.glob("*") if each.name not in names])


def private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
