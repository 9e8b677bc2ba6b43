"""One line of advice for a failure whose cause is known. A hint never decides a status.

Only the messages of the system and the shell are here. An executor knows its own language's.
"""

import json
import re

from onyx.languages.catalog import Catalog
from onyx.run.result.ending import Ending
from onyx.run.result.file_hints import file_hint, link_hint
from onyx.run.result.package_hints import NO_COMMAND, missed_hint, package_hint
from onyx.util.units import show_size

_NO_NETWORK = (
    "Network is unreachable|Temporary failure in name resolution|Name or service not known"
)
_NO_FORK = "fork.{0,20}Resource temporarily unavailable|Cannot fork"
_RAISE = "The operator raises `{}` under [limits] in images.toml."


def best_hint(ending: Ending, catalog: Catalog) -> str | None:
    plan = ending.plan
    if not ending.failed:  # A script goes on after a command that is not found.
        return _tool_hint(ending, catalog) or link_hint(plan)
    return (
        _own_hint(ending)
        or _tool_hint(ending, catalog)
        or missed_hint(ending)
        or _version_hint(ending)
        or package_hint(ending)
        or _sandbox_hint(ending)
        or file_hint(ending)
        or _limit_hint(ending)
        or link_hint(plan)
    )


def _own_hint(ending: Ending) -> str | None:
    language = ending.plan.language
    hint = language.executor.hint_for(ending.output)
    if not hint and language.installer and ending.plan.takes_packages:
        hint = language.installer.hint_for(ending.output)
    left_out = set(language.settings.extras.documents.tools) - language.tools
    return str(hint) if hint and not any(f"`{tool} " in str(hint) for tool in left_out) else None


def _tool_hint(ending: Ending, catalog: Catalog) -> str | None:
    """Names the language that has a command which this one lacks."""
    language = ending.plan.language
    for pattern in NO_COMMAND, language.symptom("no_command"):
        matches = re.finditer(pattern, ending.complaints)
        for tool in (name for match in matches for name in match.groups() if name):
            having = [each.name for each in catalog if tool in each.tools]
            if language.is_interim and language.name in having and tool not in language.tools:
                return (
                    f"`{tool}` is not in the image yet. The server is getting it, and so does "
                    f"`onyx pull {language.name}`. Call again with its name in the code."
                )
            if having and tool not in language.tools:
                code = "the same `code`" if ending.plan.is_script else "a shell command as `code`"
                call = json.dumps({"language": having[0], "shell": True})
                return f"`{tool}` comes with {having[0]}. Call again with {call} and {code}."
    return None


def _version_hint(ending: Ending) -> str | None:
    if not (other := ending.plan.language.version_for(ending.complaints)):
        return None
    afresh = " and a new `session` name" if ending.plan.in_session else ""
    call = json.dumps({"version": other.variant})
    return f"Code for {other.version} can fail like this. Call again with {call}{afresh}."


def _sandbox_hint(ending: Ending) -> str | None:
    """For a program that expected more of its surroundings than they have."""
    plan, language, limits = ending.plan, ending.plan.language, ending.plan.language.limits
    if language.settings.network == "none" and ending.shows("no_network", _NO_NETWORK):
        libraries = ", libraries in `packages`" if plan.takes_packages else ""
        return f"The sandbox has no network. Pass data in `files`{libraries}."
    if re.search(r"sh: line \d+: [\w.+-]+: command not found", ending.complaints):
        install = " Name its package in `packages`." if plan.takes_packages else ""
        return f"That command is not installed.{install}"
    if re.search("[Nn]o space left on device", ending.complaints):
        return (
            f"The workspace and /tmp hold {show_size(limits.disk)} each. Delete files that are no "
            "longer needed, or have the operator raise `disk`."
        )
    if re.search("[Rr]ead-only file system", ending.complaints):
        return (
            f"Only the working directory, {language.workdir}, and /tmp are writable. "
            "Files in the working directory come back."
        )
    if ending.shows("no_thread", _NO_FORK):
        most = f"At most {limits.processes} processes and threads can exist at once."
        return f"{most} {_RAISE.format('processes')}"
    if ending.shows("no_memory"):
        return f"An allocation failed. The memory limit is {show_size(limits.memory)}."
    if not (plan.input.had_stdin or plan.cases) and ending.shows("no_stdin"):
        return "Pass the program's input in `stdin`."
    could_carry = language.executor.run_in_session and plan.settings.sessions.most
    if could_carry and not (ending.resumed or plan.shell) and ending.shows("no_variable"):
        return "Nothing carries over from an earlier call unless both name the same `session`."
    return None


def _limit_hint(ending: Ending) -> str | None:
    """For a run that was ended with no word of its own."""
    plan, limits = ending.plan, ending.plan.language.limits
    if ending.status == "out_of_memory" and plan.project:
        return f"The build's files count as memory too. {_RAISE.format('memory')}"
    buffering = re.search(plan.language.symptom("buffering"), plan.code)
    if buffering and ending.ran and not ending.stdout:
        return f"With {buffering[0]}, output that was not flushed is lost."
    if ending.status != "timeout" or not ending.ran:
        return None
    if plan.seconds < limits.max_timeout:
        return f"If it needs longer, raise `timeout`, to at most {limits.max_timeout:g}."
    if plan.project and plan.shell:
        longest = "max_job" if plan.settings.limits.wait else "max_timeout"
        return f"In a `session` a build goes on where it stopped. {_RAISE.format(longest)}"
    return None
