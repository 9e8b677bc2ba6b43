"""Finds where a workspace differs from its project, and which of that belongs in the diff."""

from dataclasses import dataclass

from onyx.model import File
from onyx.workspace.history import Version
from onyx.workspace.project import Project
from onyx.workspace.tree import name_of
from onyx.workspace.workspace import Workspace


@dataclass(frozen=True)
class Edits:
    changed: dict[str, Version | None]
    """By path. None is a deletion."""
    if_moved: dict[str, Version]
    """New files that are outside the diff, unless they are deleted ones in a new place."""

    @property
    def present(self) -> list[str]:
        return [path for path, version in (self.changed | self.if_moved).items() if version]


def find_edits(workspace: Workspace, project: Project) -> Edits:
    """It looks at every file, so it belongs in a thread."""
    changed = {
        path: workspace.version(path)
        for path, file in project.files.items()
        if not workspace.has(path, file)
    }
    deleted = {path for path, version in changed.items() if not version}
    outside: dict[str, Version] = {}
    for path in sorted({*workspace.known, *workspace.links} - project.files.keys()):
        if version := workspace.version(path):
            (outside if is_outside(workspace, project, path) else changed)[path] = version
    if not deleted:
        return Edits(changed, {})

    names, largest = set(map(name_of, deleted)), max(_size(project.files[p]) for p in deleted)
    if_moved = {}
    for path, version in outside.items():
        size = workspace.known[path].size if path in workspace.known else len(version.content or "")
        if (source := workspace.history.moved.get(path)) in deleted:
            changed[path] = version
        elif source and project.holds_back(path):
            continue  # The user has applied that move.
        elif workspace.ignores(path) or path in workspace.origins.built:
            if workspace.products.may_be_moved(path) and size <= 2 * largest:
                if_moved[path] = version
        elif 0 < size <= 2 * largest or name_of(path) in names:  # All empty files are alike.
            if_moved[path] = version
    return Edits(changed, if_moved)


def _size(file: File) -> int:
    return file.size or len(file.link)


def is_outside(workspace: Workspace, project: Project, path: str) -> bool:
    """Whether a new file is withheld, ignored or a product."""
    return (
        workspace.ignores(path) or path in workspace.origins.built or bool(project.withholds(path))
    )


def withheld_work(workspace: Workspace, project: Project) -> list[str]:
    """New files that are outside the diff only for their folder's name."""
    return [
        path
        for path in sorted(workspace.known.keys() - project.files.keys() - workspace.origins.built)
        if project.may_be_work(path) and not workspace.products.is_a_tools(path, project)
    ]
