"""The host's record of a sandbox's files, against which changes are found."""

import tarfile
from collections.abc import Mapping
from dataclasses import dataclass, field

from onyx.archive import File
from onyx.files.project import Project
from onyx.files.withheld import GENERATED, is_litter
from onyx.sandbox.sandbox import Sandbox
from onyx.sandbox.survey import NOTES, Entry, Survey, digest, survey
from onyx.units import MIB

_ALWAYS_DIGESTED = 16 * MIB


@dataclass
class Changes:
    """What a step did to the files. Paths are relative to the workspace."""

    files: dict[str, Entry] = field(default_factory=dict)
    """New or changed."""
    notes: dict[str, Entry] = field(default_factory=dict)
    """What the launcher left for the host, by name."""
    others: list[str] = field(default_factory=list)
    """New links and special files."""
    complete: bool = True


class Workspace:
    def __init__(self, sandbox: Sandbox) -> None:
        self.sandbox = sandbox
        self.project: Project | None = None
        self.known: dict[str, Entry] = {}
        """Every regular file but the source, as last seen."""
        self.given: set[str] = set()
        """The paths that came from `files`."""
        self.built: set[str] = set()
        """The paths that a compiler wrote."""
        self.links: set[str] = set()
        self._root = f"{sandbox.language.workspace}/"
        self._source, self._source_digest, self._may_rewrite_source = "", "", False

    async def add(self, files: Mapping[str, File]) -> None:
        if files:
            await self.sandbox.write({self._root + path: file for path, file in files.items()})
        for path, file in files.items():
            if file.kind == tarfile.SYMTYPE:
                self.links.add(path)
            elif file.kind == tarfile.REGTYPE:
                self.known[path] = Entry.of(self._root + path, file)

    async def add_source(self, name: str, code: str) -> None:
        self._source, self._source_digest = name, digest(code.encode())
        self._may_rewrite_source = name in code
        await self.sandbox.write_source(name, code)

    async def look(self) -> Changes:
        """What has changed since the last look."""
        if not self.sandbox.alive:
            return Changes()
        found = Survey()
        if self.sandbox.untidy or self._may_rewrite_source:
            # Digesting whatever there is would let a few sparse files waste minutes.
            largest = max([_ALWAYS_DIGESTED, *(entry.size for entry in self.known.values())])
            found = await survey(self.sandbox, min(largest, self.sandbox.language.limits.disk))
        now = {
            path: entry
            for path, entry in _under(self._root, found.files).items()
            if not self._is_source(path, entry)
        }
        others = {path.removeprefix(self._root) for path in found.others}
        changes = Changes(
            {
                path: entry
                for path, entry in sorted(now.items())
                if not entry.same_as(self.known.get(path)) and not self.ignores(path)
            },
            _under(f"{NOTES}/", found.files),
            sorted(path for path in others - self.links if not self.ignores(path)),
            found.complete,
        )
        self.known = now if found.complete else self.known | now
        self.links |= others
        return changes

    def ignores(self, path: str) -> bool:
        """Whether it is a cache or a build's output, which nobody wants back."""
        return is_litter(path) or bool(self.project and self.project.withholds(path) == GENERATED)

    async def wake(self) -> None:
        """Readies the sandbox for a call. The last one's source goes, unless it was overwritten."""
        await self.sandbox.wake("" if self._source in self.known else self._source)

    def _is_source(self, path: str, entry: Entry) -> bool:
        """A launcher may have given it another suffix."""
        stem = self._source.rpartition(".")[0]
        named = path == self._source or (path.startswith(f"{stem}.") and path not in self.known)
        return named and entry.digest == self._source_digest


def _under(folder: str, files: Mapping[str, Entry]) -> dict[str, Entry]:
    return {
        path.removeprefix(folder): each for path, each in files.items() if path.startswith(folder)
    }
