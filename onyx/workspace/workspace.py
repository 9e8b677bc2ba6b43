"""The host's record of a sandbox's files, against which changes are found."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from onyx.model import BadRequest, DriverRefused, File, FileInfo, digest
from onyx.sandbox.sandbox import Sandbox
from onyx.util.background import in_thread
from onyx.util.units import show_size, within
from onyx.workspace.host_files import HostFile
from onyx.workspace.products import Products, is_program
from onyx.workspace.project import Project
from onyx.workspace.survey import Survey, survey
from onyx.workspace.transfer import FileInfos, stream_files


@dataclass
class Changes:
    """What a step did to the files. Paths are relative to the workspace."""

    files: FileInfos = field(default_factory=dict)
    """New or changed."""
    temporary: FileInfos = field(default_factory=dict)
    """The same for what was made for the user in /tmp, under names such as tmp/a.csv."""
    notes: FileInfos = field(default_factory=dict)
    """What the launcher left for the host, by name."""
    others: list[str] = field(default_factory=list)
    """New links and special files."""
    too_deep: list[str] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)
    complete: bool = True

    @property
    def figures(self) -> FileInfos:
        return {name: info for name, info in sorted(self.notes.items()) if "figure" in name}

    @property
    def out_of_memory(self) -> bool:
        """Whether the launcher saw its runtime run out of memory."""
        return "out-of-memory" in self.notes


class Workspace:
    def __init__(self, sandbox: Sandbox, project: Project | None) -> None:
        self.sandbox, self.project = sandbox, project
        self.known: dict[str, FileInfo] = {}
        """Every regular file but the source, as last seen."""
        self.given: set[str] = set()
        """The paths that came from `files`."""
        self.built: set[str] = set()
        """The paths that a compiler wrote."""
        self._products = Products()
        self.links: set[str] = set()
        self._temporary: FileInfos = {}
        self._too_deep: set[str] = set()
        self._root = f"{sandbox.spec.container.workdir}/"
        self._disk = sandbox.spec.container.disk
        self._source, self._source_digest, self._may_rewrite_source = "", "", False

    @property
    def taken(self) -> set[str]:
        """The paths that exist, and the folders at the top that they are in."""
        paths = {*self.known, *self.links}
        return paths | {path.partition("/")[0] for path in paths}

    async def add_given(self, files: Mapping[str, File]) -> None:
        self._check_room(files)
        await self.add(files)
        self.given = (self.given | files.keys()) & self.known.keys()

    async def add(self, files: Mapping[str, File]) -> None:
        if files:
            await self.sandbox.write({self._root + path: file for path, file in files.items()})
            await in_thread(self._record, files)

    async def remove(self, paths: Sequence[str]) -> None:
        """Removes files, and folders with all that is in them. A folder's path ends in a slash."""
        if paths:
            await self.sandbox.remove_files([self._root + path.rstrip("/") for path in paths])
            gone, folders = set(paths), tuple(path for path in paths if path.endswith("/"))
            gone |= {path for path in [*self.known, *self.links] if path.startswith(folders)}
            self.known = {path: info for path, info in self.known.items() if path not in gone}
            self.links -= gone

    async def add_source(self, name: str, code: str, mode: int) -> None:
        self._source, self._source_digest = name, digest(code.encode())
        self._may_rewrite_source = name in code
        try:
            await self.sandbox.write_source(name, code, mode)
        except DriverRefused:  # The workspace is full, and this call may be the one to clear it.
            await self.sandbox.link_source(name, code, mode)

    async def changes(self, *, built: bool = False, remember: bool = True) -> Changes:
        """Finds what has changed since it was last asked.

        With `built`, a compiler did that. Without `remember`, it is about to be undone.
        """
        if not self.sandbox.alive:
            return Changes(complete=False)
        if self.sandbox.has_files or self._may_rewrite_source:
            skipped = self._products.folders(self.project)
            found = await survey(self.sandbox, skipped, self._unchanged_digest)
            changes = await in_thread(self._compare, found)
            await self._drop_programs(changes)
        else:
            changes = self._compare(found := Survey())
        if remember:
            self._remember(found)
        if built:
            self.built |= changes.files.keys()
        return changes

    def ignores(self, path: str) -> bool:
        """Whether it is a cache or a build's output, which nobody wants back."""
        return self._products.has(path, self.project)

    def in_a_tools_folder(self, path: str) -> bool:
        return path.startswith(tuple(self._products.folders(self.project)))

    async def reset(self, *, launch: bool) -> None:
        """Readies it for another call. The last one's source goes, unless it was overwritten."""
        await self.sandbox.reset("" if self._source in self.known else self._source, launch=launch)

    def _check_room(self, files: Mapping[str, File]) -> None:
        """Refuses the host's files before any is sent, if they cannot fit beside what is here."""
        size = sum(file.size for file in files.values() if isinstance(file, HostFile))
        kept = sum(info.size for path, info in self.known.items() if path not in files)
        if size and size > (free := self._disk - kept):
            raise BadRequest(
                f"`files` has {show_size(size)}, and {show_size(max(free, 0))} of the workspace is "
                "free. The operator raises `disk` under [limits] in images.toml."
            )

    async def _drop_programs(self, changes: Changes) -> None:
        """Leaves out the programs that a project's build has linked. Their names do not tell."""
        if not self.project:
            return
        own, starts = self.project.files, dict[str, bytes]()
        new = {path: info for path, info in changes.files.items() if path not in own}
        executable = within(
            {path: info for path, info in new.items() if info.executable}, self._disk
        )

        def keep_start(path: str, data: bytes) -> None:
            starts[path] = (starts.get(path, b"") + data[:8])[:8]

        await stream_files(self.sandbox, executable, keep_start)
        for path in filter(lambda path: is_program(starts[path]), starts):
            self._products.files.add(path)
            del changes.files[path]

    def _record(self, files: Mapping[str, File]) -> None:
        for path, file in files.items():
            if file.kind == "link":
                self.links.add(path)
                self.known.pop(path, None)
            elif file.kind == "file":
                self.links.discard(path)
                self.known[path] = FileInfo.of(self._root + path, file)

    def _unchanged_digest(self, path: str, info: FileInfo) -> str | None:
        """Spares reading a project's files and a build's at each call.

        The rest are always read, since a program may write its data through mapped memory.
        """
        known = self.known.get(path)
        if not (known and info.stamp and info.stamp == known.stamp):
            return None
        is_projects = self.project and path in self.project.files
        return known.digest if is_projects or self.ignores(path) else None

    def _compare(self, found: Survey) -> Changes:
        found.files = {p: info for p, info in found.files.items() if not self._is_source(p, info)}
        changed = _changed(found.files, self.known)
        self._products.find_folders(changed, self.given)
        files = {path: info for path, info in changed.items() if not self.ignores(path)}
        others = found.others - self.links - {self._source}
        return Changes(
            files,
            _further(_changed(found.temporary, self._temporary), files),
            found.notes,
            sorted(path for path in others if not self.ignores(path)),
            sorted(found.too_deep - self._too_deep),
            sorted(path for path in found.unreadable if not self.ignores(path)),
            found.complete,
        )

    def _remember(self, found: Survey) -> None:
        unseen = found.unreadable & self.known.keys() if found.complete else self.known
        self.known = {path: self.known[path] for path in unseen} | found.files
        self.links = (self.links | found.others - {self._source}) - found.files.keys()
        self._temporary, self._too_deep = found.temporary, found.too_deep

    def _is_source(self, path: str, info: FileInfo) -> bool:
        """Whether it is the call's source, to which a launcher may have given another suffix."""
        stem = self._source.rpartition(".")[0]
        named = path == self._source or (path.startswith(f"{stem}.") and path not in self.known)
        return named and info.digest == self._source_digest


def _changed(now: FileInfos, before: FileInfos) -> FileInfos:
    return {path: now[path] for path in sorted(now) if not now[path].same_as(before.get(path))}


def _further(temporary: FileInfos, files: FileInfos) -> FileInfos:
    """The files in /tmp that were not also copied to the workspace, under names that are free."""
    copied = {(path.rpartition("/")[2], info.digest) for path, info in files.items()}
    further = {}
    for name, info in temporary.items():
        if not info.digest or (name.rpartition("/")[2], info.digest) not in copied:
            while name in files:
                name = f"_{name}"
            further[name] = info
    return further
