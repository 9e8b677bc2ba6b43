"""Which of a Python project's requirements a call wants, and which tools it wants them for.

Requirements are passed on as they are written. What a lock or Poetry's tables mean is for the tool.
"""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import PurePosixPath
from posixpath import dirname, join, normpath
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from onyx.installers.order import Order, Sources, Survey, Toolchain, Wish

TOOLS = ("uv", "poetry", "pdm", "tox", "nox", "hatch")

_FOR_TESTS = r"(?:unit-?)?test(?:s|ing)?|dev(?:el(?:op(?:ment)?)?)?"
_REQUIREMENTS = (
    rf"(?:tests?/)?(?:(?:{_FOR_TESTS})[-_.])?requirements(?:[-_.](?:{_FOR_TESTS}))?\.txt"
    rf"|requirements/(?:base|common|main|{_FOR_TESTS})\.txt"
)
_FOR_TOOLS = (
    r"(?:pyproject|uv|poetry|tox|hatch)\.toml|(?:uv|poetry|pdm)\.lock|tox\.ini|setup\.cfg"
    r"|[^/]*(?:requirements|constraints)[^/]*\.(?:txt|in)|requirements/[^/]+\.(?:txt|in)"
)
MANIFESTS = rf"pyproject\.toml|setup\.cfg|setup\.py|tox\.ini|{_REQUIREMENTS}"
READABLE = rf"(?:.*/)?(?:{_FOR_TOOLS}|pylock\.toml|setup\.py|\.python-version|.*\.(?:txt|in))"

_NEEDS_NO_PACKAGES = {*TOOLS, "cd", "set", "export", "echo", "head", "tail"}
_DESCRIBES = r"(?i)(?:.*/)?(?:(?:readme|licen[cs]e|change|history)[^/]*|(?:__\w+__|_?version)\.py)"


def survey(sources: Sources) -> Survey | None:
    data = sources.toml("pyproject.toml")
    if "project" in data:
        is_hidden = any("dependencies" in key for key in data["project"].get("dynamic", ()))
    else:
        is_hidden = "setup.py" in sources or "[options" in sources.text("setup.cfg")
    is_poetrys = "poetry" in data.get("tool", {})
    return Survey(_backend(data)) if is_hidden and not is_poetrys else None


def toolchain(sources: Sources) -> list[Toolchain]:
    stated = r"""(?m)^[ \t]*(?:requires-python|python_requires) *= *["']?([<>=~!][^"'\n#]+)"""
    wishes = [
        (".python-version", r"^(3\.\d+)", "=={}.*"),
        *((name, stated, "{}") for name in ("pyproject.toml", "setup.cfg", "setup.py")),
        ("pyproject.toml", r"""(?m)^python\s*=\s*["']([<>=~^\d][^"'|]+)["']""", "{}"),
    ]
    return [
        Toolchain(name, text.strip(), partial(_accepts, form.format(text)))
        for name, pattern, form in wishes
        for text in re.findall(pattern, sources.text(name))[:1]
    ]


def _accepts(wanted: str, version: str) -> bool:
    for poetrys, usual in (r"\^", ">="), (r"^~?(\d\.\d+)(\.[\d*]+)?$", r"==\1.*"):
        wanted = re.sub(poetrys, usual, wanted)
    with suppress(InvalidSpecifier):
        return any(SpecifierSet(wanted).filter(f"{version}.{patch}" for patch in range(40)))
    return True


def order(wish: Wish) -> Order:
    return _Reader(wish).order


