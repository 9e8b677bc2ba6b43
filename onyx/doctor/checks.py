"""The doctor's findings, one at a time."""

from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

from onyx.backends.docker.caps import check_engine
from onyx.backends.docker.engine import Engine
from onyx.backends.docker.info import EngineInfo
from onyx.doctor.protections import PROTECTIONS
from onyx.errors import OnyxError
from onyx.images.recipe import prepared_name
from onyx.images.store import find_image
from onyx.languages.language import Language
from onyx.languages.registry import Registry
from onyx.run.request import Request
from onyx.run.runner import Runner


@dataclass(frozen=True)
class Finding:
    subject: str
    state: Literal["ok", "note", "FAILED"]
    detail: str


async def examine(
    registry: Registry, languages: Sequence[Language], runner: Runner
) -> AsyncIterator[Finding]:
    for problem in registry.problems:
        yield Finding("configuration", "FAILED", problem)
    engine, settings = Engine(), registry.settings.engine
    if settings.backend == "kubernetes":
        async for finding in _examine_cluster(languages, runner):
            yield finding
        return
    try:
        info = EngineInfo(await engine.call(lambda api: api.info()))
        check_engine(info, settings)
    except OnyxError as error:
        yield Finding("engine", "FAILED", str(error))
        return
    facts = [
        f"{info.name} {info.raw['ServerVersion']}{', rootless' * info.is_rootless}",
        settings.runtime or info.raw["DefaultRuntime"],
        f"cgroup v{info.raw.get('CgroupVersion', 1)}",
    ]
    yield Finding("engine", "ok", ", ".join(facts))

    working = []
    for language in languages:
        for note in (*language.traits.warnings, *language.traits.notes):
            yield Finding(language.name, "note", note)
        image = await engine.call(partial(find_image, language=language))
        cure = f"Run `onyx pull {language.name}`"
        if not image:
            yield Finding(language.name, "FAILED", f"The image is missing. {cure}.")
            continue
        finding = await _self_test(language, runner)
        yield finding
        if finding.state == "ok":
            working.append(language)
        if "prepare.sh" in language.support and prepared_name(language) not in image["RepoTags"]:
            yield Finding(language.name, "note", f"The image is not prepared. {cure} for speed.")

    # The tightest language shows the most.
    working.sort(key=lambda each: (each.settings.network != "none", len(each.settings.grant)))
    for language in working[:1]:
        async for finding in _protections(
            language, runner, settings.waive, info.is_gvisor(settings.runtime)
        ):
            yield finding


async def _examine_cluster(languages: Sequence[Language], runner: Runner) -> AsyncIterator[Finding]:
    try:
        await runner.check()
    except OnyxError as error:
        yield Finding("cluster", "FAILED", str(error))
        return
    yield Finding("cluster", "ok", "it passed the tests of the network and of the process cap")
    for language in languages:
        yield await _self_test(language, runner)


async def _self_test(language: Language, runner: Runner) -> Finding:
    executor = language.executor
    if executor.self_test:
        request, proof = Request(language, executor.self_test, 20), "its self-test passed"
    else:
        program = (executor.launcher or executor.compile or executor.run)[0]
        program = "sh" if "/" in program else program  # A path may be the code's own file.
        script = 'command -v "$1" >/dev/null && echo 42 || echo "The image has no $1." >&2'
        request = Request(language.as_shell(), script, 20, args=(program,))
        proof = f"it has no self-test, but the image has {program}"
    try:
        result = await runner.run(request)
    except OnyxError as error:
        return Finding(language.name, "FAILED", str(error))
    if result.status == "ok" and result.stdout.strip() == "42":
        return Finding(language.name, "ok", f"{language.version or language.name}: {proof}")
    said = (result.compile_output + result.stdout + result.stderr).strip()[:500]
    return Finding(language.name, "FAILED", f"Expected 42. {result.summary} {said}")


async def _protections(
    language: Language, runner: Runner, waived: Sequence[str], gvisor: bool
) -> AsyncIterator[Finding]:
    excuses = dict.fromkeys(waived, "waived in images.toml")
    own = language.settings
    granted = {
        "user": "root" in own.grant,
        "root": "writable-root" in own.grant,
        "capabilities": own.capabilities,
        "network": own.network != "none",
    }
    excuses |= {name: "granted in images.toml" for name in granted if granted[name]}
    if gvisor:
        excuses |= dict.fromkeys(
            ["seccomp", "privileges", "cpus"], "gVisor does not show this inside"
        )
    for protection in PROTECTIONS:
        try:
            held, seen = await protection.prove(runner, language)
        except OnyxError as error:
            held, seen = False, str(error)
        if held:
            yield Finding(protection.promise, "ok", seen)
        elif excuse := excuses.get(protection.name):
            yield Finding(protection.promise, "note", f"{seen} ({excuse})")
        else:
            cure = "The engine does not enforce this: update it, or check its settings."
            yield Finding(protection.promise, "FAILED", f"{seen.rstrip('.')}. {cure}")
