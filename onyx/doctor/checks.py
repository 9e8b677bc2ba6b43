"""The doctor's findings, one at a time."""

from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

from onyx.api.service import Service
from onyx.backends.docker.engine import Engine
from onyx.backends.docker.images.store import find_image
from onyx.backends.recipe import prepared_name
from onyx.config.schema import SessionSettings
from onyx.doctor.protections import PROTECTIONS
from onyx.languages.language import Language
from onyx.model import OnyxError
from onyx.run.sessions.store import Store
from onyx.util.background import in_thread
from onyx.util.units import show_size
from onyx.util.words import cause_of

_HIDDEN_BY_GVISOR = ("seccomp", "privileges", "cpus")


@dataclass(frozen=True)
class Finding:
    subject: str
    state: Literal["ok", "note", "FAILED"]
    detail: str


async def examine(service: Service, languages: Sequence[Language]) -> AsyncIterator[Finding]:
    catalog = service.catalog
    for problem in catalog.problems:
        yield Finding("configuration", "FAILED", problem)
    yield await in_thread(_kept_sessions, catalog.settings.sessions)
    engine, settings = Engine(), catalog.settings.engine
    try:
        await service.check()
    except OnyxError as error:
        yield Finding("engine" if settings.backend == "docker" else "cluster", "FAILED", str(error))
        return
    if settings.backend == "kubernetes":
        yield Finding("cluster", "ok", "it passed the tests of the network and of the process cap")
        for language in languages:
            yield await _self_test(language, service)
        return
    info = await engine.info()
    facts = [
        f"{info.name} {info.raw['ServerVersion']}{', rootless' if info.is_rootless else ''}",
        settings.runtime or info.raw["DefaultRuntime"],
        f"cgroup v{info.raw.get('CgroupVersion', 1)}",
    ]
    yield Finding("engine", "ok", ", ".join(facts))

    working = []
    for language in languages:
        for note in (*language.warnings, *language.notes):
            yield Finding(language.name, "note", note)
        image = await engine.call(partial(find_image, image=language.image))
        cure = f"Run `onyx pull {language.name}`"
        if not image and (interim := language.interim):
            language = interim
            if image := await engine.call(partial(find_image, image=interim.image)):
                lacking = "The programs for documents are still to come"
                yield Finding(
                    language.name, "note", f"{lacking}. {cure}, or let the server get them."
                )
        if not image:
            yield Finding(language.name, "FAILED", f"The image is missing. {cure}.")
            continue
        finding = await _self_test(language, service)
        yield finding
        if finding.state == "ok":
            working.append(language)
        if language.image.setup and prepared_name(language.image) not in image["RepoTags"]:
            yield Finding(language.name, "note", f"The image is not prepared. {cure} for speed.")

    # The tightest language shows the most.
    working.sort(key=lambda each: (each.settings.network != "none", len(each.settings.grant)))
    for language in working[:1]:
        async for finding in _protections(language, service, info.is_gvisor(settings.runtime)):
            yield finding


def _kept_sessions(settings: SessionSettings) -> Finding:
    store = Store(settings)
    if not (settings.keep and settings.most):
        return Finding("sessions", "ok", "none is kept on disk")
    try:
        store.check()
    except OSError as error:
        cure = "Name another folder in ONYX_STATE_DIR, or set `keep = 0` under [sessions]."
        cause = cause_of(error)
        return Finding("sessions", "FAILED", f"{store.root} cannot be written: {cause}. {cure}")
    held = store.sessions()
    size = f"{show_size(sum(each.size for each in held))} of {show_size(settings.store)}"
    return Finding("sessions", "ok", f"{len(held):,} kept in {store.root}, using {size}")


async def _self_test(language: Language, service: Service) -> Finding:
    executor = language.executor
    if executor.self_test:
        probe, proof = service.probe(language, executor.self_test), "its self-test passed"
    else:
        program = (executor.launcher or executor.compile or executor.run)[0]
        program = "sh" if "/" in program else program  # A path may be the code's own file.
        script = 'command -v "$1" >/dev/null && echo 42 || echo "The image has no $1." >&2'
        probe = service.probe(language.as_shell(), script, program)
        proof = f"it has no self-test, but the image has {program}"
    try:
        result = await probe
    except OnyxError as error:
        return Finding(language.name, "FAILED", str(error))
    if result.status == "ok" and result.stdout.strip() == "42":
        return Finding(language.name, "ok", f"{language.version or language.name}: {proof}")
    said = (result.compile_output + result.stdout + result.stderr).strip()[:500]
    return Finding(language.name, "FAILED", f"Expected 42. {result.summary} {said}")


async def _protections(
    language: Language, service: Service, gvisor: bool
) -> AsyncIterator[Finding]:
    waived = service.catalog.settings.engine.waive
    excuses: dict[str, str] = dict.fromkeys(waived, "waived in images.toml")
    own = language.settings
    granted = {
        "user": "root" in own.grant,
        "root": "writable-root" in own.grant,
        "capabilities": own.capabilities,
        "network": own.network != "none",
    }
    excuses |= {name: "granted in images.toml" for name in granted if granted[name]}
    if gvisor:
        excuses |= dict.fromkeys(_HIDDEN_BY_GVISOR, "gVisor does not show this inside")
    for protection in PROTECTIONS:
        try:
            held, seen = await protection.prove(service, language)
        except OnyxError as error:
            held, seen = False, str(error)
        if held:
            yield Finding(protection.promise, "ok", seen)
        elif excuse := excuses.get(protection.name):
            yield Finding(protection.promise, "note", f"{seen} ({excuse})")
        else:
            cure = "The engine does not enforce this: update it, or check its settings."
            yield Finding(protection.promise, "FAILED", f"{seen.rstrip('.')}. {cure}")
