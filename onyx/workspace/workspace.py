"""The host's record of a sandbox's files, against which changes are found."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from onyx.languages.language import Language
from onyx.model import BadRequest, File, FileInfo, link_to
from onyx.sandbox.files import remove_files
from onyx.sandbox.protocol import clear_call
from onyx.sandbox.sandbox import Sandbox
from onyx.util.background import in_thread
from onyx.util.units import show_size, within
from onyx.workspace.history import History, Version, version_of
from onyx.workspace.host_files import HostFile
from onyx.workspace.links import Links
from onyx.workspace.products import Origins, Products, programs_among
from onyx.workspace.project import Project
from onyx.workspace.source import Source
from onyx.workspace.spool import Spool
from onyx.workspace.survey import Survey, own_rules, survey
from onyx.workspace.transfer import FileInfos
from onyx.workspace.tree import folders_of, name_of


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
    def __init__(self, sandbox: Sandbox, language: Language, project: Project | None) -> None:
        self.sandbox, self.project, self._leftovers = sandbox, project, language.leftovers
        self.known: dict[str, FileInfo] = {}
        """Every regular file but the source, as last seen."""
        self.folders: dict[str, int] = {}
        """Each one's mode, by a path that ends in a slash."""
        self.links = Links()
        self.unseen: set[str] = set()
        """The files that could not be read, or are too deep."""
        self.complaint = ""
        """Why the last listing was not complete."""
        self.unlisted: set[str] = set()
        """The files and links that it left out for that reason, and that may still be there."""
        self.origins = Origins()
        self.products = Products(self.origins, language.leftovers)
        self.source, self.history = Source(sandbox), History()
        self._temporary: FileInfos = {}
        self._spool = Spool()
        self._root = f"{sandbox.spec.container.workdir}/"
        self._disk = sandbox.spec.container.disk

    @property
    def taken(self) -> set[str]:
        """The paths that exist, and the folders at the top that they are in."""
        paths = {*self.known, *self.links}
        return paths | {path.partition("/")[0] for path in paths}

    def version(self, path: str) -> Version | None:
        """What is at the path, if that is a file or a link."""
        if info := self.known.get(path):
            return Version(False, info.digest, info.executable)
        return self.links.version(path)

    def has(self, path: str, file: File | None) -> bool:
        """Whether just this file or link is at the path. For None, whether neither is."""
        if file and file.kind == "file" and (info := self.known.get(path)):
            # The same as below, but quicker, as each call asks this of every file.
            return info.digest == file.digest and info.executable == file.executable
        return self.version(path) == version_of(file)

    async def read(self, paths: Iterable[str]) -> dict[str, File]:
        """Copies of the files and links at these paths, as far as they can be read."""
        own = self.project.files if self.project else {}
        found, wanted = dict[str, File](), dict[str, FileInfo]()
        for path in paths:
            if not ((version := self.version(path)) and version.content):
                continue
            if self.has(path, own.get(path)):
                found[path] = own[path]
            elif offered := self.history.copy_of(path, version):
                found[path] = offered
            elif version.is_link:
                found[path] = link_to(version.content)
            else:
                wanted[path] = self.known[path]
        return found | await self._spool.keep(self.sandbox, within(wanted, self._disk))

    async def begin_call(self, language: Language, given: Mapping[str, File]) -> None:
        """Writes the call's `files`, and learns what its language's tools leave."""
        self._check_room(given)
        await self.add(given)
        origins = self.origins
        origins.given = (origins.given | given.keys()) & self.known.keys()
        origins.patterns = tuple(dict.fromkeys([*origins.patterns, *language.executor.products]))
        self.adopt(origins)

    def adopt(self, origins: Origins) -> None:
        self.origins, self.products = origins, Products(origins, self._leftovers)

    async def add(self, files: Mapping[str, File], *, in_place: bool = False) -> None:
        if files:
            placed = {self._root + path: file for path, file in files.items()}
            await self.sandbox.write(placed, in_place=in_place)
            await in_thread(self._record, files)

    async def remove(self, paths: Sequence[str]) -> None:
        """Removes files, and folders with all that is in them. A folder's path ends in a slash."""
        if paths:
            await remove_files(self.sandbox, [self._root + path.rstrip("/") for path in paths])
            gone = {path.rstrip("/") for path in paths}
            present = [*self.known, *self.links, *(path[:-1] for path in self.folders)]
            gone |= {p for p in present if any(each[:-1] in gone for each in folders_of(p))}
            self.known = {path: info for path, info in self.known.items() if path not in gone}
            self.folders = {p: mode for p, mode in self.folders.items() if p[:-1] not in gone}
            self.links.forget(gone)

    async def changes(self, *, built: bool = False, remember: bool = True) -> Changes:
        """Finds what has changed since it was last asked.

        With `built`, a compiler did that. Without `remember`, it is about to be undone.
        """
        if not self.sandbox.alive:
            return Changes(complete=False)
        if self.project or self.sandbox.has_files or self.source.is_named_in_code:
            own = await in_thread(self._watched) if self.known else []
            found = await survey(self.sandbox, own, self._leftovers, self._unchanged_digest)
            self.source.see_notes(found.notes)
            if self.project:
                rules = await own_rules(self.sandbox, self.project, found.files)
                self.project = self.project.with_rules(rules)
            changes = await in_thread(self._compare, found)
            await self._drop_programs(changes)
        else:
            changes = self._compare(found := Survey())
        if remember:
            self._remember(found)
            if self.project:
                await self.links.read_targets(self.sandbox, self._may_be_in_diff)
        if built:
            self.origins.built |= changes.files.keys()
        else:
            self.origins.built -= changes.files.keys()
        return changes

    def ignores(self, path: str) -> bool:
        """Whether it is a cache or a build's output, which nobody wants back."""
        return self.products.has(path, self.project)

    async def reset(self) -> None:
        """Readies it for another call. The last one's source goes, unless it was overwritten."""
        name = self.source.name
        await self.sandbox.tell(clear_call("" if name in self.known else name))
        self.source = Source(self.sandbox)

    def _check_room(self, files: Mapping[str, File]) -> None:
        """Refuses the host's files before any is sent, if they cannot fit beside what is here."""
        size = sum(file.size for file in files.values() if isinstance(file, HostFile))
        kept = sum(info.size for path, info in self.known.items() if path not in files)
        if size and size > (free := self._disk - kept):
            raise BadRequest(
                f"`files` has {show_size(size)}, and {show_size(max(free, 0))} of the workspace is "
                "free. The operator raises `disk` under [limits] in images.toml."
            )

    def _find_moves(self, found: Survey, project: Project) -> None:
        """Notes the files that were written or moved as one of the project's went."""
        missing = {*self.known, *self.links} - found.files.keys() - found.others
        if gone := [p for p in missing if p in project.files or self.products.may_be_moved(p)]:
            new = [p for p, info in found.files.items() if _was_written(info, self.known.get(p))]
            new += found.others.difference(self.links)
            self.products.find_moves(_digests(gone, self.known), _digests(new, found.files))

    async def _drop_programs(self, changes: Changes) -> None:
        """Leaves out the programs that a project's build has linked."""
        if self.project:
            new = {p: info for p, info in changes.files.items() if p not in self.project.files}
            for path in await programs_among(self.sandbox, new):
                self.origins.programs.add(path)
                del changes.files[path]

    def _may_be_in_diff(self, path: str) -> bool:
        return self.products.may_be_moved(path) or not self.ignores(path)

    def _record(self, files: Mapping[str, File]) -> None:
        self.links.forget(files)
        for path, file in files.items():
            if file.kind == "link":
                self.links.add(path, file.link)
                self.known.pop(path, None)
            elif file.kind == "file":
                self.known[path] = FileInfo.of(self._root + path, file)
            elif file.kind == "folder":
                self.folders[path] = file.mode

    def _watched(self) -> list[FileInfo]:
        """The files that are checked for a write that their stamps would not show."""
        return [info for path, info in self.known.items() if info.digest and not self.ignores(path)]

    def _unchanged_digest(self, path: str, info: FileInfo) -> str | None:
        """Spares digesting every file at each call."""
        known = self.known.get(path)
        if not (known and info.stamp and info.stamp == known.stamp):
            return None
        is_same = info.checksum == known.checksum if info.checksum else self.ignores(path)
        return known.digest if is_same else None

    def _compare(self, found: Survey) -> Changes:
        found.files = {
            path: info
            for path, info in found.files.items()
            if not self.source.is_at(path, info, is_new=path not in self.known)
        }
        found.others.discard(self.source.name)
        changed = _changed(found.files, self.known)
        if not found.complaint:
            self.products.forget(changed, found.files)
        self.products.find_folders(changed, found.files)
        if self.project:
            self._find_moves(found, self.project)
        files = {path: info for path, info in changed.items() if not self.ignores(path)}
        others = found.others.difference(self.links, found.links if self.project else ())
        return Changes(
            files,
            _further(_changed(found.temporary, self._temporary), files),
            found.notes,
            sorted(path for path in others if not self.ignores(path)),
            sorted(found.too_deep - self.unseen),
            sorted(path for path in found.unreadable if not self.ignores(path)),
            not found.complaint,
        )

    def _remember(self, found: Survey) -> None:
        kept = self.known if found.complaint else found.unreadable & self.known.keys()
        self.known = {path: self.known[path] for path in kept} | found.files
        self.links.forget(found.files if found.complaint else set(self.links) - found.others)
        self.links.see(found.others, found.links)
        self.folders = (self.folders if found.complaint else {}) | found.folders
        self.unlisted = {*self.known, *self.links} - found.files.keys() - found.others
        self._temporary, self.complaint = found.temporary, found.complaint
        self.unseen = found.too_deep | found.unreadable - found.temporary.keys()


def _digests(paths: Iterable[str], files: FileInfos) -> dict[str, str | None]:
    return {path: files[path].digest if path in files else None for path in paths}


def _was_written(now: FileInfo, before: FileInfo | None) -> bool:
    return not (before and now.same_as(before) and before.stamp in (None, now.stamp))


def _changed(now: FileInfos, before: FileInfos) -> FileInfos:
    return {path: now[path] for path in sorted(now) if not now[path].same_as(before.get(path))}


def _further(temporary: FileInfos, files: FileInfos) -> FileInfos:
    """The files in /tmp that were not also copied to the workspace, under names that are free."""
    copied = {(name_of(path), info.digest) for path, info in files.items()}
    further = {}
    for name, info in temporary.items():
        if not info.digest or (name_of(name), info.digest) not in copied:
            while name in files:
                name = f"_{name}"
            further[name] = info
    return further
