"""Picks the sandboxes whose launcher has loaded ahead what a program imports."""

from collections.abc import Collection
from dataclasses import replace

from onyx.languages.language import Language
from onyx.model import SandboxSpec
from onyx.run.resolve.plan import Plan
from onyx.util.units import GIB


def preloaded_for(plan: Plan) -> list[SandboxSpec]:
    """The kinds of sandbox that would spare the call time, the best first."""
    language, offered = plan.language, _offered(plan.language, "usual", "others")
    if (
        not (offered and plan.sandbox.launcher)
        or plan.shell
        or plan.cases
        or plan.project
        or plan.package_set
    ):
        return []
    # With more loaded than it imports, a session's later call could not have another version.
    spare = [] if plan.in_session else _offered(language, "usual")
    choices = language.executor.preloads_for(plan.code, plan.input.names, offered, spare)
    return [_loading(plan.sandbox, [m for m in offered if m in each]) for each in choices if each]


def usual_preloaded(language: Language) -> SandboxSpec | None:
    """The kind that most programs can use."""
    usual = _offered(language, "usual")
    return _loading(language.sandbox, usual) if usual and not language.packages else None


def _offered(language: Language, *kinds: str) -> list[str]:
    """The modules that its image has. They take a sandbox's memory, so that must be ample."""
    installer, usual = language.installer, language.executor.preloadable
    if not (installer and usual and language.limits.memory >= GIB):
        return []
    listed = {**usual, **language.settings.preload.model_dump(exclude_none=True)}
    providers = installer.imports.providers
    return [
        module
        for kind in kinds
        for module in listed.get(kind, ())
        if language.preinstalled.intersection(providers.get(module.partition(".")[0], ()))
    ]


def _loading(spec: SandboxSpec, modules: Collection[str]) -> SandboxSpec:
    return replace(spec, launcher=(*spec.launcher, *modules))
