"""Which of a Python project's requirements a call wants, and which tools it wants them for.

Requirements are passed on as they are written. What a lock or Poetry's tables mean is for the tool.
"""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from onyx.installer.project import Manifests, Order, Toolchain, Wish
from onyx.installer.sources import Sources

from .indexes import asked_first, placed_elsewhere
from .requirements import Requirements, as_list

TOOLS = ("uv", "poetry", "pdm", "tox")

_FOR_TESTS = r"(?:unit-?)?test(?:s|ing)?|dev(?:el(?:op(?:ment)?)?)?"
_REQUIREMENTS = (
    rf"(?:tests?/)?(?:(?:{_FOR_TESTS})[-_.])?requirements(?:[-_.](?:{_FOR_TESTS}))?\.txt"
    rf"|requirements/(?:base|common|main|{_FOR_TESTS})\.txt"
)
_FOR_TOOLS = r"(?:pyproject|uv|poetry|tox)\.toml|(?:uv|poetry|pdm)\.lock|tox\.ini|setup\.cfg"
_LISTS = r"(?:[^/]*(?:requirements|constraints)[^/]*|requirements/[^/]+)\.(?:txt|in)"
_PROSE = re.compile(rb"(?m)^[ \t]*+(?:[-*] )?[\w,.:']++ ++\w")
_TOP = rf"setup\.cfg|setup\.py|tox\.ini|{_REQUIREMENTS}"
_OTHERS = rf"{_FOR_TOOLS}|pylock\.toml|\.python-version|.*\.(?:txt|in)"
# What steps.sh and the usual build backends fetch without being asked by any manifest.
_FOR_STEPS = "poetry-plugin-export poetry-plugin-pypi-mirror editables ninja patchelf pip wheel"

_NEEDS_NO_PACKAGES = {*TOOLS, "cd", "set", "export", "echo", "head", "tail"}
_BEFORE_A_GROUP = r"""(?:[\w./]\[|--(?:extras?|(?:only-)?group|with|only)[ =]|-[EG] ?)['"]?"""
_BEFORE_A_FILE = r"(?:-[a-zA-Z]{0,9}r|requirements?|sync)"
_BEFORE_CONSTRAINTS = r"(?:-c|constraints?|CONSTRAINT)"
_TOX_ENVIRONMENTS = r"\btox\b[^;&|\n]{0,200} -e ?([\w.,-]{1,80})"
_DESCRIBES = r"(?i)(?:.*/)?(?:(?:readme|licen[cs]e|change|history)[^/]*|(?:__\w+__|_?version)\.py)"


class PythonProject(Manifests):
    isolating = r"\b(venv|virtualenv|uvx?|tox|nox|hatch)\b"

    def __init__(self) -> None:
        super().__init__(["pyproject.toml"], _TOP, _OTHERS)
        self.described = "pyproject.toml or requirements.txt"

    def survey(self, sources: Sources) -> list[str] | None:
        data = sources.toml("pyproject.toml")
        if "project" in data:
            is_hidden = _has_dynamic_needs(data)
        else:
            is_hidden = "setup.py" in sources or "[options" in sources.text("setup.cfg")
        return _backend(data) if is_hidden and not _tool(data, "poetry") else None

    def toolchain(self, sources: Sources) -> list[Toolchain]:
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

    def installing(self, module: str, paths: Collection[str]) -> str | None:
        own = f"src/{module.partition('.')[0]}"
        is_own = any(path.startswith((f"{own}/", f"{own}.py")) for path in paths)
        return "pip install -e . && pytest" if is_own else None

    def order(self, wish: Wish) -> Order:
        sources, surveyed = wish.sources.workspace(_members), json.loads(wish.surveyed or "{}")
        wish = replace(wish, sources=sources)
        folders = [sources.folder, *_members(sources)]
        projects = [sources.at(folder).toml("pyproject.toml") for folder in folders]
        tables = (t for each in projects for t in (each.get("project"), _tool(each, "poetry")))
        own = {table.get("name") for table in (*tables, surveyed) if table}
        order = Order(sources.folder, own=set(map(canonicalize_name, filter(None, own))))
        top, poetry = projects[0], _tool(projects[0], "poetry")
        groups = _wanted(wish, [*top.get("dependency-groups", ()), *poetry.get("group", ())])
        extras = top.get("project", {}).get("optional-dependencies") or poetry.get("extras", ())

        found = _requirements(wish, order, projects, groups, surveyed)
        lists = found.lists
        for name, lines in lists.items():
            order.files[f"{sources.folder}.onyx/{name}.txt"] = "\n".join(lines).encode()
        has_lock = any(f"{tool}.lock" in sources for tool in TOOLS)
        order.is_locked = has_lock or bool(lists["locked"] and not lists["wanted"])

        tools = [tool for tool in TOOLS if tool in wish.commands]
        if (locker := _locker(sources, tools, projects)) or tools:
            named_so = sources.copies(_LISTS).items()  # A customer's requirements are no list.
            order.files |= {path: text for path, text in named_so if not _PROSE.search(text)}
            order.files |= sources.copies(_FOR_TOOLS)
            order.placeholders = _placeholders(sources, projects)
            order.tools = {*TOOLS, "setuptools", *_FOR_STEPS.split()}
            order.may_stray = True
        is_direct = wish.for_program or not tools or wish.commands - _NEEDS_NO_PACKAGES
        order.variables = {
            "tools": " ".join(tools),
            "locker": locker,
            "direct": "yes" if is_direct else "",
            "groups": " ".join(groups),
            "extras": " ".join(_wanted(wish, list(extras))),
            "environments": ",".join(sorted(set(re.findall(_TOX_ENVIRONMENTS, wish.script)))),
            "own": " ".join(sorted(order.own)),
            "unpinned": " ".join(sorted({*wish.overridden, *found.unhashed})),
        }
        return order


