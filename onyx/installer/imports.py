"""Which packages a program's imports stand for."""

import re
import tomllib
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

from onyx.model import Extras


class Imports:
    """Knows no import. An installer's subclass finds them in source, and has a table of them."""

    suffixes: tuple[str, ...] = ()
    """Those of the files that import the registry's packages."""

    def __init__(self, table: Path | None = None, canonical: Callable[[str], str] = str) -> None:
        self._path, self._canonical = table, canonical

    def found(self, code: str, *, script: bool) -> Iterable[str]:
        """The names that this source imports, or the source that this shell script quotes."""
        return ()

    def declared(self, code: str) -> list[str]:
        """The requirements that this source states."""
        return []

    def own_files(self, name: str) -> str:
        """A pattern for the paths, each with a slash in front, of a module of this name."""
        return f"/{re.escape(name)}/"

    def is_built_in(self, name: str, version: str) -> bool:
        """Whether no package is needed, or could help, for this import on this toolchain."""
        return False

    def in_image(self, extras: Extras) -> set[str]:
        """The packages among an image's extras."""
        return set()

    @cached_property
    def table(self) -> dict[str, Any]:
        return tomllib.loads(self._path.read_text("utf-8")) if self._path else {}

    @cached_property
    def providers(self) -> dict[str, list[str]]:
        """For each well-known import, the packages that have it. The first is the usual one."""
        listed = {name: name for name in self.table.get("same", "").split()}
        listed |= self.table.get("named", {})
        return {name: list(map(self._canonical, listed[name].split())) for name in listed}

    def package_meant(self, name: str, *, versioned: bool) -> str:
        """The package that a name in `packages` stands for, since it may be an import's name."""
        if versioned and name in self.table.get("homonyms", ()):
            return name
        return self._by_import.get(name, name)

    def usual(self, package: str, name: str = "") -> str:
        """The requirement that a package stands for by itself, or when it is got for an import."""
        endings: dict[str, str] = self.table.get("usual", {})
        return package + endings.get(self._canonical(name), endings.get(package, ""))

    @cached_property
    def _by_import(self) -> dict[str, str]:
        return {self._canonical(name): packages[0] for name, packages in self.providers.items()}
