"""What a request comes to on this server: its toolchain, packages, limits and sandbox."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from onyx.config.schema import Settings
from onyx.languages.language import Language
from onyx.model import SandboxSpec
from onyx.packages.cache import sandbox_with
from onyx.packages.package_set import PackageSet
from onyx.run.resolve.input import Case, Input
from onyx.run.resolve.needs import Needs
from onyx.workspace.hosted import HostedFiles
from onyx.workspace.project import Project


@dataclass(frozen=True, kw_only=True)
class Plan:
    settings: Settings
    language: Language
    caller: str | None = None
    """Who is calling over HTTP. A local client has the server to itself."""
    hosted: HostedFiles | None = None
    code: str = ""
    shell: bool = False
    args: tuple[str, ...] = ()
    cases: tuple[Case, ...] = ()
    seconds: float = 0
    input: Input = field(default_factory=lambda: Input(b"", {}))
    project: Project | None = None
    in_session: bool = False
    functions: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    """Each is async."""
    needs: Needs = field(default_factory=Needs)
    other_versions: tuple[str, ...] = ()
    """Those that the call could be told to use, since nothing rules them out."""
    warnings: tuple[str, ...] = ()
    is_plain: bool = False
    """Whether it is Onyx's own work, which gets nothing that the operator has granted."""

    @property
    def is_script(self) -> bool:
        return self.shell or self.language.runs_scripts

    @property
    def takes_packages(self) -> bool:
        return bool(self.language.installer and self.settings.packages.enabled)

    @cached_property
    def package_set(self) -> PackageSet:
        """What comes from the cache. It is false if that is nothing."""
        return self.set_for(self.needs)

    @cached_property
    def sandbox(self) -> SandboxSpec:
        """Only a sandbox that may need the package cache gets to see it."""
        spec = self.language.plain_sandbox() if self.is_plain else self.language.sandbox
        if self.in_session and not self.language.executor.run_in_session:
            spec = replace(spec, launcher=())  # Each call starts one, with that call's streams.
        if self.package_set or (self.in_session and self.takes_packages):
            return sandbox_with(self.settings.packages, spec)
        return spec

    def set_for(self, needs: Needs) -> PackageSet:
        language, declared = self.language, needs.declared
        named = {
            name: spec
            for name, spec in {**language.packages, **needs.named}.items()
            if not (name in declared and name == spec)
        }
        if not self.takes_packages:  # The image has all that is declared.
            return PackageSet(language, named)
        allow, others = self.settings.packages.allow, self.other_versions
        return PackageSet(language, named, needs.orders, needs.is_isolated, allow, others)
