"""Hints for a run that missed a file, a folder or a package."""

import json
import re
import sys
from collections.abc import Sequence
from pathlib import PurePosixPath

from onyx.config.schema import Settings
from onyx.run.needs import may_fetch
from onyx.run.request import Request

_NO_FILE = (
    r"FileNotFoundError|ENOENT|FileNotFoundException|NoSuchFileException|Package not found at"
)
_PATH = (
    r"(?:No such file or directory:|Package not found at) '([^'\n]{1,300})'",
    r"ENOENT: [^'\n]{0,60}'([^'\n]{1,300})'",
    r"(?:FileNotFound|NoSuchFile)Exception: ([^\n(]{1,300})",
)
_NO_FOLDER = r"non-existent directory: '([^'\n]{1,300})'"
_REDIRECTION = r"sh: line \d+: ([^\n:]{1,300}/[^\n:/]{1,100}): No such file"
NO_PROGRAM = (
    r"in _execute_child\n(?:.*\n){1,2}FileNotFoundError: .*'([\w.+/-]{1,100})'",
    r"spawn(?:Sync)? ([\w.+/-]{1,100}) ENOENT",
)
_SYSTEM = ("/usr/", "/etc/", "/opt/", "/var/", "/proc/", "/sys/", "/dev/", "/System/", "C:/Windows")
# What the failing call looks like, in the code or in a traceback.
_WRITES = (
    r"""[,(] ?(?:mode ?= ?)?['"][wax][bt+]*['"]|\b(?:save\w*|write_\w+|to_[a-z]+|mkdir|touch)\("""
    r"|(?:write|append)File|WriteStream|mkdirSync|OutputStream|Writer\(|FileWriter|FileCreateError"
)
_READS = r"\b(?:read|load)_?\w*\(|\bimread\(|readFile|ReadStream|FileInputStream|FileReader"

_NO_MODULE = (
    r"No module named '([\w.]{1,100})'|Cannot find (?:module|package) '([^./'][^']{0,100})'"
)
_ASKED_FOR = (
    r"No matching distribution found for ([\w.\[\]=<>!~*,-]{1,100})",
    r"Missing optional dependency '([\w.-]{1,100})'",
    r"`Import ([\w.-]{1,100})` failed",
)
_NO_ADDON = (
    r"Cannot find module '[^'\n]{1,300}\.node'|Could not locate the bindings file"
    r"|No native build was found|Could not find (?:Chrome|Chromium)|Executable doesn't exist at"
)


def file_hint(request: Request, errors: str, settings: Settings, *, resumed: bool) -> str | None:
    """Tells a write to a folder that is not there from a read of a file that was not passed."""
    if program := _last(NO_PROGRAM, errors):
        return f"The sandbox has no `{program}`."
    if folder := _last([_NO_FOLDER], errors):
        return _no_folder(folder)
    target = _last([_REDIRECTION], errors)
    if target and re.search(rf""">[ "']{{0,2}}{re.escape(target)}""", request.code):
        return _no_folder(str(PurePosixPath(target).parent))
    if not re.search(_NO_FILE, errors):
        return None
    said = _last(_PATH, errors).strip()
    path = PurePosixPath(re.sub(r"\\+", "/", said))
    if str(path).startswith(_SYSTEM):
        return None
    if len(path.parts) > 1 and _was_written(said, request.code, errors):
        return _no_folder(str(path.parent))
    return _no_input(path, request, settings, resumed)


def package_hint(request: Request, errors: str, settings: Settings) -> str | None:
    language, installer = request.language, request.language.installer
    if re.search(_NO_ADDON, errors):
        return (
            "That package needs its install script, to build or download a native part, and those "
            "never run. Use one that ships prebuilt, such as @napi-rs/canvas, sharp or node:sqlite."
        )
    module, asked = _last([_NO_MODULE], errors), _last(_ASKED_FOR, errors)
    if not (module or asked):
        return None
    if not (installer and settings.offers_packages):
        return f"{asked or 'That module'} is not installed, and nothing can be installed."
    if not (candidates := [asked] if asked else installer.providers.get(module)):
        # Python names a module with a dot only if the package around it is there.
        is_no_package = "." in module or module.lstrip("_") in sys.stdlib_module_names
        if is_no_package and f"No module named '{module}'" in errors:
            return None
        return "That module is not installed. Name its package in `packages`."
    specs = {installer.canonical(re.split(r"[\[=<>!~]", spec)[0]): spec for spec in candidates}
    if specs.keys() & request.all_packages.keys():
        return None
    if not (allowed := [specs[name] for name in specs if may_fetch(name, language, settings)]):
        return f"{candidates[0]} is not installed, and the operator does not allow it."
    call = json.dumps({"packages": [*language.lacking(request.packages).values(), allowed[0]]})
    return f"It is not installed, and a program cannot install it. Call again with {call}."


def _was_written(path: str, code: str, errors: str) -> bool:
    """Goes by the call that has the path as its argument, or else by the traceback."""
    call = re.search(rf"""\b\w++\([rf]?['"]{re.escape(path)}['"][^()\n]{{0,100}}""", code)
    if call and (re.search(_WRITES, call[0]) or re.search(_READS, call[0])):
        return bool(re.search(_WRITES, call[0]))
    failure = errors.rpartition("Traceback (most recent call last)")[2]
    if call:  # What else is on its line says nothing of it.
        failure = "\n".join(line for line in failure.split("\n") if call[0] not in line)
    return bool(re.search(_WRITES, failure)) and not re.search(_READS, failure)


def _no_folder(folder: str) -> str:
    if folder.startswith(("/tmp/", "/workspace/")) or not re.match(r"[/~]|\w:", folder):
        return f"There is no folder {folder} yet. Make it first, or use the working directory."
    return (
        f"There is no folder {folder} in the sandbox. Write to the working directory, by a "
        "relative path: files there come back."
    )


def _no_input(
    path: PurePosixPath, request: Request, settings: Settings, resumed: bool
) -> str | None:
    passed = [name for name in request.input.names if PurePosixPath(name).name == path.name]
    if passed and str(path) not in passed:
        return f"Open it as {min(passed)!r}: `files` are in the working directory."
    if passed or request.project or (resumed and not path.is_absolute()):
        return None
    if resumed:
        return f"There is no {path}. What the session was given is in the working directory."
    if not settings.files.project_roots:
        return "The sandbox starts empty and cannot see the user's disk. Pass the file in `files`."
    name, source = (path.name, path.name) if path.suffix else ("data", ".")
    call = json.dumps({"files": {name: {"path": source}}}, ensure_ascii=False)
    return (
        f"The sandbox starts empty. Pass the file in `files`: for the user's own, call again with "
        f"{call}, and use the path {name!r}."
    )


def _last(patterns: Sequence[str], errors: str) -> str:
    """What the last match of any of the patterns captures."""
    matches = list(re.finditer("|".join(patterns), errors))
    return next(filter(None, matches[-1].groups())) if matches else ""
