"""What a call wishes of a project's packages, and the order that the real tool gets for them."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from onyx.installer.sources import Sources
from onyx.util.words import without_passwords

_COMMAND = re.compile(
    r"""(?:^|[;&|(`{]|\b(?:then|do|else|if|time|exec|env|sudo|timeout\ \w++|-c\ ['"]))
    [ \t@!-]*+(?:\w++=\S{0,200}+[ \t]++){0,9}+(?:[\w./]{1,99}\ -m\ (?=[a-z]))?
    (?=(?:[\w.~$-]*+/)*+([\w.-]++))""",
    re.MULTILINE | re.VERBOSE,
)


def commands_in(script: str) -> set[str]:
    """The programs that a shell script seems to start."""
    return set(_COMMAND.findall(script))


@dataclass(frozen=True)
class Wish:
    sources: Sources
    script: str = ""
    """The shell scripts that are to use the packages. They stay on the host."""
    for_program: bool = False
    """Whether code that Onyx itself builds or runs is to use them."""
    extras: Sequence[str] = ()
    overridden: Mapping[str, str] = field(default_factory=dict)
    """The packages that the call names with a version, and how it names them."""
    registries: Sequence[str] = ()
    """The addresses that mean Onyx's registry: the public one's, and the operator's mirrors."""
    surveyed: str = ""
    """What the installer's `survey` step printed."""

    @cached_property
    def commands(self) -> set[str]:
        return commands_in(self.script)

    @property
    def users(self) -> dict[str, str]:
        """As an order's variables: whether a `script` and a `program` are to use the packages."""
        return {
            "script": "yes" if self.script else "",
            "program": "yes" if self.for_program else "",
        }


@dataclass
class Order:
    """All that the fetching and building steps see of a project, and what the host knows beside."""

    folder: str = ""
    files: dict[str, bytes] = field(default_factory=dict)
    placeholders: dict[str, bytes] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)

    names: set[str] = field(default_factory=set)
    """The packages that it asks for, as `allow` sees them."""
    nearby: set[str] = field(default_factory=set)
    """Those that manifests outside its folder ask for, to which a local dependency may lead."""
    versioned: dict[str, str] = field(default_factory=dict)
    """The names for which the image's own version will not simply do, with what is asked."""
    own: set[str] = field(default_factory=set)
    """The project's own packages, for which no registry's copy may stand in."""
    tools: set[str] = field(default_factory=set)
    """The packages that its steps fetch for their own work."""
    is_locked: bool = False
    may_stray: bool = False
    """Whether a lock or a setting can make its tool fetch what no package needs."""
    is_unread: bool = False
    """Whether it may ask for other packages than `names`."""
    left_out: list[str] = field(default_factory=list)

    def add_names(self, manifest: str, names: Iterable[str]) -> None:
        (self.names if manifest.startswith(self.folder) else self.nearby).update(names)

    def leave_out(self, what: str, why: str = "not from the registry") -> None:
        if (entry := f"{without_passwords(what)[:80]} ({why})") not in self.left_out:
            self.left_out.append(entry)


class Toolchain(NamedTuple):
    """A project's wish for a version."""

    source: str
    text: str
    accepts: Callable[[str], bool]
    """Whether some release of a version, such as 3.11 or 20, would do."""


class Manifests:
    """Passes these files on unread. A subclass reads them, for `allow` and for workspaces."""

    isolating = "(?!)"
    """Matches in a script that makes an environment which lacks the image's own packages."""

    def __init__(self, names: Sequence[str], top: str = "", others: str = "") -> None:
        """`top` matches further files that make a project, and `others` any more to be read."""
        self.described = names[0] if names else "manifest that this language reads"
        self._top = "|".join(filter(None, [*map(re.escape, names[:1]), top])) or "(?!)"
        any_name = "|".join(filter(None, [self._top, *map(re.escape, names), others]))
        self.readable = rf"(?:.*/)?(?:{any_name})"
        """Matches the paths of all that its methods may read."""

    def is_in(self, paths: Iterable[str], folder: str = "") -> bool:
        return any(map(re.compile(f"{re.escape(folder)}(?:{self._top})").fullmatch, paths))

    def order(self, wish: Wish) -> Order:
        """What the real tool is to be given, to get a project's packages."""
        files = wish.sources.copies(self.readable)
        return Order(wish.sources.folder, files, variables=wish.users, is_unread=True)

    def survey(self, sources: Sources) -> list[str] | None:
        """If only the project's own code can say what it needs, the packages for asking it."""
        return None

    def toolchain(self, sources: Sources) -> list[Toolchain]:
        """What the project asks of its toolchain's version, from the most to the least exact."""
        return []

    def installing(self, module: str, paths: Collection[str]) -> str | None:
        """If a missing module is the project's own, a script that installs the project."""
        return None
