"""What a package registry declares about itself."""

import inspect
import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

from onyx.installer.imports import Imports
from onyx.installer.project import Manifests
from onyx.installer.site import Site
from onyx.util.scripts import read_support_file


class Installer:
    """Says where a registry is and what to run for its packages. The gate does the fetching.

    `name`, `urls`, `requirement`, `variables` and a steps.sh make a whole installer.
    """

    name: str
    """What an executor gives as its `installer`."""

    urls: Sequence[str]
    """How the registry's addresses start. The first is the index, which a mirror stands in for."""

    requirement: str
    """Matches a name, as group 1, and perhaps a version. Never a URL, a path or an option."""

    example: str = ""
    """A requirement that shows a model the form."""

    manifests: Sequence[str] = ()
    """The file that makes a folder a project, and then the others that its tool needs."""

    commands: Sequence[str] = ()
    """The programs that speak to the registry. A script that starts one gets the gate."""

    scripts: Sequence[str] = ("steps.sh",)
    """Files beside its own. The first has its steps, and the others appear in /onyx/installer."""

    symptoms: Mapping[str, str] = {}
    """Patterns for what its tools and programs print. `INSTALLER_SYMPTOMS` lists the keys."""

    imports = Imports()

    def variables(self, gate: str, authority: str) -> Mapping[str, str]:
        """What makes its tools use the gate at this address, and trust this certificate file."""
        raise NotImplementedError

    def canonical(self, name: str) -> str:
        """The one spelling of a name that the registry takes in several."""
        return name

    def tidy(self, spec: str) -> str:
        """The requirement that a loosely written one stands for."""
        return spec.strip()

    def hint_for(self, output: str) -> str | None:
        """As an executor's, but asked only while `packages` is switched on."""
        return None

    def has_step(self, name: str) -> bool:
        return bool(re.search(rf"(?m)^\s*{name} *\(\)".encode(), self.files[0]))

    @cached_property
    def site(self) -> Site:
        return Site(self.urls, f"{self.name}_registry")

    @cached_property
    def project(self) -> Manifests:
        return Manifests(self.manifests)

    @cached_property
    def files(self) -> list[bytes]:
        """The contents of its `scripts`."""
        folder = Path(inspect.getfile(type(self))).parent
        return [read_support_file(folder / name) for name in self.scripts]


INSTALLER_SYMPTOMS = {
    "progress": "A line of its tool's that a waiting caller is shown",
    "error": "The start of a line with which its tool explains a failure",
    "unknown": "Its tool finds no such package or version",
    "wrong_hash": "Its tool finds that a file does not have its hash",
    "by_url": "Its tool is refused a dependency on a repository or a URL",
    "no_import": "A program misses a module, which group 1 names",
    "no_package": "A program or a tool misses a package, which group 1 names",
    "not_installed": "A project's command fails for want of its dependencies",
}
