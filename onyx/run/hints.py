"""One line of advice for a failure whose cause is known. A hint never decides a status."""

import json
import re
from collections.abc import Collection, Sequence

from onyx.config.schema import Settings
from onyx.languages.catalog import Catalog
from onyx.languages.language import Language
from onyx.model import Status
from onyx.run.missing import NO_PROGRAM, file_hint, link_hint
from onyx.run.missing_packages import missed_hint, package_hint, project_hint
from onyx.run.request import Request
from onyx.util.capture import clip
from onyx.util.units import KIB, show_size

_SEARCHED = 64 * KIB
_NO_NETWORK = (
    r"Network is unreachable|Temporary failure in name resolution|Name or service not known"
    r"|EAI_AGAIN|ENETUNREACH|ENOTFOUND|UnknownHostException|failed to lookup address"
    r"|dial (?:tcp|udp).{0,200}network is unreachable|dial tcp: lookup"
)
_NO_LIBRARY = r"fatal error: [\w+]+[/.][\w/.+]+: No such file"
_NO_FORK = (
    r"(?:fork|Errno 11\]).{0,20}Resource temporarily unavailable|can't start new thread"
    r"|unable to create native thread|Cannot fork"
)
_RAISE = "The operator raises `{}` under [limits] in images.toml."
_NO_MAGIC = r"\n    (%%?\w|\w++ = !).*\n +\^\nSyntaxError"
_NO_MAIN = r"undefined reference to .main'|`main` function not found|function main is undeclared"
_NO_COMMAND = (
    r"sh: (?:line )?\d+: (?:exec: )?([\w.+-]+): (?:command )?not found",
    r"make(?:\[\d+])?: ([\w.+-]+): No such file",
    *NO_PROGRAM,
    r'(?:exec:|Cannot run program) "([\w.+-]+)"',
)


def best_hint(
    request: Request,
    status: Status,
    errors: str,
    stdout: str,
    catalog: Catalog,
    *,
    resumed: bool,
    ran: bool,
    paths: Collection[str],
    missed: Sequence[str] = (),
) -> str | None:
    """The hint for a run. Of long output, only the two ends are searched."""
    errors, stdout = (clip(text.encode(), _SEARCHED) for text in (errors, stdout))
    hint = tool_hint(request, errors, stdout, catalog)
    if status == "runtime_error" and not hint:
        hint = missed_hint(request, missed, f"{errors}\n{stdout}", catalog.settings)
    hint = hint or hint_for(
        request,
        status,
        f"{errors}\n{stdout}" if request.shell else errors,  # Test runners report on stdout.
        catalog.settings,
        resumed=resumed,
        ran=ran,
        printed=bool(stdout),
        paths=paths,
    )
    return hint or link_hint(request.code)


def tool_hint(request: Request, errors: str, stdout: str, catalog: Catalog) -> str | None:
    """Names the language that has a command which this one lacks.

    It holds whatever the status is, since a script goes on after a command that is not found.
    """
    is_script = request.is_script
    output = f"{errors}\n{stdout}" if is_script else errors  # A script often has 2>&1.
    for tool in (name for pattern in _NO_COMMAND for name in re.findall(pattern, output)):
        having = [each.name for each in catalog if tool in each.tools]
        if having and tool not in request.language.tools:
            code = "the same `code`" if is_script else "a shell command as `code`"
            call = json.dumps({"language": having[0], "shell": True})
            return f"`{tool}` comes with {having[0]}. Call again with {call} and {code}."
    return None


def retry_on(version: Language, request: Request) -> str:
    afresh = " and a new `session` name" if request.session else ""
    return f'Call again with {{"version": "{version.variant}"}}{afresh}.'


def hint_for(
    request: Request,
    status: Status,
    errors: str,
    settings: Settings,
    *,
    resumed: bool,
    ran: bool,
    printed: bool,
    paths: Collection[str] = (),
) -> str | None:
    """Picks the hint. `errors` is what the compiler and the program said, `paths` the workspace."""
    if status in ("ok", "stopped", "wrong_answer"):
        return None
    language, limits = request.language, request.language.limits
    for name, other in language.versions.items():
        if any(pattern.search(errors) for pattern in language.settings.versions[name].suggest_on):
            return f"Code for {other.version} can fail like this. {retry_on(other, request)}"
    if status == "out_of_memory" and request.project:
        return f"The build's files count as memory too. {_RAISE.format('memory')}"
    if hint := project_hint(request, errors, paths, settings) or package_hint(
        request, errors, settings
    ):
        return hint
    takes_packages = bool(language.installer and settings.offers_packages)
    install = " Name its package in `packages`." * takes_packages
    hints = {
        _NO_NETWORK: "The sandbox has no network. Pass data in `files`"
        + (", libraries in `packages`." if takes_packages else "."),
        _NO_MAGIC: "That magic does not work here. Use plain Python.",
        r"[Kk]aleido": "Plotly cannot make a picture here. Use `show()` for HTML, or matplotlib.",
        r"sh: line \d+: [\w.+-]+: command not found": f"That command is not installed.{install}",
        r"ReferenceError: (describe|it|test) is not defined": 'Import it from "node:test".',
        _NO_LIBRARY: "Only the standard library is installed.",
        r"[Nn]o space left on device": (
            f"The workspace and /tmp hold {show_size(limits.disk)} each. Delete files that are no "
            "longer needed, or have the operator raise `disk`."
        ),
        r"[Rr]ead-only file system": (
            f"Only the working directory, {language.workdir}, and /tmp are writable. "
            "Files in the working directory come back."
        ),
        _NO_FORK: f"At most {limits.processes} processes and threads can exist at once. "
        + _RAISE.format("processes"),
        r"std::bad_alloc|memory allocation of \d+ bytes failed": (
            f"An allocation failed. The memory limit is {show_size(limits.memory)}."
        ),
        _NO_MAIN: "It needs a main function.",
    }
    if request.language.settings.network != "none":
        del hints[_NO_NETWORK]
    if not (request.input.had_stdin or request.cases):
        hints[r"EOFError|Scanner\.(?:throwFor|nextLine)"] = "Pass the program's input in `stdin`."
    if request.language.executor.run_in_session and not (resumed or request.shell):
        hints[r"NameError: name|ReferenceError: \S+ is not defined"] = (
            "Nothing carries over from an earlier call unless both name the same `session`."
        )
    for pattern, hint in hints.items():
        if re.search(pattern, errors):
            return hint
    if hint := file_hint(request, errors, settings, resumed=resumed):
        return hint
    if "sync_with_stdio" in request.code and ran and not printed:
        return "With sync_with_stdio(false), output that was not flushed is lost."
    if status == "timeout" and ran and request.seconds < limits.max_timeout:
        return f"If it needs longer, raise `timeout`, to at most {limits.max_timeout:g}."
    if status == "timeout" and ran and request.project and request.shell:
        longest = "max_job" if settings.limits.wait else "max_timeout"
        return f"In a `session` a build goes on where it stopped. {_RAISE.format(longest)}"
    return None
