"""One language as the rest of Onyx sees it: an executor and the operator's settings for it."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from onyx.config.language import DocumentsTable, LanguageSettings, VersionTable
from onyx.config.load import bundled_dir, read_text
from onyx.config.schema import Limits
from onyx.executor import Executor
from onyx.installer import Installer, names
from onyx.languages.leftovers import Leftovers
from onyx.model import (
    BadRequest,
    ContainerSpec,
    DebianRecipe,
    Extras,
    File,
    Files,
    ImageSpec,
    Mount,
    SandboxSpec,
)
from onyx.util.scripts import read_support_file
from onyx.util.time_zone import host_time_zone
from onyx.util.units import MIB

WORKSPACE_LINKS = ("/mnt/data", "/mnt/user-data/outputs")
"""Where models write out of habit, as the hosted tools have them do."""
_TMP_LINKS = ("/large_tool_results", "/conversation_history")
"""Where deepagents puts what is too long for a model, whichever sandbox it has."""

# These libraries would start a thread for each of the host's cores and hit the process cap.
_THREAD_COUNTS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "GOMAXPROCS")


class Effects(NamedTuple):
    """What a call may do beyond its sandbox, as clients are told."""

    read_only: bool = True
    destructive: bool = False
    idempotent: bool = True
    external: bool = False


@dataclass(frozen=True, eq=False)
class Language:
    executor: Executor
    settings: LanguageSettings
    origin: Path
    """The file that defines it."""

    installer: Installer | None = None
    leftovers: Leftovers = field(default=Leftovers(()))
    """Those of every language."""
    workdir: str = "/workspace"
    stated_version: str = ""
    variant: str = ""
    """Its name among its language's `versions`, unless it is the default."""
    background: tuple[str, ...] = ()
    """A command that is started before the code, and may go on running beside it."""
    source_mode: int = 0o644
    required_files: Mapping[str, str] = field(default_factory=dict)
    """What every call must have in `files`: each name, and what it is for."""
    takes_other_files: bool = True
    effects: Effects = field(default_factory=Effects)
    warnings: tuple[str, ...] = ()
    """Every call is told these."""
    notes: tuple[str, ...] = ()
    """Only `onyx doctor` shows these."""
    is_interim: bool = False

    @property
    def name(self) -> str:
        return self.executor.name

    @property
    def toolchain(self) -> str:
        """The name of the language whose image and versions it has."""
        return self.settings.image_of or self.name

    @property
    def is_bundled(self) -> bool:
        return self.origin.parent.parent == bundled_dir() / "executors"

    @property
    def limits(self) -> Limits:
        return self.settings.limits

    @property
    def version(self) -> str:
        """The toolchain and version that the image's name gives: `perl 5.40` for perl:5.40-slim."""
        if self.stated_version or self.settings.dockerfile:
            return self.stated_version
        name, _, tag = self.image.base.partition("@")[0].rpartition("/")[2].partition(":")
        return f"{name} {tag.partition('-')[0]}".strip()

    @property
    def version_name(self) -> str:
        """What a call passes as `version` to get this very toolchain."""
        return self.variant or self.version.rpartition(" ")[2]

    @cached_property
    def versions(self) -> dict[str, "Language"]:
        """The same language on each of the other toolchains that images.toml lists for it."""

        def on(name: str, table: VersionTable) -> Language:
            settings = self.settings.model_copy(update=table.toolchain | {"versions": {}})
            return replace(self, settings=settings, variant=name, stated_version="")

        listed = self.settings.versions.items()
        return {name: on(name, table) for name, table in listed if name != self.version_name}

    def at(self, version: str) -> "Language":
        """The language on that version's toolchain, or on its default if none is given."""
        choices = {self.version_name: self, **self.versions, "": self}
        if version not in choices:
            listed = ", ".join(f'"{name}"' for name in choices if name)
            raise BadRequest(
                f"{self.name} has no version {version[:40]!r}. "
                + (f"Its versions are: {listed}." if listed else "Leave `version` out.")
            )
        return choices[version]

    @cached_property
    def interim(self) -> "Language | None":
        """The same without its programs for documents, to serve while those are downloaded."""
        if not (extras := self.settings.extras).has_documents:
            return None
        fewer = extras.model_copy(update={"documents": DocumentsTable()})
        return replace(
            self, settings=self.settings.model_copy(update={"extras": fewer}), is_interim=True
        )

    def version_for(self, errors: str) -> "Language | None":
        """Another of its versions, if one is known not to give these errors."""
        for name, other in self.versions.items():
            own = self.settings.versions[name].suggest_on
            patterns = self.executor.suggest_on.get(name, ()) if own is None else own
            if any(re.search(pattern, errors) for pattern in patterns):
                return other
        return None

    def symptom(self, name: str) -> str:
        """Its executor's or its installer's pattern of this name, or one that matches nothing."""
        of_installer = self.installer.symptoms if self.installer else {}
        return self.executor.symptoms.get(name) or of_installer.get(name) or "(?!)"

    @property
    def runs_scripts(self) -> bool:
        """Whether its code is a shell script, even without `shell`."""
        return self.executor.source.endswith(".sh")

    @property
    def tools(self) -> set[str]:
        """Commands that its image is known to have. Most packages are named for theirs."""
        extras = self.settings.extras
        for_documents = extras.documents.tools if extras.has_documents else ()
        return {*self.settings.tools, *for_documents, *self.image.extras.system}

    @cached_property
    def packages(self) -> dict[str, str]:
        """Those that images.toml lists, which every call gets."""
        return names.parse(self.installer, self.settings.packages) if self.installer else {}

    @cached_property
    def preinstalled(self) -> set[str]:
        """The packages that its image has."""
        return self.installer.imports.in_image(self.image.extras) if self.installer else set()

    def lacking(self, packages: Mapping[str, str]) -> dict[str, str]:
        """Those that have to be fetched: all but the image's own, named without a version."""
        return {name: spec for name, spec in packages.items() if spec not in self.preinstalled}

    @cached_property
    def image(self) -> ImageSpec:
        dockerfile, table = self.settings.dockerfile, self.settings.debian
        debian = DebianRecipe(table.suite, table.packages) if table else None
        if dockerfile:
            image = ImageSpec.to_build(self.name, dockerfile, read_text(dockerfile), debian)
        else:
            image = ImageSpec(self.name, self.settings.image or "", debian=debian)
        extras = self.settings.extras.in_all()
        system = tuple(sorted({*extras.system, *self.settings.system}))
        return replace(
            image,
            setup=self._support if "prepare.sh" in dict(self._support) else (),
            extras=Extras(system, extras.components, extras.wheels),
            first_extras=self.interim.image.extras if self.interim else None,
            version=self.variant,
            links=self._links,
        )

    @cached_property
    def sandbox(self) -> SandboxSpec:
        """The sandbox for a call, with whatever the operator has granted."""
        settings, disk = self.settings, self.limits.disk
        container = ContainerSpec(
            self.image,
            **self.limits.model_dump(include={"cpus", "memory", "processes", "open_files", "disk"}),
            workdir=self.workdir,
            tmpfs=((self.workdir, disk), ("/tmp", disk), ("/onyx", disk + 2 * self.limits.input)),
            env=tuple(self._environment().items()),
            mounts=tuple(Mount("bind", str(each.source), each.target) for each in settings.mounts),
            network=settings.network,
            root="root" in settings.grant,
            writable_root="writable-root" in settings.grant,
            capabilities=tuple(settings.capabilities),
        )
        return SandboxSpec(container, self._support, tuple(self.executor.launcher))

    def plain_sandbox(self, **limits: float) -> SandboxSpec:
        """A sandbox for Onyx's own work: this toolchain, other limits, and nothing granted."""
        bare = LanguageSettings(limits=self.limits.model_copy(update=limits))
        plain = Language(self.executor, bare, self.origin).sandbox
        return SandboxSpec(replace(plain.container, image=self.image), plain.support)

    def as_shell(self, **limits: float) -> "Language":
        """The same image and lock-down, but running sh scripts, and perhaps with other limits."""
        shell = Executor()
        shell.name, shell.support, shell.env = self.name, self.executor.support, self.executor.env
        shell.source, shell.run = "script.sh", ("sh", "script.sh")
        changed = self.limits.model_copy(update=limits)
        settings = self.settings.model_copy(update={"limits": changed})
        return Language(shell, settings, self.origin, workdir=self.workdir)

    @property
    def _links(self) -> tuple[tuple[str, str], ...]:
        """Those that are in no mount's way, since that would follow the link."""
        taken = [self.workdir, *(mount.target for mount in self.settings.mounts)]
        links = dict.fromkeys(WORKSPACE_LINKS, self.workdir) | dict.fromkeys(_TMP_LINKS, "/tmp")
        return tuple(
            (place, target)
            for place, target in links.items()
            if not any(PurePosixPath(each).is_relative_to(place) for each in taken)
        )

    @cached_property
    def _support(self) -> Files:
        if not self.executor.support:
            return ()
        folder = (self.origin.parent / self.executor.support).resolve()
        return tuple(
            (path.relative_to(folder).as_posix(), File(read_support_file(path), mode=0o755))
            for path in sorted(folder.rglob("*"), key=lambda path: path.parts)
            if path.is_file() and "__pycache__" not in path.parts
        )

    def _environment(self) -> dict[str, str]:
        cpus = str(math.ceil(self.limits.cpus))
        return {
            "HOME": "/tmp",
            "USER": "sandbox",
            "LANG": "C.UTF-8",
            "LC_ALL": "C.UTF-8",
            "TZ": host_time_zone(),
            "ONYX_CPUS": cpus,
            "ONYX_MEMORY_MIB": str(self.limits.memory // MIB),
            **dict.fromkeys(_THREAD_COUNTS, cpus),
            **self.executor.env,
            **self.settings.variables,
        }
