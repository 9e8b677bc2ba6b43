"""Hints for a run that missed a file or a folder."""

import json
import re
from pathlib import PurePosixPath

from onyx.languages.language import WORKSPACE_LINKS
from onyx.run.resolve.plan import Plan
from onyx.run.result.ending import Ending
from onyx.util.words import last_match

_REDIRECTION = r"sh: line \d+: ([^\n:]{1,300}/[^\n:/]{1,100}): No such file"
_SYSTEM = ("/usr/", "/etc/", "/opt/", "/var/", "/proc/", "/sys/", "/dev/", "/System/", "C:/Windows")
_WRITABLE = tuple(f"{folder}/" for folder in ("/tmp", "/workspace", *WORKSPACE_LINKS))
_STOPS_AT_A_LINK = r"\bfind |\btar [^\n;&|]{1,200} (?<!-C )"
_LINK = rf"""["']?(?P<link>{"|".join(WORKSPACE_LINKS)})(?![\w./-])"""


def link_hint(plan: Plan) -> str | None:
    """For a program that walks the workspace by one of its links, and so finds it empty."""
    stops = f"{_STOPS_AT_A_LINK}|{plan.language.symptom('stops_at_link')}"
    if match := re.search(f"(?:{stops}){_LINK}", plan.code):
        return (
            f"{match['link']} is a link to the working directory, and find and tar do not look "
            f"inside a link. Write it with a slash at its end: {match['link']}/."
        )
    return None


def file_hint(ending: Ending) -> str | None:
    """Tells a write to a folder that is not there from a read of a file that was not passed."""
    if program := ending.names("no_command"):
        return f"The sandbox has no `{program}`."
    if folder := ending.names("no_folder"):
        return _no_folder(folder)
    target = last_match(_REDIRECTION, ending.complaints)
    if target and re.search(rf""">[ "']{{0,2}}{re.escape(target)}""", ending.plan.code):
        return _no_folder(str(PurePosixPath(target).parent))
    if not ending.shows("no_file"):
        return None
    said = ending.names("no_file").strip()
    path = PurePosixPath(re.sub(r"\\+", "/", said))
    if str(path).startswith(_SYSTEM):
        return None
    if len(path.parts) > 1 and _was_written(said, ending):
        return _no_folder(str(path.parent))
    return _no_input(path, ending)


def _was_written(path: str, ending: Ending) -> bool:
    """Goes by the call that has the path as its argument, or else by the traceback."""
    writes, reads, start = map(ending.plan.language.symptom, ("writing", "reading", "traceback"))
    call = re.search(
        rf"""\b\w++\([rf]?['"]{re.escape(path)}['"][^()\n]{{0,100}}""", ending.plan.code
    )
    if call and (re.search(writes, call[0]) or re.search(reads, call[0])):
        return bool(re.search(writes, call[0]))
    failure = re.split(start, ending.complaints)[-1]
    if call:  # What else is on its line says nothing of it.
        failure = "\n".join(line for line in failure.split("\n") if call[0] not in line)
    return bool(re.search(writes, failure)) and not re.search(reads, failure)


def _no_folder(folder: str) -> str:
    if folder.startswith(_WRITABLE) or not re.match(r"[/~]|\w:", folder):
        return f"There is no folder {folder} yet. Make it first, or use the working directory."
    return (
        f"There is no folder {folder} in the sandbox. Write to the working directory, by a "
        "relative path: files there come back."
    )


def _no_input(path: PurePosixPath, ending: Ending) -> str | None:
    plan, resumed = ending.plan, ending.resumed
    passed = [name for name in plan.input.names if PurePosixPath(name).name == path.name]
    if passed and str(path) not in passed:
        return f"Open it as {min(passed)!r}: `files` are in the working directory."
    if passed or plan.project or (resumed and not path.is_absolute()):
        return None
    if resumed:
        return f"There is no {path}. What the session was given is in the working directory."
    if not (plan.settings.files.project_roots or plan.hosted):
        return "The sandbox starts empty and cannot see the user's disk. Pass the file in `files`."
    name, source = (path.name, path.name) if path.suffix else ("data", ".")
    call = json.dumps({"files": {name: {"path": source}}}, ensure_ascii=False)
    upload = f" They can upload it at <{plan.hosted.page}>." if plan.hosted else ""
    return (
        f"The sandbox starts empty. Pass the file in `files`: for the user's own, call again with "
        f"{call}, and use the path {name!r}.{upload}"
    )
