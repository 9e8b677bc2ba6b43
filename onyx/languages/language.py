"""One language as the rest of Onyx sees it: an executor and the operator's settings for it."""

import hashlib
import math
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Literal, Self

from onyx.archive import File
from onyx.config.language import LanguageSettings
from onyx.config.load import read_text
from onyx.config.schema import Limits
from onyx.executor import Executor
from onyx.languages.traits import Traits
from onyx.packages.names import parse_packages
from onyx.scripts import read_support_file
from onyx.units import MIB

# These libraries would start a thread for each of the host's cores and hit the process cap.
_THREAD_COUNTS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "GOMAXPROCS")


@dataclass(frozen=True, eq=False)
class Language:
    executor: Executor
    settings: LanguageSettings
    origin: Path
    """The file that defines it."""

    workspace: str = "/workspace"
    traits: Traits = field(default_factory=Traits)
    cache: tuple[str, Literal["ro", "rw"]] | None = None
    """The package cache's volume and how it is mounted, for a sandbox that sees it."""

    @property
    def name(self) -> str:
        return self.executor.name

    @property
    def limits(self) -> Limits:
        return self.settings.limits

    @cached_property
    def image(self) -> str:
        """The toolchain image, before Onyx prepares it."""
        if dockerfile := self.settings.dockerfile:
            recipe = f"{dockerfile}\n{read_text(dockerfile)}".encode()
            return f"localhost/onyx-built/{self.name}:{hashlib.sha256(recipe).hexdigest()[:12]}"
        return self.settings.image or ""

    @property
    def version(self) -> str:
        """The toolchain and version that the image's name gives: `gcc 12` for gcc:12-bookworm."""
        if self.traits.version or self.settings.dockerfile:
            return self.traits.version
        name, _, tag = self.image.partition("@")[0].rpartition("/")[2].partition(":")
        return f"{name} {tag.partition('-')[0]}".strip()

    @cached_property
    def packages(self) -> dict[str, str]:
        """Those that images.toml lists, which every call gets."""
        listed = self.settings.packages
        return parse_packages(self.executor.installer, listed) if listed else {}

    @cached_property
    def support(self) -> dict[str, File]:
        """The executor's support folder, by path within it."""
        if not self.executor.support:
            return {}
        folder = self.origin.parent / self.executor.support
        return {
            path.relative_to(folder).as_posix(): File(read_support_file(path), mode=0o755)
            for path in sorted(folder.rglob("*"), key=lambda path: path.parts)
            if path.is_file() and "__pycache__" not in path.parts
        }

    @property
    def scratch(self) -> dict[str, int]:
        """The sandbox's writable folders and their sizes. All of them are in memory."""
        disk = self.limits.disk
        return {self.workspace: disk, "/tmp": disk, "/onyx": disk + self.limits.input}

    @property
    def environment(self) -> dict[str, str]:
        cpus = str(math.ceil(self.limits.cpus))
        return {
            "HOME": "/tmp",
            "USER": "sandbox",
            "LANG": "C.UTF-8",
            "LC_ALL": "C.UTF-8",
            "ONYX_CPUS": cpus,
            "ONYX_MEMORY_MIB": str(self.limits.memory // MIB),
            **dict.fromkeys(_THREAD_COUNTS, cpus),
            **self.executor.env,
            **self.settings.variables,
        }

    def with_cache(self, volume: str) -> "Language":
        """Always the same object, since the pool tells its sandboxes apart by it."""
        return _with_cache(self, volume)

    def as_shell(self, **limits: float) -> Self:
        """The same image and lock-down, but running sh scripts, and perhaps with other limits."""
        shell = Executor()
        shell.name, shell.support, shell.env = self.name, self.executor.support, self.executor.env
        shell.source, shell.run = "script.sh", ("sh", "script.sh")
        settings = self.settings.model_copy(
            update={"limits": self.limits.model_copy(update=limits), "packages": ()}
        )
        return replace(self, executor=shell, settings=settings, traits=Traits())


@cache
def _with_cache(language: Language, volume: str) -> Language:
    return replace(language, cache=(volume, "ro"))
