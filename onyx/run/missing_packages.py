"""Hints for a run that missed a package."""

import json
import re
import sys
from collections.abc import Collection

from onyx.config.schema import Settings
from onyx.installers.installer import PROJECT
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
_NOT_FETCHED = (
    r"npm (?:error|ERR!) code E(?:AI|NOTF|NOTC)|no matching package named|reading file:///onyx/pack"
)
_FETCHED_BEFORE = (
    "Packages are fetched before a call, not by it. Name it in `packages`, or add it to the "
    "manifest and call again."
)
_NO_PROJECT_TOOL = r"\b(?:uvx?|poetry|pdm|hatch|pipenv|tox|nox): (?:command )?not found"
_NO_DEPENDENCY = "|".join(
    [
        *(_NO_MODULE, _NO_GO_MODULE, _NOT_FETCHED, *_ASKED_FOR),
        r"sh: (?:line )?\d+: [\w.-]+: (?:command )?not found|go: downloading|missing go.sum entry",
        r"failed to get `.*` as a dependency|failed to download",
    ]
)
_NO_BUILD_TOOL = (
    r"\b(?:mvnw?|gradlew?): (?:command )?not found|gradle-wrapper|maven-wrapper|org.gradle.wrapper"
)
_WITHOUT_MAVEN = {
    "shell": True,
    "packages": ["org.junit.jupiter:junit-jupiter"],
    "code": "javac -d /tmp/classes $(find src -name '*.java') && java "
    "org.junit.platform.console.ConsoleLauncher execute --scan-classpath --disable-banner "
    "--disable-ansi-colors -cp /tmp/classes:src/main/resources:src/test/resources",
}


def project_hint(
    request: Request, errors: str, paths: Collection[str], settings: Settings
) -> str | None:
    """For a workspace that declares packages which the call did not ask for."""
    installer = request.language.installer
    if not (installer and settings.offers_packages):
        return None
    if installer.name == "maven":
        return (
            (
                "Maven and Gradle do not run here. Add each dependency to `packages` as "
                f"group:artifact:version, and call again with {json.dumps(_WITHOUT_MAVEN)}."
            )
            if re.search(_NO_BUILD_TOOL, errors)
            else None
        )
    if not (installer.has_manifest(paths) and re.search(_NO_DEPENDENCY, errors)):
        return None
    own = f"src/{last_match([_NO_MODULE], errors).partition('.')[0]}"
    is_own = any(path.startswith((f"{own}/", f"{own}.py")) for path in paths)
    if installer.name == "pip" and (is_own or re.search(_NO_PROJECT_TOOL, errors)):
        call = json.dumps(
            {"shell": True, "packages": [PROJECT], "code": "pip install -e . && pytest"}
        )
        return f"Install the project itself first, with pip, as in {call}."
    if PROJECT in request.packages:
        is_unlisted = re.search(_NOT_FETCHED, errors) and not request.manifest.unavailable
        return _FETCHED_BEFORE if is_unlisted else None
    call = json.dumps({"packages": [*request.language.lacking(request.packages).values(), PROJECT]})
    return f"For the dependencies that the project declares, call again with {call}."


def package_hint(request: Request, errors: str, settings: Settings) -> str | None:
    language, installer = request.language, request.language.installer
    if re.search(_NO_ADDON, errors):
        return (
            "That package needs its install script, to build or download a native part, and those "
            "never run. Use one that ships prebuilt, such as @napi-rs/canvas, sharp or node:sqlite."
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
