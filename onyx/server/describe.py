"""What the model is told about the tool, from the registry and the configuration."""

import json
from typing import Any

from onyx.config.schema import Limits
from onyx.languages.language import Language
from onyx.languages.registry import Registry
from onyx.run.request import offered
from onyx.units import show_size
from onyx.words import some

# Clients cut a longer description, and every byte is paid for in every conversation.
_CHARACTERS, _BYTES_WITH_SCHEMA = 2000, 4000


def description(registry: Registry) -> str:
    """With many languages, what is said of each shrinks until the whole fits."""
    room = min(_CHARACTERS, _BYTES_WITH_SCHEMA - len(json.dumps(input_schema(registry)))) - 1
    limits = registry.settings.limits
    for width in range(400, -1, -10):
        lines = [_line(language, limits, width) for language in registry]
        text = "\n".join([*_preamble(registry), "Languages:", *lines]).encode()
        if len(text) <= room:
            break
    return text[:room].decode(errors="ignore")


def input_schema(registry: Registry) -> dict[str, Any]:
    settings, strings = registry.settings, {"type": "array", "items": {"type": "string"}}
    installable = ", ".join(each.name for each in registry if each.executor.installer)
    allowed = settings.packages.allow
    binary = {
        "type": "object",
        "properties": {"base64": {"type": "string"}},
        "required": ["base64"],
    }
    roots = [str(root) for root in settings.files.project_roots]
    properties = {
        "language": {"type": "string", "enum": [language.name for language in registry]},
        "code": {"type": "string", "description": "The program's source"},
        "stdin": {"type": "string", "description": "Its standard input"},
        "args": {**strings, "description": "Its arguments"},
        "timeout": {"type": "number", "description": "Seconds for the run"},
        "files": {
            "type": "object",
            "additionalProperties": {"anyOf": [{"type": "string"}, binary]},
            "description": "Relative path to content, written first. Sources get built too.",
        },
        "packages": {
            **strings,
            "description": f'PyPI or npm packages, such as ["pandas"], for {installable}'
            + ("" if allowed is None else f". Allowed: {some(allowed, 20)[:300] or 'none'}"),
        },
        "session": {
            "type": "string",
            "description": "Any name. Calls with the same name and language keep their files, "
            "packages and (python, node) variables.",
        },
        "project": {
            "type": "string",
            "description": f"A directory under {some(roots, 4)}. A copy becomes the working "
            "directory, and the result has a diff; the original never changes.",
        },
    }
    return {
        "type": "object",
        "properties": {name: properties[name] for name in offered(settings)},
        "required": ["language", "code"],
    }


def annotations(registry: Registry) -> dict[str, bool]:
    """The most cautious that any language calls for."""
    hints = [language.traits.hints for language in registry]
    networked = any(language.settings.network != "none" for language in registry)
    saves, remembers = registry.settings.files.output_dir, registry.settings.sessions.most
    destructive = networked or any(each.destructive for each in hints)
    return {
        "read_only_hint": not (destructive or saves) and all(each.read_only for each in hints),
        "destructive_hint": destructive,
        "idempotent_hint": not (networked or saves or remembers)
        and all(each.idempotent for each in hints),
        "open_world_hint": networked or any(each.external for each in hints),
    }


def _preamble(registry: Registry) -> list[str]:
    settings = registry.settings
    unless = " without a `session`" if settings.sessions.most else ""
    networked = [
        f"{each.name} ({each.settings.network})"
        for each in registry
        if each.settings.network != "none"
    ]
    return [
        "Runs a whole program in a fresh, locked-down container and returns its output and a "
        f"verdict. Nothing persists between calls{unless}. "
        f"There is no network{f', except in {some(networked)}' * bool(networked)}.",
        "Files written to the working directory come back, small text inline"
        f"{', and are saved for the user' * bool(settings.files.output_dir)}. "
        "PNG and JPEG files and matplotlib figures come back as images.",
        f"Limits: {', '.join(_limits(settings.limits))}. Of long output, the first and last "
        f"{show_size(settings.limits.output // 2)} are kept.",
    ]


def _limits(limits: Limits) -> list[str]:
    return [
        f"{limits.timeout:g} s (at most {limits.max_timeout:g})",
        f"{limits.cpus:g} CPU",
        f"{show_size(limits.memory)} memory",
        f"{show_size(limits.disk)} disk",
    ]


def _line(language: Language, overall: Limits, width: int) -> str:
    if not width:
        return f"- {language.name}"
    settings, about = language.settings, " ".join(language.executor.description.split())
    facts = {
        "needs in `files`": list(language.traits.required_files),
        "has": list(language.packages),
        "read-only data in": [mount.target for mount in settings.mounts],
        "granted": list(settings.grant),
    }
    notes = [
        about if len(about) <= width else f"{about[:width]}…",
        *(f"{label} {some(names)}" for label, names in facts.items() if names),
        *(limit for limit in _limits(language.limits) if limit not in _limits(overall)),
    ]
    version = f" ({language.version})" if language.version else ""
    return f"- {language.name}{version}: {'; '.join(filter(None, notes))}".removesuffix(": ")
