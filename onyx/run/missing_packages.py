"""Hints for a run that missed a package."""

import json
import re
import sys
from collections.abc import Collection, Sequence
from contextlib import suppress

from onyx.config.schema import Settings
from onyx.model import BadRequest
from onyx.run.missing import last_match
from onyx.run.needs import may_fetch
from onyx.run.request import Request

_NO_MODULES = {
    "pip": r"No module named '([\w.]{1,100})'",
    "npm": r"Cannot find (?:module|package) '([^./'][^']{0,100})'",
}
_NO_MODULE = "|".join(_NO_MODULES.values())
_ASKED_FOR = (
    r"No matching distribution found for ([\w.\[\]=<>!~*,-]{1,100})",
    r"Missing optional dependency '([\w.-]{1,100})'",
    r"`Import ([\w.-]{1,100})` failed",
)
_NO_ADDON = (
    r"Cannot find module '[^'\n]{1,300}\.node'|Could not locate the bindings file"
    r"|No native build was found|Could not find (?:Chrome|Chromium)|Executable doesn't exist at"
)
_NO_CRATE = (
    r"(?:undeclared crate or module|unlinked crate|find crate for|missing crate) `(\w{1,64})`"
)
_NO_GO_MODULE = (
    r"(?:no required module provides|cannot find module providing) package ([\w./~-]+\w)"
)
_NO_JAR = r"package ([\w.]{1,200}) does not exist"
_NO_DEPENDENCY = "|".join(
    [
        *(_NO_MODULE, _NO_GO_MODULE, *_ASKED_FOR),
        r"sh: (?:line )?\d+: [\w.-]+: (?:command )?not found|go: downloading|missing go.sum entry",
        r"failed to get `.*` as a dependency|failed to download",
        r"npm (?:error|ERR!) code E(?:AI|NOTF)",
        r"Failed to (?:fetch|download)|could not be resolved|No plugin found for prefix",
    ]
)
_NO_GRADLE = r"\bgradlew?: (?:command )?not found|gradle-wrapper|org.gradle.wrapper"
_WITHOUT_GRADLE = {
    "shell": True,
    "packages": ["org.junit.jupiter:junit-jupiter"],
    "code": "javac -d /tmp/classes $(find src -name '*.java') && java "
    "org.junit.platform.console.ConsoleLauncher execute --scan-classpath --disable-banner "
    "--disable-ansi-colors -cp /tmp/classes:src/main/resources:src/test/resources",
}


def missed_hint(
    request: Request, missed: Sequence[str], output: str, settings: Settings
) -> str | None:
    """For a script that asked the gate for what its set lacks, and names that as it fails."""
    language, installer = request.language, request.language.installer
    if not (installer and settings.offers_packages):
        return None
    given, wanted = request.packages, dict[str, str]()
    declared = {name for order in request.orders for name in order.names}
    for spec in filter(None, map(installer.spec_at, missed)):
        with suppress(BadRequest):
            name, version = installer.split(spec)
            words = (rf"(?<![\w.-]){re.escape(word)}(?![\w-]|/\w)" for word in name.split(":"))
            is_new = (
                name + version != given.get(name) if version else name not in {*given, *declared}
            )
            if is_new and len(wanted) < 5 and all(re.search(word, output) for word in words):
                wanted[name] = name + version
    if refused := [name for name in wanted if not may_fetch(name, language, settings)]:
        return f"{refused[0]} was not fetched, and the operator does not allow it."
    call = json.dumps({"packages": list({**given, **wanted}.values())})
    return (
        f"Packages are fetched before a call, not by it. Call again with {call}."
        if wanted
        else None
    )


def project_hint(
    request: Request, errors: str, paths: Collection[str], settings: Settings
) -> str | None:
    """For a workspace that declares packages which the call did not ask for."""
    installer = request.language.installer
    if not (installer and settings.offers_packages):
        return None
    if re.search(_NO_GRADLE, errors):
        return (
            "Gradle does not run here, though Maven does. Add each dependency to `packages` as "
            f"group:artifact:version, and call again with {json.dumps(_WITHOUT_GRADLE)}."
        )
    if not (installer.has_manifest(paths) and re.search(_NO_DEPENDENCY, errors)):
        return None
    own = f"src/{last_match([_NO_MODULE], errors).partition('.')[0]}"
    if any(path.startswith((f"{own}/", f"{own}.py")) for path in paths) and installer.name == "pip":
        call = json.dumps({"shell": True, "packages": ["."], "code": "pip install -e . && pytest"})
        return f"Install the project itself first, with pip, as in {call}."
    if request.folders:
        return None
    call = json.dumps({"packages": [".", *request.language.lacking(request.packages).values()]})
    return f"For the dependencies that the project declares, call again with {call}."


def package_hint(request: Request, errors: str, settings: Settings) -> str | None:
    language, installer = request.language, request.language.installer
    if re.search(_NO_ADDON, errors):
        return (
            "That package's native part could not be built, or is downloaded from elsewhere than "
            "the registry. Use one that ships prebuilt, such as @napi-rs/canvas or sharp."
        )
    if library := last_match([_NO_CRATE, _NO_GO_MODULE, _NO_JAR], errors):
        return _library_hint(library, request, settings)
    module, asked = last_match([_NO_MODULE], errors), last_match(_ASKED_FOR, errors)
    if not (module or asked):
        return None
    if installer and not re.search(_missing_for(installer.name), errors):
        return None  # Another language's runtime missed it, and `packages` cannot serve that.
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


def _missing_for(installer: str) -> str:
    """How a runtime says that it lacks something which this installer fetches."""
    patterns = {"pip": [_NO_MODULES["pip"], *_ASKED_FOR], "npm": [_NO_MODULES["npm"]]}
    return "|".join(patterns.get(installer, ["(?!)"]))


def _library_hint(name: str, request: Request, settings: Settings) -> str | None:
    language, installer = request.language, request.language.installer
    if not (installer and settings.offers_packages):
        return "Only the standard library is installed."
    if installer.name == "maven":
        return f"If {name} is a library's, name that in `packages`, such as {installer.examples}."
    spec = installer.providers.get(name, [name])[0]
    if spec in request.all_packages or not may_fetch(spec, language, settings):
        return None
    call = json.dumps({"packages": [*request.packages.values(), spec]})
    return f"If `{name}` is a library, call again with {call}."
