"""The packages that are fetched together, and kept under one key."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from onyx.installer import Installer, names
from onyx.installer.project import Order
from onyx.languages.language import Language
from onyx.util.words import short_list


@dataclass(frozen=True)
class PackageSet:
    language: Language
    packages: Mapping[str, str]
    orders: Sequence[Order] = ()
    """One for each of a project's folders."""
    is_isolated: bool = False
    """Whether its record is to have the image's own packages too."""
    allow: Sequence[str] | None = None
    other_versions: Sequence[str] = ()
    """Toolchains to send the caller to, rather than build what they have ready-made."""

    def __bool__(self) -> bool:
        return bool(self.specs or self.orders)

    def __str__(self) -> str:
        return short_list([*self.specs, *(["the project's packages"] if self.orders else [])], 50)

    @property
    def installer(self) -> Installer:
        assert self.language.installer
        return self.language.installer

    @cached_property
    def specs(self) -> list[str]:
        """Those that were named, and that the image lacks."""
        wanted = self.packages if self.is_isolated else self.language.lacking(self.packages)
        return sorted(wanted.values())

    @cached_property
    def key(self) -> str:
        """A set leaves out the dependencies that the image has, so it is that image's alone.

        Placeholders do not count, or a new test would have everything fetched again.
        """
        image = self.language.image
        orders = [
            [each.folder, each.variables, {path: _digest(each.files[path]) for path in each.files}]
            for each in self.orders
        ]
        scripts, preinstalled = list(map(_digest, self.installer.files)), image.extras.wheels
        facts: list[object] = [scripts, image.base, preinstalled, self.specs, orders]
        facts += [self.is_isolated, self.allow if self.checks_strays else None]
        return _digest(json.dumps(facts, sort_keys=True).encode())

    @property
    def checks_strays(self) -> bool:
        """Whether a project's files could bring in a package that the operator does not allow."""
        return self.allow is not None and bool(self.orders)

    @property
    def may_stray(self) -> bool:
        """Whether that could be any package, and not just one that has a name of the project's."""
        return self.checks_strays and any(order.may_stray for order in self.orders)

    @property
    def follows_releases(self) -> bool:
        """Whether it has a name with no version, or a project with no lock."""
        named = (names.split(self.installer, spec)[1] for spec in self.specs)
        is_bare = not all(any(map(str.isdigit, rest.partition(";")[0])) for rest in named)
        return is_bare or not all(order.is_locked for order in self.orders)

    @property
    def is_listed(self) -> bool:
        """Whether it is what images.toml lists for the language."""
        return self.key == PackageSet(self.language, self.language.packages).key


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]
