"""Hints for a run that missed a file or a folder."""

import json
import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from onyx.config.schema import Settings
from onyx.languages.language import WORKSPACE_LINKS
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
_WRITABLE = tuple(f"{folder}/" for folder in ("/tmp", "/workspace", *WORKSPACE_LINKS))
_STOPS_AT_A_LINK = (
    r"""(?:\bfind |\btar [^\n;&|]{1,200} (?<!-C )|\.add\()["']?"""
    rf"""({"|".join(WORKSPACE_LINKS)})(?![\w./-])"""
)
# What the failing call looks like, in the code or in a traceback.
_WRITES = (
    r"""[,(] ?(?:mode ?= ?)?['"][wax][bt+]*['"]|\b(?:save\w*|write_\w+|to_[a-z]+|mkdir|touch)\("""
    r"|(?:write|append)File|WriteStream|mkdirSync|OutputStream|Writer\(|FileWriter|FileCreateError"
)
_READS = r"\b(?:read|load)_?\w*\(|\bimread\(|readFile|ReadStream|FileInputStream|FileReader"


def link_hint(code: str) -> str | None:
    """For a program that walks the workspace by one of its links, and so finds it empty."""
    if match := re.search(_STOPS_AT_A_LINK, code):
        return (
            f"{match[1]} is a link to the working directory, and find and tar do not look inside "
            f"a link. Write it with a slash at its end: {match[1]}/."
        )
    return None


def file_hint(request: Request, errors: str, settings: Settings, *, resumed: bool) -> str | None:
    """Tells a write to a folder that is not there from a read of a file that was not passed."""
    if program := last_match(NO_PROGRAM, errors):
        return f"The sandbox has no `{program}`."
    if folder := last_match([_NO_FOLDER], errors):
        return _no_folder(folder)
    target = last_match([_REDIRECTION], errors)
    if target and re.search(rf""">[ "']{{0,2}}{re.escape(target)}""", request.code):
        return _no_folder(str(PurePosixPath(target).parent))
    if not re.search(_NO_FILE, errors):
        return None
    said = last_match(_PATH, errors).strip()
    path = PurePosixPath(re.sub(r"\\+", "/", said))
    if str(path).startswith(_SYSTEM):
        return None
    if len(path.parts) > 1 and _was_written(said, request.code, errors):
        return _no_folder(str(path.parent))
    return _no_input(path, request, settings, resumed)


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
    if folder.startswith(_WRITABLE) or not re.match(r"[/~]|\w:", folder):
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


def last_match(patterns: Sequence[str], errors: str) -> str:
    """What the last match of any of the patterns captures."""
    matches = list(re.finditer("|".join(patterns), errors))
    return next(filter(None, matches[-1].groups())) if matches else ""
