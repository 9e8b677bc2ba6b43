"""A project's files, as an installer may read them."""

import json
import re
import tomllib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from fnmatch import fnmatchcase
from posixpath import join, normpath
from typing import Any

from onyx.model import BadRequest, File

# It ends at the last @ before the path. In UTF-16, a zero byte stands between each two letters.
_LOGIN = re.compile(rb"""(:\0?/\0?/)(?:[^/\s"'<>]|'(?![,\]}])){1,4000}@""")


def without_logins(content: bytes) -> bytes:
    """Takes them out of web addresses. The gate would not pass them on, and packages' code runs."""
    return _LOGIN.sub(rb"\1", content)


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
        """The files of the whole workspace whose paths end like this, for the fetching step."""
        match = re.compile(f"(?:.*/)?(?:{pattern})").fullmatch
        found = {path: file.read() for path, file in self.files.items() if match(path)}
        return {
            path: content if path.endswith((".patch", ".diff")) else without_logins(content)
            for path, content in found.items()
        }

    def text(self, name: str) -> str:
        """Nothing if there is no such file. PowerShell's redirection writes UTF-16."""
        if name not in self:
            return ""
        self._read[0] = self.folder + name
        content = self.files[self.folder + name].read()
        return content.decode(json.detect_encoding(content), "replace").replace("\r\n", "\n")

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
