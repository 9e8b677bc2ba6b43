"""Tells what a build or an installer left in a workspace from what a caller wants back."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import PurePosixPath

from onyx.model import digest
from onyx.sandbox.sandbox import Sandbox
from onyx.util.units import within
from onyx.workspace.filter import MARKERS
from onyx.workspace.project import Project
from onyx.workspace.transfer import FileInfos, stream_files
from onyx.workspace.tree import folders_holding, folders_of, name_of, parent_of
from onyx.workspace.withheld import GENERATED, IGNORED, any_of, is_litter

_FOLDERS = any_of("*.egg-info CMakeFiles .deps .libs autom4te.cache .nyc_output .turbo")
_IN_A_PROJECT = any_of(
    """
    *.[oa] *.l[oa] *.so *.so.* *.gcda *.gcno *.class *.pyc *.tsbuildinfo .coverage .eslintcache
    Cargo.lock package-lock.json pnpm-lock.yaml yarn.lock uv.lock poetry.lock pdm.lock
    CMakeCache.txt cmake_install.cmake CTestTestfile.cmake
    CTestCostData.txt LastTest*.log
    """
)
_IF_IGNORED = any_of("build dist target coverage htmlcov .cache")
_EMPTY = digest(b"")
_PROGRAM = b"\x7fELF"


class Products:
    """No file of a project's own is ever one."""

    def __init__(self) -> None:
        self.files: set[str] = set()
        """Those that are known to be products, whatever their names."""
        self._folders: set[str] = set()
        self._perhaps_moved: set[str] = set()

    def folders(self, project: Project) -> list[str]:
        """Those that hold nothing else."""
        return sorted(self._folders - project.files.keys())

    def may_be_moved(self, path: str) -> bool:
        """Whether it came as a file of the project's went, and may be that very file."""
        return path in self._perhaps_moved

    def find_moves(self, gone: Mapping[str, str | None], new: Mapping[str, str | None]) -> None:
        """Notes the new files that may be ones that are gone. Both give each path's digest.

        A build's older copy of a deleted file is no move of it. A tool's own folder gets so many
        files that only those with the name, the suffix or the content of one are compared.
        """
        traits = {trait for path in gone for trait in _traits(path, gone[path])}
        names, contents = set(map(name_of, gone)), set(gone.values()) - {_EMPTY, None}
        destinations = {parent_of(path) for path in new if new[path] in contents}
        for path, content in new.items():
            if content == _EMPTY:
                fits = name_of(path) in names and parent_of(path) in destinations
            else:
                fits = not is_litter(path) and self._folders.isdisjoint(folders_of(path))
            if fits or traits & _traits(path, content):
                self._perhaps_moved.add(path)

    def find_folders(
        self, new: Collection[str], present: Collection[str], given: Collection[str]
    ) -> None:
        """Notes the folders that a tool has named or marked as its own."""
        for path in new:
            *folders, name = path.split("/")
            depth = next((n + 1 for n, each in enumerate(folders) if _FOLDERS.match(each)), 0)
            # CMake can build in the source.
            if name in MARKERS and f"{parent_of(path)}CMakeLists.txt" not in present:
                depth = len(folders)
            own = "".join(f"{each}/" for each in folders[:depth])
            if own not in ("", *self._folders) and not any(p.startswith(own) for p in given):
                self._folders.add(own)

    def forget(self, changed: Collection[str], present: Iterable[str]) -> None:
        """Forgets the products that are gone or replaced, since work may take their names."""
        self.files.difference_update(changed)
        if self._folders:
            self._folders &= folders_holding(path for path in present if path not in changed)

    def has(self, path: str, project: Project | None) -> bool:
        if project and path in project.files:
            return False
        for folder in folders_of(path):
            if folder in self._folders and not (project and folder in project.files):
                return True
        if is_litter(path) or not project:
            return is_litter(path)
        if path in self.files or has_products_name(path):
            return True
        folders, reason = path.split("/")[:-1], project.withholds(path)
        return reason == GENERATED or (reason == IGNORED and any(map(_IF_IGNORED.match, folders)))


def has_products_name(path: str) -> bool:
    return bool(_IN_A_PROJECT.match(name_of(path)))


def _traits(path: str, content: str | None) -> set[str]:
    """What a moved file is likely to keep. An empty one is known only with its folder."""
    *folders, name = path.split("/")
    if ".git" in folders:
        return set()
    if content == _EMPTY:
        return {"/".join([*folders[-1:], name])}
    suffix = "" if is_litter(path) else PurePosixPath(name).suffix
    return {content or name, name, suffix or name}


async def programs_among(sandbox: Sandbox, files: FileInfos) -> list[str]:
    """Those that a linker has made. Their names do not tell."""
    executable = {path: info for path, info in files.items() if info.executable}
    starts = dict[str, bytes]()

    def keep_start(path: str, data: bytes) -> None:
        starts[path] = (starts.get(path, b"") + data[:8])[:8]

    await stream_files(sandbox, within(executable, sandbox.spec.container.disk), keep_start)
    return [path for path, start in starts.items() if start.startswith(_PROGRAM)]
