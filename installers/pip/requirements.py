"""Gathers Python requirements, as they are written, into the lists that pip is to be given."""

import re
from collections.abc import Iterable
from posixpath import dirname, join, normpath
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from onyx.installer.project import Order, Wish
from onyx.util.words import short_list, without_passwords

from .indexes import is_other

_LOCAL = r"(?:-e *|--editable[ =]*|(?=\.))([\w./-]+)(?:\[.*])?"
_INDEX = r"""(?<!\S)(?:-i|--(extra-)?index-url|--pypi-url)[ =]*["']?([^\s"']+)"""


class Requirements:
    """Notes each name in the order, and leaves out what the gate would refuse."""

    def __init__(self, wish: Wish, order: Order, elsewhere: Iterable[str]) -> None:
        """`elsewhere` are the names that mean something else than the registry's packages."""
        self._wish, self._order = wish, order
        self._elsewhere = set(map(canonicalize_name, elsewhere))
        self._files_read: set[tuple[str, bool]] = set()
        self._index, self._extra_indexes = "", list[str]()
        self.lists: dict[str, list[str]] = {"wanted": [], "locked": [], "constraints": []}
        self.unhashed: set[str] = set()
        """What a lock takes from another index with no hash."""
        self.local_folders: set[str] = set()
        self.extras: dict[str, list[str]] = {}
        """The project's own, until they are asked for."""

    def add(self, specs: Iterable[str]) -> None:
        for spec in specs:
            if (name := self.admit(spec)) and name not in self._wish.overridden:
                self.lists["locked" if "--hash" in spec else "wanted"].append(spec)

    def add_extras(self, names: Iterable[str]) -> None:
        for name in names:
            self.add(self.extras.pop(canonicalize_name(name), ()))

    def add_groups(self, names: list[str], table: dict[str, Any]) -> None:
        groups = {canonicalize_name(name): entries for name, entries in table.items()}
        for name in names:  # It grows on the way.
            entries = as_list(groups.pop(canonicalize_name(name), ()))
            names += [each["include-group"] for each in entries if isinstance(each, dict)]
            self.add(each for each in entries if not isinstance(each, dict))

    def add_file(self, path: str, *, constrains: bool = False) -> None:
        if (path, constrains) in self._files_read:
            return
        self._files_read.add((path, constrains))
        if path not in self._wish.sources:
            self._order.leave_out(path, "no such requirements file")
        lines = self._wish.sources.text(path).replace("\\\n", " ").split("\n")
        for line in filter(None, (re.sub(r"(^|\s)#.*", "", each).strip() for each in lines)):
            if other := re.fullmatch(r"(?:-r|--requirement|(-c|--constraint))[ =]*(\S+)", line):
                place = normpath(join(dirname(path), other[2]))
                self.add_file(place, constrains=constrains or bool(other[1]))
            elif own := re.fullmatch(r"(?:-e *|--editable[ =]*)?\.[./]*(?:\[(.*)])?", line):
                self.add_extras(re.findall(r"[\w.-]+", own[1] or ""))
            elif (local := re.fullmatch(_LOCAL, line)) and self._add_local(local[1]):
                continue
            elif "--no-index" in line.split():
                self._index = "the project's own links"
            elif line.startswith("-") and (indexes := re.findall(_INDEX, line)):
                for is_extra, url in indexes:
                    self._add_index(url, is_extra=bool(is_extra))
            elif not constrains:
                self.add([line])
            elif name := re.match(r"\w[\w.-]*+(?= *[=<>~!])", line):
                is_overridden = canonicalize_name(name[0]) in self._wish.overridden
                self.lists["constraints"] += [] if is_overridden else [line.partition("--hash")[0]]

    def _add_local(self, folder: str) -> bool:
        """Notes a package in the project's own tree, if there is one in that folder."""
        found = [
            self._wish.sources.folders(name, [folder]) for name in ("pyproject.toml", "setup.py")
        ]
        self.local_folders.update(*found)
        return any(found)

    def _add_index(self, url: str, *, is_extra: bool) -> None:
        if not is_extra:
            self._index = url
            return
        self._extra_indexes.append(url)
        if is_other(url, self._wish):
            self._order.leave_out(url, "another index")

    @property
    def other_index(self) -> str:
        """The index that the files name, if pip would then not ask Onyx's registry at all."""
        urls = [self._index, *self._extra_indexes]
        return self._index if all(is_other(url, self._wish) for url in urls) else ""

    def leave_to(self, index: str, locked: list[Any]) -> None:
        """Drops what is asked for by name alone. A hash means the same file on any index."""
        hashed = set[str]()
        for entry in locked:
            files = [*entry.get("files", ()), *entry.get("wheels", ()), entry.get("sdist", {})]
            has_hash = any("hash" in each for each in files)
            (hashed if has_hash else self.unhashed).add(canonicalize_name(entry["name"]))
        self.unhashed -= self._order.own
        names = {canonicalize_name(Requirement(spec).name) for spec in self.lists["wanted"]}
        self.lists["wanted"] = []
        if missing := sorted(self.unhashed.union(names.difference(hashed))):
            self._order.names.difference_update(missing)
            cure = "if PyPI's are meant, name them in `packages`"
            self._order.leave_out(short_list(missing, 5), f"on {without_passwords(index)}; {cure}")

    def add_pylock(self, lock: Any) -> None:
        for entry in lock.get("packages", ()):
            files = [*entry.get("wheels", ()), entry.get("sdist", {})]
            hashes = [":".join(pair) for each in files for pair in each.get("hashes", {}).items()]
            marker = f" ; {entry['marker']}" if "marker" in entry else ""
            pin = f"{entry['name']}=={entry.get('version')}{marker}"
            self.add([" --hash=".join([pin, *hashes])] if hashes else [])

    def admit(self, spec: str) -> str | None:
        """The package's name, if it is the registry's to give."""
        try:
            wanted = Requirement(re.sub(r"\s--hash[= ]\S+", "", spec).strip())
        except InvalidRequirement:
            self._order.leave_out(spec, "not a name with a version")
            return None
        if (name := canonicalize_name(wanted.name)) in self._order.own:
            self.add_extras(wanted.extras)
        elif wanted.url or name in self._elsewhere:
            self._order.leave_out(name)
        else:
            self._order.names.add(name)
            if wanted.specifier:
                self._order.versioned[name] = f"{name}{wanted.specifier}"
            return name
        return None


def as_list(given: Iterable[Any]) -> list[Any]:
    if isinstance(given, str):
        raise ValueError(f"{given!r} must be in a list")
    return list(given)