def _accepts(wanted: str, version: str) -> bool:
    for poetrys, usual in (r"\^", ">="), (r"^~?(\d\.\d+)(\.[\d*]+)?$", r"==\1.*"):
        wanted = re.sub(poetrys, usual, wanted)
    with suppress(InvalidSpecifier):
        return any(SpecifierSet(wanted).filter(f"{version}.{patch}" for patch in range(40)))
    return True


def _requirements(
    wish: Wish, order: Order, projects: list[Any], groups: list[str], surveyed: Any
) -> Requirements:
    sources, (top, *members) = wish.sources, projects
    elsewhere = (name for each in projects for name in placed_elsewhere(each.get("tool", {}), wish))
    found = Requirements(wish, order, elsewhere)
    _add_project(found, wish, top, surveyed)
    found.add_groups([*groups], top.get("dependency-groups", {}))
    found.add_pylock(sources.toml("pylock.toml"))
    for path in sources.matching(r".*\.(?:txt|in)"):
        place = rf"[ =]*(?:\./)?(?:{re.escape(sources.folder)})?{re.escape(path)}"
        if re.fullmatch(_REQUIREMENTS, path) or re.search(_BEFORE_A_FILE + place, wish.script):
            found.add_file(path)
        if re.search(_BEFORE_CONSTRAINTS + place, wish.script):
            found.add_file(path, constrains=True)
    local = []
    for folder in sorted(found.local_folders):
        local.append(data := sources.at(folder).toml("pyproject.toml"))
        if "project" not in data or _has_dynamic_needs(data):
            name = f"./{folder.rstrip('/')}"
            order.leave_out(f"what {name} needs", f'unless `packages` has "{name}" too')
    for each in *members, *local:
        found.add(each.get("project", {}).get("dependencies", ()))
    for spec in _read_by_tools(projects, wish):
        found.admit(spec)
    if index := asked_first(top.get("tool", {}), wish) or found.other_index:
        locks = (sources.toml(f"{tool}.lock").get("package", ()) for tool in TOOLS)
        found.leave_to(index, [entry for lock in locks for entry in lock])

    # uv does not build a workspace's top if that names no backend.
    is_built = "build-system" in top or ("project" in top and "uv" not in wish.commands)
    builds = [*map(_backend, (projects if is_built else members) + local)]
    builds += [_backend(top) + surveyed["build"]] if surveyed else []
    for number, needs in enumerate(sorted(set(map(tuple, builds)))):
        found.lists[f"build-{number}"] = list(filter(found.admit, needs))
    return found


def _locker(sources: Sources, tools: list[str], projects: list[Any]) -> str:
    """The tool that decides the versions, unless that is pip."""
    if locks := [tool for tool in (*tools, *TOOLS) if f"{tool}.lock" in sources]:
        return locks[0]
    if len(projects) > 1:
        return "uv"
    return "poetry" if {"dependencies", "group"} & _tool(projects[0], "poetry").keys() else ""