class _Reader:
    def __init__(self, wish: Wish) -> None:
        self._wish, self._sources = wish, wish.sources
        self.order = Order(wish.sources.folder)
        self._lists: dict[str, list[str]] = {"wanted": [], "locked": [], "constraints": []}
        self._extras: dict[str, list[str]] = {}
        self._seen: set[str] = set()

        data = self._sources.toml("pyproject.toml")
        tables, surveyed = data.get("tool", {}), json.loads(wish.surveyed or "{}")
        uv, poetry = tables.get("uv", {}), tables.get("poetry", {})
        projects = [data, *map(self._sources.toml, _members(self._sources, uv))]
        self._note_own(projects, surveyed)
        self._read_project(data, surveyed)
        for path in self._sources.matching(r".*\.(?:txt|in)"):
            if re.fullmatch(_REQUIREMENTS, path) or self._is_in_script(path):
                self._read_file(path, "wanted")
        self._note_what_tools_read(projects)

        tools = [tool for tool in TOOLS if tool in wish.commands]
        locker = self._locker(data, tools)
        builds = [
            _backend(each) for each in projects if "build-system" in each or "project" in each
        ]
        builds += [_backend(data) + surveyed["build"]] if surveyed else []
        lists = {name: "\n".join(lines) for name, lines in self._lists.items()}
        for number, needs in enumerate(sorted(set(map(tuple, builds)))):
            lists[f"build-{number}"] = "\n".join(filter(self._admit, needs))
        self.order.files = {
            f"{self.order.folder}.onyx/{name}.txt": text.encode() for name, text in lists.items()
        }
        if tools or locker:
            self.order.files |= self._sources.copies(_FOR_TOOLS)
            described = filter(re.compile(_DESCRIBES).fullmatch, self._sources.paths)
            self.order.placeholders = dict.fromkeys(described, b'__version__ = "0.0.0"\n')
        groups = [*data.get("dependency-groups", ()), *poetry.get("group", ())]
        extras = [
            *data.get("project", {}).get("optional-dependencies", ()),
            *poetry.get("extras", ()),
        ]
        is_direct = wish.for_program or not tools or wish.commands - _NEEDS_NO_PACKAGES
        self.order.is_locked |= any(f"{tool}.lock" in self._sources for tool in TOOLS)
        self.order.variables = {
            "tools": " ".join(tools),
            "locker": locker,
            "direct": "yes" if is_direct else "",
            "groups": " ".join(filter(self._is_wanted, groups)),
            "extras": " ".join(filter(self._is_wanted, extras)),
            "environments": ",".join(
                re.findall(r"\btox\b[^;&|\n]{0,200} -e ?([\w.,-]{1,80})", wish.script)
            ),
            "own": " ".join(sorted(self.order.own)),
            "overridden": " ".join(sorted(wish.overridden)),
        }

    def _locker(self, data: Any, tools: list[str]) -> str:
        """The tool that alone can say which versions the project gets, if there is one."""
        tables = data.get("tool", {})
        locked = [tool for tool in TOOLS if f"{tool}.lock" in self._sources]
        needed = ["uv"] if _members(self._sources, tables.get("uv", {})) else []
        needed += ["poetry"] if {"dependencies", "group"} & {*tables.get("poetry", ())} else []
        return next(iter([tool for tool in locked if tool in tools] + locked + needed), "")

    def _is_wanted(self, group: str) -> bool:
        is_asked = canonicalize_name(group) in map(canonicalize_name, self._wish.extras)
        option = (
            r"(?:[\w./]\[|--(?:extras?|(?:only-)?group|with|only)[ =]|-[EG] ?)['\"]?[\w,-]{0,200}?"
        )
        is_in_script = re.search(rf"--all-[eg]|{option}\b{re.escape(group)}\b", self._wish.script)
        return bool(re.fullmatch(_FOR_TESTS, group, re.IGNORECASE) or is_asked or is_in_script)

    def _is_in_script(self, path: str) -> bool:
        place = f"(?:\\./)?(?:{re.escape(self.order.folder)})?{re.escape(path)}"
        return bool(
            re.search(rf"(?:-[a-zA-Z]{0, 9}r|requirements?|sync)[ =]*{place}", self._wish.script)
        )

    def _note_own(self, projects: list[Any], surveyed: Any) -> None:
        """Notes the names that mean something else than the registry's package of that name."""
        self._elsewhere = set[str]()
        names = [surveyed.get("name")]
        for data in projects:
            tables = data.get("tool", {})
            names += [
                each.get("name") for each in (data.get("project", {}), tables.get("poetry", {}))
            ]
            self._elsewhere |= set(map(canonicalize_name, tables.get("uv", {}).get("sources", ())))
        self.order.own = {canonicalize_name(name) for name in names if name}

    def _read_project(self, data: Any, surveyed: Any) -> None:
        project = data.get("project", {})
        for name, listed in project.get("optional-dependencies", {}).items():
            self._extras[canonicalize_name(name)] = _list(listed)
        for spec in surveyed.get("requires", ()):
            extra = re.search(r"""extra == ['"]([^'"]+)['"]""", spec)
            always = spec.replace(extra[0], 'os_name == "posix"') if extra else spec
            self._extras.setdefault(canonicalize_name(extra[1]) if extra else "", []).append(always)
        self._require([*_list(project.get("dependencies", ())), *self._extras.pop("", ())])
        self._require(data.get("tool", {}).get("uv", {}).get("dev-dependencies", ()))
        self._require_extras(filter(self._is_wanted, list(self._extras)))
        groups = {canonicalize_name(k): v for k, v in data.get("dependency-groups", {}).items()}
        pending = list(filter(self._is_wanted, groups))
        for name in pending:  # It grows on the way.
            entries = _list(groups.pop(canonicalize_name(name), ()))
            pending += [each["include-group"] for each in entries if isinstance(each, dict)]
            self._require(each for each in entries if not isinstance(each, dict))
        for entry in self._sources.toml("pylock.toml").get("packages", ()):
            files = [*entry.get("wheels", ()), entry.get("sdist", {})]
            hashes = [":".join(pair) for each in files for pair in each.get("hashes", {}).items()]
            marker = f" ; {entry['marker']}" if "marker" in entry else ""
            pin = f"{entry['name']}=={entry.get('version')}{marker}"
            self._require([" --hash=".join([pin, *hashes])] if hashes else [])

    def _note_what_tools_read(self, projects: list[Any]) -> None:
        """Adds the names that reach a tool only through its own tables."""
        for data in projects:
            poetry = data.get("tool", {}).get("poetry", {})
            groups = [each.get("dependencies", {}) for each in poetry.get("group", {}).values()]
            for table in (
                *groups,
                poetry.get("dependencies", {}),
                poetry.get("dev-dependencies", {}),
            ):
                self.order.names |= set(map(canonicalize_name, table)) - {"python"}
        listed = [
            spec
            for data in projects[1:]
            for spec in data.get("project", {}).get("dependencies", ())
        ]
        if "tox" in self._wish.commands:
            text = "".join(map(self._sources.text, ("tox.ini", "tox.toml", "setup.cfg")))
            for block in re.findall(r"(?m)^(?:deps|requires) *=(.*(?:\n[ \t].*)*)", text):
                listed += re.findall(
                    r"""(?m)(?:^|["'])[ \t]*(?:\S{1,99}: +)?([A-Za-z][\w.-]*)""", block
                )
        for spec in listed:
            self._admit(spec)

    def _read_file(self, path: str, into: str) -> None:
        if path in self._seen:
            return
        self._seen.add(path)
        if path not in self._sources:
            self.order.leave_out(path, "no such requirements file")
        lines = self._sources.text(path).replace("\\\n", " ").split("\n")
        for line in filter(None, (re.sub(r"(^|\s)#.*", "", each).strip() for each in lines)):
            if other := re.fullmatch(r"(?:-r|--requirement|(-c|--constraint))[ =]*(\S+)", line):
                place = normpath(join(dirname(path), other[2]))
                self._read_file(place, "constraints" if other[1] else into)
            elif own := re.fullmatch(r"(?:-e *|--editable[ =]*)?\.[./]*(?:\[(.*)])?", line):
                self._require_extras(re.findall(r"[\w.-]+", own[1] or ""))
            elif into == "wanted":
                self._require([line])
            elif (name := re.match(r"[\w.-]+(?= *[=<>~!])", line)) and not line.startswith("-"):
                if canonicalize_name(name[0]) not in self._wish.overridden:
                    self._lists[into].append(line.partition("--hash")[0])

    def _require_extras(self, names: Iterable[str]) -> None:
        for name in names:
            self._require(self._extras.pop(canonicalize_name(name), ()))

    def _require(self, specs: Iterable[str]) -> None:
        for spec in specs:
            if (wanted := self._admit(spec)) and wanted not in self._wish.overridden:
                self._lists["locked" if "--hash" in spec else "wanted"].append(spec)
                self.order.is_locked |= "--hash" in spec

    def _admit(self, spec: str) -> str | None:
        """The package's name, if it is the registry's to give."""
        try:
            wanted = Requirement(re.sub(r"\s--hash[= ]\S+", "", spec).strip())
        except InvalidRequirement:
            self.order.leave_out(spec, "not a name with a version")
            return None
        if (name := canonicalize_name(wanted.name)) in self.order.own:
            self._require_extras(wanted.extras)
        elif wanted.url or name in self._elsewhere:
            self.order.leave_out(name)
        else:
            self.order.names.add(name)
            return name
        return None


def _members(sources: Sources, uv: Any) -> list[str]:
    """The manifests of the other packages that uv takes from the project's own tree."""
    places = [each.get("path") for each in uv.get("sources", {}).values() if isinstance(each, dict)]
    folders = filter(None, [*uv.get("workspace", {}).get("members", ()), *places])
    patterns = [normpath(f"{folder}/pyproject.toml") for folder in folders]
    found = sources.matching(r".+/pyproject\.toml")
    return [path for path in found if any(map(PurePosixPath(path).match, patterns))]


def _backend(data: Any) -> list[str]:
    return _list(data.get("build-system", {}).get("requires", ["setuptools"]))


def _list(given: Iterable[Any]) -> list[Any]:
    if isinstance(given, str):
        raise ValueError(f"{given!r} must be in a list")
    return list(given)
