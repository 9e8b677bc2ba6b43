"""What a kept session consists of. Its names and shapes are a stored format."""

import hashlib
import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Annotated, Any, Literal, NamedTuple, Self, TypeVar

from pydantic import Field

from onyx.model import File
from onyx.run.request.parse import adapter_for
from onyx.run.resolve.earlier import Settled
from onyx.run.resolve.needs import Folder, Needs
from onyx.util.units import KIB
from onyx.workspace.products import Origins

T = TypeVar("T")

BLOCK = 4 * KIB
"""What a disk may spend on a file beyond its size."""


class Entry(NamedTuple):
    kind: Literal["file", "folder", "link", "pipe"]
    mode: Annotated[int, Field(ge=0, le=0o7777)]
    size: int
    content: str
    """A file's MD5, or a link's target."""
    modified: Annotated[str, Field(pattern=r"^(\d{1,10}(\.\d{1,10})?)?$")]

    @classmethod
    def of(cls, file: File) -> Self:
        content = file.digest if file.kind == "file" else file.link
        return cls(file.kind, file.mode, file.size, content, file.modified)


def name_for(path: str, entry: Entry) -> str:
    """Its content's name on disk.

    The path is part of it, since two different files can be made to have one MD5.
    """
    return hashlib.sha256(f"{entry.content} {path}".encode(errors="surrogatepass")).hexdigest()[:32]


@dataclass(frozen=True)
class Packages:
    """One installer's. The earlier scripts are left out, since they may hold secrets."""

    named: dict[str, str]
    folders: dict[str, Folder]
    has_program: bool

    @classmethod
    def of(cls, needs: Needs) -> Self:
        return cls(dict(needs.named), dict(needs.folders), needs.has_program)

    @property
    def needs(self) -> Needs:
        return Needs(self.named, self.folders, has_program=self.has_program)


@dataclass(frozen=True)
class Manifest:
    project: str | None = None
    versions: dict[str, str] = field(default_factory=dict)
    packages: dict[str, Packages] = field(default_factory=dict)
    own: dict[str, Entry] = field(default_factory=dict)
    base: dict[str, Entry] = field(default_factory=dict)
    origins: Origins = field(default_factory=Origins)
    """These three are as in `Snapshot`, and the next two as in `History`."""
    offered: dict[str, list[Entry | None]] = field(default_factory=dict)
    moved: dict[str, str] = field(default_factory=dict)
    unsaved: list[str] = field(default_factory=list)
    """The paths whose last change could not be kept."""

    @classmethod
    def parse(cls, text: bytes) -> "Manifest":
        """Raises ValueError. A name that is not UTF-8 has surrogates, which only `json` takes."""
        manifest: Manifest = adapter_for(Manifest).validate_python(json.loads(text))
        return manifest

    def encode(self) -> bytes:
        def plain(value: Any) -> object:
            if isinstance(value, set | frozenset):
                return sorted(value)
            return {each.name: getattr(value, each.name) for each in fields(value)}

        return json.dumps(self, default=plain, separators=(",", ":")).encode()

    @cached_property
    def sizes(self) -> dict[str, int]:
        """The room that each of its contents takes, by its name on disk."""
        return {name_for(path, entry): entry.size + BLOCK for path, entry in self.with_content()}

    @property
    def is_worth_keeping(self) -> bool:
        return bool(self.own or self.project or self.packages or self.unsaved)

    @property
    def settled(self) -> Settled:
        needs = {installer: each.needs for installer, each in self.packages.items()}
        return Settled(self.project, dict(self.versions), needs)

    def with_settled(self, settled: Settled) -> Self:
        packages = {name: Packages.of(needs) for name, needs in settled.needs.items() if needs}
        project = str(settled.root) if settled.root else None
        return replace(self, project=project, versions=dict(settled.versions), packages=packages)

    def with_content(self) -> Iterator[tuple[str, Entry]]:
        """Every entry that has a file of its own on disk."""
        offers = ((path, each) for path, versions in self.offered.items() for each in versions)
        for path, entry in (*self.own.items(), *self.base.items(), *offers):
            if entry and entry.size:
                yield path, entry

    def but_for(self, paths: Collection[str], other: "Manifest") -> Self:
        """The same, with these paths as the other has them."""

        def mixed(ours: dict[str, T], theirs: dict[str, T]) -> dict[str, T]:
            kept = {path: each for path, each in ours.items() if path not in paths}
            return kept | {path: theirs[path] for path in paths if path in theirs}

        own, base = mixed(self.own, other.own), mixed(self.base, other.base)
        return replace(self, own=own, base=base, offered=mixed(self.offered, other.offered))

    def differences(self, other: "Manifest") -> set[str]:
        """The paths at which the two would give different workspaces."""
        pairs = (self.own, other.own), (self.base, other.base)
        return {path for ours, theirs in pairs for path, _ in ours.items() ^ theirs.items()}
