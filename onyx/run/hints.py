"""One line of advice for a failure whose cause is known. A hint never decides a status."""

import re

from onyx.model import Status
from onyx.run.request import Request
from onyx.util.units import show_size

_NO_NETWORK = (
    r"Network is unreachable|Temporary failure in name resolution|Name or service not known"
    r"|EAI_AGAIN|ENETUNREACH|ENOTFOUND|UnknownHostException|failed to lookup address"
)
_NO_MODULE = r"No module named '|Cannot find (?:module|package) '[^./]"
_NO_LIBRARY = (
    r"package [\w.]+ does not exist|undeclared crate|can't find crate|might be missing crate"
    r"|fatal error: [\w/.+]+: No such file"
)
_NO_FORK = (
    r"(?:fork|Errno 11\]).{0,20}Resource temporarily unavailable|can't start new thread"
    r"|unable to create native thread|Cannot fork"
)


def hint_for(
    request: Request, status: Status, errors: str, *, resumed: bool, ran: bool, printed: bool
) -> str | None:
    """Picks the hint. `errors` is what the compiler and the program's stderr said."""
    if status in ("ok", "stopped"):
        return None
    limits = request.language.limits
    install = " Name its package in `packages`." if request.language.installer else ""
    hints = {
        _NO_NETWORK: "The sandbox has no network. Pass data in `files`, libraries in `packages`.",
        _NO_MODULE: f"That module is not installed.{install}",
        _NO_LIBRARY: "Only the standard library is installed.",
        r"No space left on device": f"The workspace and /tmp hold {show_size(limits.disk)} each.",
        r"Read-only file system": f"Only {request.language.workdir} and /tmp are writable.",
        _NO_FORK: f"At most {limits.processes} processes and threads can exist at once.",
        r"std::bad_alloc|memory allocation of \d+ bytes failed": (
            f"An allocation failed. The memory limit is {show_size(limits.memory)}."
        ),
        r"undefined reference to `main'|`main` function not found": "It needs a main function.",
    }
    if request.language.settings.network != "none":
        del hints[_NO_NETWORK]
    if not request.input.had_stdin:
        hints[r"EOFError|Scanner\.(?:throwFor|nextLine)"] = "Pass the program's input in `stdin`."
    if request.language.executor.run_in_session and not resumed:
        hints[r"NameError: name|ReferenceError: \S+ is not defined"] = (
            "Nothing carries over from an earlier call unless both name the same `session`."
        )
    if not resumed and not request.project:
        hints[r"FileNotFoundError|ENOENT|FileNotFoundException|NoSuchFileException"] = (
            "The sandbox starts empty and cannot see the user's disk. Pass the file in `files`."
        )
    for pattern, hint in hints.items():
        if re.search(pattern, errors):
            return hint
    if "sync_with_stdio" in request.code and ran and not printed:
        return "With sync_with_stdio(false), output that was not flushed is lost."
    if status == "timeout" and ran and request.timeout < limits.max_timeout:
        return f"If it needs longer, raise `timeout`, to at most {limits.max_timeout:g}."
    return None
