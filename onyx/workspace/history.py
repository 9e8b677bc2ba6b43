"""What a workspace's diffs have offered so far, by which one that was applied is recognised."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from onyx.model import File
from onyx.workspace.output_dir import SavedFile

_MOST_OFFERS = 20  # Of one path.


class Version(NamedTuple):
    """What git would know of a file or a link, short of a file's content."""

    is_link: bool
    content: str | None
    """A link's target, or a file's digest. None if it could not be read."""
    executable: bool = False


def version_of(file: File | None) -> Version | None:
    if not file or file.kind == "folder":
        return None
    if file.kind == "link":
        return Version(True, file.link)
    return Version(False, file.digest, file.executable)


@dataclass
class Patch:
    file: File
    between: object
    """The versions on both sides. While they stay the same, so does the patch."""
    moved: dict[str, str]
    """The files that are in it only because they were moved, and where each came from."""
    saved: SavedFile | None = None


class History:
    """The user may apply any earlier diff. Its files are then the base of the next merge."""

    def __init__(self) -> None:
        self.latest: Patch | None = None
        self.moved: dict[str, str] = {}
        """The files that a diff has had only because they were moved, and from where."""
        self.times_set_aside = 0
        self.offered: dict[str, list[File | None]] = {}
        """Each path's versions, the oldest first. None is a deletion."""

    def offer(self, files: Mapping[str, File | None]) -> None:
        for path, file in files.items():
            offered = self.offered.setdefault(path, [])
            if not offered or version_of(offered[-1]) != version_of(file):
                offered.append(file)
                del offered[:-_MOST_OFFERS]

    def copy_of(self, path: str, version: Version | None) -> File | None:
        """This version of the file, if it has been offered."""
        offered = self.offered.get(path, [])
        return next((each for each in offered if version_of(each) == version), None)

    def base(self, path: str, then: File | None, now: File | None) -> File | None:
        """The last version that both sides had, for a file that has changed on the host."""
        number = self._find(path, now)
        return then if number is None else self.offered[path][number]

    def has_offered(self, path: str, file: File | None) -> bool:
        return self._find(path, file) is not None

    def offered_files(self, path: str) -> list[File]:
        return [each for each in self.offered.get(path, []) if each and each.kind == "file"]

    def catch_up(self, path: str, now: File | None, rebased: list[File | None]) -> None:
        """Keeps the offers after the one that the host now has, or else the rebased ones."""
        number = self._find(path, now)
        self.offered[path] = rebased if number is None else self.offered[path][number + 1 :]

    def _find(self, path: str, file: File | None) -> int | None:
        """Which offer this is, or else the first that has its content under another mode."""
        offered, version = list(map(version_of, self.offered.get(path, []))), version_of(file)
        if version in offered:
            return offered.index(version)
        contents = [each and each[:2] for each in offered]
        return contents.index(version[:2]) if version and version[:2] in contents else None