def _placeholders(sources: Sources, projects: list[Any]) -> dict[str, bytes]:
    """The files that a build backend reads to describe a project."""
    stated = tuple(re.findall(r"'([\w/-]+\.(?:py|md|rst))'", str(projects)))
    described = (p for p in sources.paths if re.fullmatch(_DESCRIBES, p) or p.endswith(stated))
    return dict.fromkeys(described, b'__version__ = "0.0.0"\n')


def _wanted(wish: Wish, groups: list[str]) -> list[str]:
    """The extras or groups that are for tests, or that the call or its script names."""
    named = set(map(canonicalize_name, [*wish.extras, *_toxs("extras|dependency_groups", wish)]))
    for listed in re.findall(rf"{_BEFORE_A_GROUP}([\w,.-]++)", wish.script):
        named |= set(map(canonicalize_name, listed.split(",")))
    return [
        group
        for group in dict.fromkeys(groups)
        if re.fullmatch(_FOR_TESTS, group, re.IGNORECASE)
        or canonicalize_name(group) in named
        or re.search("--all-(extras|groups)", wish.script)
    ]


def _add_project(found: Requirements, wish: Wish, data: Any, surveyed: Any) -> None:
    project = data.get("project", {})
    for name, listed in project.get("optional-dependencies", {}).items():
        found.extras[canonicalize_name(name)] = as_list(listed)
    for spec in surveyed.get("requires", ()):
        extra = re.search(r"""extra == ['"]([^'"]+)['"]""", spec)
        always = spec.replace(extra[0], 'os_name == "posix"') if extra else spec
        found.extras.setdefault(canonicalize_name(extra[1]) if extra else "", []).append(always)
    found.add(as_list(project.get("dependencies", ())))
    found.add(_tool(data, "uv").get("dev-dependencies", ()))
    found.add_extras(["", *_wanted(wish, list(found.extras))])


def _read_by_tools(projects: list[Any], wish: Wish) -> Iterator[str]:
    """What a tool finds in its own tables. Onyx needs those names only for `allow`."""
    for data in projects if _tool(projects[0], "uv") else ():
        usual = _tool(data, "uv").get("default-groups", ["dev"])
        groups = (
            listed
            for name, listed in data.get("dependency-groups", {}).items()
            if usual == "all" or name in usual
        )
        yield from (spec for listed in groups for spec in listed if isinstance(spec, str))
    poetry = _tool(projects[0], "poetry")
    for table in poetry, *poetry.get("group", {}).values():
        for name, wanted in (
            table.get("dependencies", {}) | table.get("dev-dependencies", {})
        ).items():
            yield from [] if name == "python" else [name if wanted == "*" else f"{name}>=0"]
    yield from _toxs("deps|requires", wish)


def _toxs(keys: str, wish: Wish) -> Iterator[str]:
    """The names that tox's settings list under these keys, if the script runs tox."""
    files = ("tox.ini", "tox.toml", "setup.cfg", "pyproject.toml") if "tox" in wish.commands else ()
    text = "\n".join(map(wish.sources.text, files))
    settings = "".join(
        re.findall(r"(?m)^\[(?:tox|testenv|env|tool\.tox).*\n(?:(?!\[(?!tox|testenv)).*\n?)*", text)
    )
    for block in re.findall(rf"(?m)^(?:{keys}) *=(.*(?:\n[ \t].*)*)", settings):
        yield from re.findall(r"""(?m)(?:^|["'])[ \t]*(?:\S{1,99}: +)?([A-Za-z][\w.-]*)""", block)


def _has_dynamic_needs(data: Any) -> bool:
    return any("dependencies" in key for key in data["project"].get("dynamic", ()))


def _tool(data: Any, name: str) -> Any:
    return data.get("tool", {}).get(name, {})


def _members(sources: Sources) -> list[str]:
    """The folders of the other packages that uv takes from the project's own tree."""
    uv = _tool(sources.toml("pyproject.toml"), "uv")
    places = [each.get("path") for each in uv.get("sources", {}).values() if isinstance(each, dict)]
    listed = [*uv.get("workspace", {}).get("members", ()), *filter(None, places)]
    return [each for each in sources.folders("pyproject.toml", listed) if each != sources.folder]


def _backend(data: Any) -> list[str]:
    return as_list(data.get("build-system", {}).get("requires", ["setuptools"]))
