"""What to start: an image, a container of it, and the sandbox in that container.

They are frozen and hashable, so equal specs mean interchangeable sandboxes.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, NamedTuple, Self

from onyx.model.files import File

Files = tuple[tuple[str, File], ...]


class DebianRecipe(NamedTuple):
    """The Debian packages that stand in for an image where no registry can be reached."""

    suite: str
    packages: tuple[str, ...]


class Extras(NamedTuple):
    """What is added to a toolchain, in the one step after it that has a network."""

    system: tuple[str, ...] = ()
    components: tuple[str, ...] = ()
    wheels: tuple[str, ...] = ()


@dataclass(frozen=True)
class ImageSpec:
    name: str
    base: str
    """The toolchain image, before Onyx prepares it."""
    dockerfile: Path | None = None
    debian: DebianRecipe | None = None
    setup: Files = ()
    """A prepare.sh and the files beside it, if the image needs one."""
    extras: Extras = field(default_factory=Extras)
    first_extras: Extras | None = None
    """Those of its extras that are added in a step of their own, which a smaller image shares."""
    version: str = ""
    """Which of its language's versions it is, unless it is the default."""
    links: tuple[tuple[str, str], ...] = ()
    """Symbolic links to make in it: each place, and its target."""

    @property
    def label(self) -> str:
        """As `onyx pull` takes it."""
        return f"{self.name}@{self.version}" if self.version else self.name

    @property
    def smaller(self) -> Self | None:
        """The same image with only its first extras."""
        first = self.first_extras
        return replace(self, extras=first, first_extras=None) if first else None

    @classmethod
    def to_build(cls, name: str, dockerfile: Path, text: str, debian: DebianRecipe | None) -> Self:
        """The image that a Dockerfile builds. Its base's name changes when the text does."""
        digest = hashlib.sha256(f"{dockerfile}\n{text}".encode()).hexdigest()
        return cls(name, f"localhost/onyx-built/{name}:{digest[:12]}", dockerfile, debian)


class Route(NamedTuple):
    """What the container that adds an image's extras needs to reach them as the operator does."""

    network: Literal["enabled", "host"]
    files: Mapping[str, File]
    """variables.sh and certificates.pem"""


class Mount(NamedTuple):
    kind: Literal["bind", "volume"]
    source: str
    target: str
    writable: bool = False


@dataclass(frozen=True)
class ContainerSpec:
    """All that a backend is told. Every default is the tightest choice."""

    image: ImageSpec
    cpus: float
    memory: int
    processes: int
    open_files: int
    disk: int
    workdir: str
    tmpfs: tuple[tuple[str, int], ...]
    """The writable folders and their sizes. All of them are in memory."""
    env: tuple[tuple[str, str], ...]
    mounts: tuple[Mount, ...] = ()
    network: Literal["none", "restricted", "enabled"] = "none"
    root: bool = False
    writable_root: bool = False
    capabilities: tuple[str, ...] = ()


@dataclass(frozen=True)
class SandboxSpec:
    container: ContainerSpec
    support: Files = ()
    """What appears in /onyx/support."""
    launcher: tuple[str, ...] = ()
    """A runtime that starts before the code arrives."""
