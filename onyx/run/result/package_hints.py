"""Hints for a run that missed a package. Its installer knows the signs of that."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress

from onyx.installer import names
from onyx.model import BadRequest
from onyx.run.resolve.needs import may_fetch
from onyx.run.resolve.plan import Plan
from onyx.run.result.ending import Ending

NO_COMMAND = (
    r"sh: (?:line )?\d+: (?:exec: )?([\w.+-]+): (?:command )?not found"
    r"|make(?:\[\d+])?: ([\w.+-]+): No such file"
)


def missed_hint(ending: Ending) -> str | None:
    """For a script that asked the gate for what its set lacks, and names that as it fails."""
    plan, installer = ending.plan, ending.plan.language.installer
    if not (installer and plan.takes_packages and ending.status == "runtime_error"):
        return None
    given, declared, wanted = plan.needs.named, plan.needs.declared, dict[str, str]()
    for spec in filter(None, map(installer.site.spec_at, ending.missed)):
        with suppress(BadRequest):
            name, version = names.split(installer, spec)
            words = (rf"(?<![\w.-]){re.escape(word)}(?![\w-]|/\w)" for word in name.split(":"))
            is_new = (
                name + version != given.get(name) if version else name not in {*given, *declared}
            )
            if is_new and len(wanted) < 5 and all(re.search(each, ending.output) for each in words):
                wanted[name] = name + version
    if refused := [name for name in wanted if not may_fetch(name, plan.language, plan.settings)]:
        return f"{refused[0]} was not fetched, and the operator does not allow it."
    if not wanted:
        return None
    return f"Packages are fetched before a call, not by it. Call again with {_call(plan, wanted)}."


def package_hint(ending: Ending) -> str | None:
    plan, language, installer = ending.plan, ending.plan.language, ending.plan.language.installer
    if not installer:
        return None
    module, package = ending.names("no_import"), ending.names("no_package")
    if hint := _project_hint(ending, module, is_lacking=bool(module or package)):
        return hint
    if not package and (not module or installer.imports.is_built_in(module, language.version_name)):
        return None
    lacking = f"`{package or module}` is not installed"
    if not plan.takes_packages:
        return f"{lacking}, and nothing can be installed."
    candidates, imports = {}, installer.imports
    if package:
        with suppress(BadRequest):
            candidates = names.parse(installer, [package])
    else:
        candidates = {
            name: imports.usual(name, module) for name in imports.providers.get(module, ())
        }
    if not candidates:
        example = f', such as "{installer.example}"' if installer.example else ""
        return f"{lacking}. If it is a library's, name its package in `packages`{example}."
    if any(name in plan.needs.named or name in language.packages for name in candidates):
        return None
    if not (allowed := [name for name in candidates if may_fetch(name, language, plan.settings)]):
        return f"{lacking}, and the operator does not allow it."
    call = _call(plan, {allowed[0]: candidates[allowed[0]]})
    return (
        f"{lacking}, and a program cannot install it. If it is a library, call again with {call}."
    )


def _project_hint(ending: Ending, module: str, *, is_lacking: bool) -> str | None:
    """For a workspace that declares packages which the call did not ask for."""
    plan, installer = ending.plan, ending.plan.language.installer
    if not (is_lacking or ending.shows("not_installed", NO_COMMAND)):
        return None
    if not (installer and plan.takes_packages and installer.project.is_in(ending.paths)):
        return None
    if script := module and installer.project.installing(module, ending.paths):
        call = json.dumps({"shell": True, "packages": ["."], "code": script})
        return f"Install the project itself first, as in {call}."
    if plan.needs.folders:
        return None
    call = json.dumps({"packages": [".", *plan.language.lacking(plan.needs.named).values()]})
    return f"For the dependencies that the project declares, call again with {call}."


def _call(plan: Plan, more: Mapping[str, str]) -> str:
    return json.dumps({"packages": [*{**plan.language.lacking(plan.needs.specs), **more}.values()]})
