"""What the model is told about the tool, from the registry and the configuration."""

from typing import Any

from onyx.config.schema import Limits
from onyx.languages.language import Language
from onyx.languages.registry import Registry
from onyx.units import show_size


def description(registry: Registry) -> str:
    limits = registry.settings.limits
    return "\n".join(
        [
            "Runs a whole program in a fresh, locked-down container and returns its output and a "
            "verdict. There is no network and nothing persists between calls. The working "
            "directory and /tmp are writable.",
            f"Limits: {', '.join(_limits(limits))}. Of long output, the first and last "
            f"{show_size(limits.output // 2)} are kept.",
            "Languages:",
            *(_line(language, limits) for language in registry),
        ]
    )


def input_schema(registry: Registry) -> dict[str, Any]:
    properties = {
        "language": {"type": "string", "enum": [language.name for language in registry]},
        "code": {"type": "string", "description": "The program's source"},
        "stdin": {"type": "string", "description": "Its standard input"},
        "args": {"type": "array", "items": {"type": "string"}, "description": "Its arguments"},
        "timeout": {"type": "number", "description": "Seconds for the run"},
    }
    return {"type": "object", "properties": properties, "required": ["language", "code"]}


def _limits(limits: Limits) -> list[str]:
    return [
        f"{limits.timeout:g} s (at most {limits.max_timeout:g})",
        f"{limits.cpus:g} CPU",
        f"{show_size(limits.memory)} memory",
        f"{show_size(limits.disk)} disk",
    ]


def _line(language: Language, overall: Limits) -> str:
    own_limits = [limit for limit in _limits(language.limits) if limit not in _limits(overall)]
    notes = "; ".join(filter(None, [language.executor.description, *own_limits]))
    return f"- {language.name} ({language.version}){': ' if notes else ''}{notes}"
