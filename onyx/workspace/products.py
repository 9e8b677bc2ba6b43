"""Tells what a build or an installer left in a workspace from what a caller wants back."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import PurePosixPath

from pathspec import GitIgnoreSpec

from onyx.languages.leftovers import Leftovers
from onyx.model import digest
from onyx.sandbox.sandbox import Sandbox
from onyx.util.units import within
from onyx.workspace.project import Project
from onyx.workspace.transfer import FileInfos, stream_files
from onyx.workspace.tree import folders_holding, folders_of, name_of, parent_of
from onyx.workspace.withheld import GENERATED, IGNORED

_EMPTY = digest(b"")
_PROGRAM = b"\x7fELF"
_compiled = cache(GitIgnoreSpec.from_lines)


@dataclass
class Origins:
    """Where a workspace's files came from. It goes with them from sandbox to sandbox."""

    given: set[str] = field(default_factory=set)
    """The paths that came from `files`."""
    built: set[str] = field(default_factory=set)
    """The paths that a compiler wrote."""
    programs: set[str] = field(default_factory=set)
    """The files that are known to be products, whatever their names."""
    tools_folders: set[str] = field(default_factory=set)
    perhaps_moved: set[str] = field(default_factory=set)
    patterns: tuple[str, ...] = ()
    """The `products` of each language that has run in it."""


class Products:
    """No file of a project's own is ever one. A folder of the caller's is never a tool's."""

    def __init__(self, origins: Origins, leftovers: Leftovers) -> None:
        self._origins, self._leftovers = origins, leftovers
        self._own = _compiled(origins.patterns)
        self._given = folders_holding(origins.given).union(origins.given)

    def may_be_moved(self, path: str) -> bool:
        """Whether it came as a file of the project's went, and may be that very file."""
        return path in self._origins.perhaps_moved

    def find_moves(self, gone: Mapping[str, str | None], new: Mapping[str, str | None]) -> None:
        """Notes the new files that may be ones that are gone. Both give each path's digest.

        A build's older copy of a deleted file is no move of it. A tool's own folder gets so many
        files that only those with the name, the suffix or the content of one are compared.
        """
        traits = {trait for path in gone for trait in self._traits(path, gone[path])}
        names, contents = set(map(name_of, gone)), set(gone.values()) - {_EMPTY, None}
        destinations = {parent_of(path) for path in new if new[path] in contents}
        for path, content in new.items():
            if content == _EMPTY:
                fits = name_of(path) in names and parent_of(path) in destinations
            else:
                fits = not self.has(path, None)
            if fits or traits & self._traits(path, content):
                self._origins.perhaps_moved.add(path)

    def find_folders(self, new: Collection[str], present: Collection[str]) -> None:
        """Notes the folders that a tool has marked as its own, unless they are the source's too."""
        marked = {parent_of(path) for path in new if name_of(path) in self._leftovers.markers}
        for folder in marked - self._given - {""}:
            if not any(folder + name in present for name in self._leftovers.manifests):
                self._origins.tools_folders.add(folder)

    def forget(self, changed: Collection[str], present: Iterable[str]) -> None:
        """Forgets the products that are gone or replaced, since work may take their names."""
        self._origins.programs.difference_update(changed)
        if self._origins.tools_folders:
            self._origins.tools_folders &= folders_holding(
                path for path in present if path not in changed
            )

    def has(self, path: str, project: Project | None) -> bool:
        if project and path in project.files:
            return False
        if self._leftovers.is_cache(path) or self.is_a_tools(path, project):
            return True
        if not project:
            return False
        folders, reason = set(path.split("/")[:-1]), project.withholds(path)
        is_reported = folders & {*self._leftovers.outputs, *self._leftovers.reports}
        return (
            path in self._origins.programs
            or reason == GENERATED
            or bool(reason == IGNORED and is_reported)
        )

    def is_a_tools(self, path: str, project: Project | None) -> bool:
        """Whether its own name, or a marker in one of its folders, shows that a tool made it."""
        for folder in folders_of(path):
            if folder in self._origins.tools_folders and not (project and folder in project.files):
                return True
        is_built = project and self._leftovers.builds.match(name_of(path))
        if is_built or not self._own.match_file(path):
            return bool(is_built)
        claimed = filter(self._own.match_file, [path, *folders_of(path)])
        return not any(p in self._given or (project and p in project.files) for p in claimed)

    def _traits(self, path: str, content: str | None) -> set[str]:
        """What a moved file is likely to keep. An empty one is known only with its folder."""
        *folders, name = path.split("/")
        if ".git" in folders:
            return set()
        if content == _EMPTY:
            return {"/".join([*folders[-1:], name])}
        suffix = "" if self._leftovers.is_cache(path) else PurePosixPath(name).suffix
        return {content or name, name, suffix or name}


async def programs_among(sandbox: Sandbox, files: FileInfos) -> list[str]:
    """Those that a linker has made. Their names do not tell."""
    executable = {path: info for path, info in files.items() if info.executable}
    starts = dict[str, bytes]()

    def keep_start(path: str, data: bytes) -> None:
        starts[path] = (starts.get(path, b"") + data[:8])[:8]

    await stream_files(sandbox, within(executable, sandbox.spec.container.disk), keep_start)
    return [path for path, start in starts.items() if start.startswith(_PROGRAM)]
