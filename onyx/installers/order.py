"""What a call wishes of a project's packages, and the order that the real tool gets for them."""

import json
import re
import tomllib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from posixpath import join, normpath
from typing import Any, NamedTuple

from onyx.model import BadRequest, File
from onyx.util.words import without_passwords

_COMMAND = re.compile(
    r"""(?:^|[;&|(`{]|\b(?:then|do|else|if|time|exec|env|sudo|timeout\ \w++|-c\ ['"]))
    [ \t@!-]*+(?:\w++=\S{0,200}+[ \t]++){0,9}+(?:[\w./]{0,99}python[\d.]*\ -m\ )?
    (?=(?:[\w.~$-]*+/)*+([\w.-]++))""",
    re.MULTILINE | re.VERBOSE,
)


def commands_in(script: str) -> set[str]:
    """The programs that a shell script seems to start."""
    return set(_COMMAND.findall(script))


class Sources:
    """The files that an installer may read, seen from the folder that has the manifest."""

    def __init__(self, files: Mapping[str, File], paths: Collection[str], folder: str = "") -> None:
        self.files, self.paths, self.folder = files, paths, folder
        self._read = [""]  # Shared with its views of other folders.

    def __contains__(self, name: str) -> bool:
        return self.folder + name in self.files

    def at(self, folder: str) -> "Sources":
        other = copy(self)
        other.folder = folder
        return other

    def matching(self, pattern: str) -> list[str]:
        """The names that match, in this folder or below."""
        match = re.compile(f"{re.escape(self.folder)}((?:{pattern}))").fullmatch
        return sorted(each[1] for each in map(match, self.files) if each)

    def folders(self, manifest: str, wildcards: Iterable[str]) -> list[str]:
        """The folders that have such a file and fit one of these, such as `packages/*`."""
        patterns = [normpath(join(self.folder, each, manifest)) for each in wildcards]
        return sorted(
            path.removesuffix(manifest)
            for path in self.files
            for each in patterns
            if fnmatchcase(path, each) and ("**" in each or path.count("/") == each.count("/"))
        )

    def workspace(self, members: Callable[["Sources"], list[str]]) -> "Sources":
        """The folder above this one that has it among its members, or else this one."""
        above = (self.at(self.folder[:end]) for end in range(len(self.folder)))
        roots = (each for each in above if each.folder[-1:] in ("", "/"))
        return next((each for each in roots if self.folder in members(each)), self)

    def copies(self, pattern: str) -> dict[str, bytes]:
        """The files of the whole workspace whose paths end like this."""
        match = re.compile(f"(?:.*/)?(?:{pattern})").fullmatch
        return {path: file.read() for path, file in self.files.items() if match(path)}

    def text(self, name: str) -> str:
        """Nothing if there is no such file. PowerShell's `pip freeze >` writes UTF-16."""
        if name not in self:
            return ""
        self._read[0] = self.folder + name
        content = self.files[self.folder + name].read()
        wide = content.startswith((b"\xff\xfe", b"\xfe\xff"))
        return content.decode("utf-16" if wide else "utf-8-sig", "replace").replace("\r\n", "\n")

    def toml(self, name: str) -> Any:
        return tomllib.loads(self.text(name))

    def json(self, name: str) -> Any:
        return json.loads(self.text(name) or "{}")

    @contextmanager
    def naming_faults(self) -> Iterator[None]:
        """Blames the file last read for whatever does not have the form that its tool asks for."""
        try:
            yield
        except (ValueError, TypeError, AttributeError, LookupError, RecursionError) as error:
            cause = (
                str(error)[:300] if isinstance(error, ValueError) else "a value has a wrong form"
            )
            raise BadRequest(f"{self._read[0]} cannot be read: {cause.rstrip('.')}.") from None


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
    versioned: dict[str, str] = field(default_factory=dict)
    """Those for which the image's own version will not simply do, with what is asked."""
    own: set[str] = field(default_factory=set)
    """The project's own packages, for which no registry's copy may stand in."""
    is_locked: bool = False
    left_out: list[str] = field(default_factory=list)

    def leave_out(self, what: str, why: str = "not from the registry") -> None:
        if (entry := f"{without_passwords(what)[:80]} ({why})") not in self.left_out:
            self.left_out.append(entry)


class Toolchain(NamedTuple):
    """A project's wish for a version."""

    source: str
    text: str
    accepts: Callable[[str], bool]
    """Whether some release of a version, such as 3.11 or 20, would do."""
