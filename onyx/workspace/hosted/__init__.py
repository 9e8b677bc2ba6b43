"""A remote caller's own files: what they have uploaded, and what their runs have made."""

import secrets
import shutil
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import count
from pathlib import Path, PurePosixPath
from urllib.parse import quote, unquote

from onyx.model import BadRequest
from onyx.workspace.hosted.links import token_for
from onyx.workspace.hosted.store import CallerFolder, Entry, Store
from onyx.workspace.output_dir import OutputFolder, Where


@dataclass(frozen=True)
class HostedFiles:
    """One caller's files, as one request sees them. Its methods belong in a thread."""

    store: Store
    folder: CallerFolder
    page: str
    """The address of /files, as the caller's browser would have it."""

    def link_to(self, entry: Entry) -> str:
        return f"{self.page}/{quote(entry.name)}?key={token_for(self.store, entry)}"

    def find(self, asked: str) -> Entry | None:
        """The file of this name, or of this link."""
        linked = unquote(asked.removeprefix(f"{self.page}/").rpartition("?key=")[0])
        names = asked, asked.strip().strip('"').removeprefix("./"), linked
        return next(filter(None, map(self.folder.find, names)), None)

    def under(self, asked: str) -> dict[str, Entry]:
        """The files whose names start with this folder, by the rest of their names."""
        start = f"{asked.strip().rstrip('/') or '.'}/".removeprefix("./")
        found = (each for each in self.folder.entries() if each.name.startswith(start))
        return {each.name.removeprefix(start): each for each in found}

    def places_for(self, paths: Mapping[str, str]) -> dict[str, dict[str, Entry]]:
        """For each name in `files` that is among these, what goes where in the workspace."""
        places = {}
        for name, asked in paths.items():
            if entry := self.find(asked):
                places[name] = {PurePosixPath(entry.name).name if name == "." else name: entry}
            elif inside := self.under(asked):
                places[name] = {str(PurePosixPath(name, rest)): inside[rest] for rest in inside}
        return places

    def not_there(self, asked: str) -> BadRequest:
        names = [each.name for each in self.folder.entries()[:1000]]
        nearest = ", ".join(map(repr, get_close_matches(asked[:200], names, 10, 0)))
        return BadRequest(
            f"{asked[:200]!r} in `files` is not among the user's files. They can upload it at "
            f"<{self.page}>." + (f" The nearest names are: {nearest}." if nearest else "")
        )


class HostedFolder(OutputFolder):
    """The files of one run, which join the caller's under a name of their own."""

    label = "the user's files"

    def __init__(self, files: HostedFiles) -> None:
        self._files, self._names = files, dict[Path, str]()
        self._stamp = time.strftime("%Y%m%d-%H%M%S-") + secrets.token_hex(4)

    def create(self, name: str) -> Path:
        wanted = PurePosixPath(self._stamp, name.translate(_NOT_IN_A_NAME))
        for number in count(1):
            free = wanted.with_stem(f"{wanted.stem} ({number})") if number > 1 else wanted
            with suppress(FileExistsError):
                self._names[path := self._files.folder.create(str(free))] = str(free)
                break
        return path

    def make_room(self, size: int) -> None:
        self._files.folder.make_room(size)

    def where(self, path: Path) -> Where:
        if not (entry := self._files.folder.find(self._names[path])):
            raise FileNotFoundError(path)
        return Where(url=self._files.link_to(entry))


class LinkedFolder(OutputFolder):
    """An output directory for a remote caller, who also gets a copy of each file."""

    def __init__(self, root: Path, files: HostedFiles) -> None:
        super().__init__(root)
        self._copies = HostedFolder(files)

    def where(self, path: Path) -> Where:
        copy = None
        try:
            self._copies.make_room(path.stat().st_size)
            copy = self._copies.create("/".join(path.relative_to(self._root).parts[1:]))
            return Where(str(path), self._copies.where(shutil.copyfile(path, copy)).url)
        except OSError:  # The file itself is saved.
            if copy:
                copy.unlink(missing_ok=True)
            return Where(str(path))


_NOT_IN_A_NAME = dict.fromkeys([*range(32), ord("\\")], "_")
