"""What the model is told about the tool, from the catalog and the configuration."""

import json
from typing import Any

from onyx.config.schema import Limits
from onyx.languages.catalog import Catalog
from onyx.languages.language import Language
from onyx.run.request import Request
from onyx.run.request.parse import offered
from onyx.server.arguments import Return, properties_of
from onyx.util.units import show_size
from onyx.util.words import short_list

# Clients cut a longer description, and every byte is paid for in every conversation.
_CHARACTERS, _BYTES_WITH_SCHEMA = 2000, 4000


def description(catalog: Catalog, page: str = "") -> str:
    """The tool's description. What is said of each language shrinks until the whole fits.

    `page` is where a remote caller uploads files.
    """
    schema = input_schema(catalog, uploads=bool(page))
    room = min(_CHARACTERS, _BYTES_WITH_SCHEMA - len(json.dumps(schema))) - 1
    limits = catalog.settings.limits
    for width in range(400, -1, -10):
        lines = [_line(language, limits, width) for language in catalog]
        text = "\n".join([*_preamble(catalog, page), "Languages:", *lines]).encode()
        if len(text) <= room:
            break
    return text[:room].decode(errors="ignore")


def input_schema(catalog: Catalog, *, uploads: bool = False) -> dict[str, Any]:
    settings, allowed = catalog.settings, catalog.settings.packages.allow
    roots = [str(root) for root in settings.files.project_roots]
    examples = {
        f'"{it.example}"': None for each in catalog if (it := each.installer) and it.example
    }
    facts = {
        "examples": short_list(list(examples), 6),
        "allowed": ""
        if allowed is None
        else f". Allowed: {short_list(allowed, 20)[:300] or 'none'}",
        "lasting": short_list([each.name for each in catalog if each.executor.run_in_session], 5),
        "roots": short_list(roots, 4),
    }
    shown = {name: dict(properties_of(Request)[name]) for name in offered(settings)}
    for schema in (each for each in shown.values() if "description" in each):
        schema["description"] = schema["description"].format_map(facts)
    shown["language"]["enum"] = [language.name for language in catalog]
    forms = [
        {"type": "object", "properties": {key: {"type": "string"}}, "required": [key]}
        for key in (["base64", "path", "list"] if roots or uploads else ["base64"])
    ]
    shown["files"]["additionalProperties"] = {"anyOf": [{"type": "string"}, *forms]}
    shown |= properties_of(Return) if settings.limits.wait else {}
    return {"type": "object", "properties": shown, "required": ["language", "code"]}


def annotations(catalog: Catalog, *, uploads: bool = False) -> dict[str, bool]:
    """The tool's annotations: the most cautious that any language calls for."""
    effects = [language.effects for language in catalog]
    networked = any(language.settings.network != "none" for language in catalog)
    settings = catalog.settings
    saves = uploads or settings.files.output_dir
    remembers = settings.sessions.most or settings.limits.wait
    destructive = networked or any(each.destructive for each in effects)
    return {
        "read_only_hint": not (destructive or saves) and all(each.read_only for each in effects),
        "destructive_hint": destructive,
        "idempotent_hint": not (networked or saves or remembers)
        and all(each.idempotent for each in effects),
        "open_world_hint": networked or any(each.external for each in effects),
    }


def _preamble(catalog: Catalog, page: str) -> list[str]:
    settings = catalog.settings
    unless = " without a `session`" if settings.sessions.most else ""
    networks = {each.name: each.settings.network for each in catalog}
    networked = [f"{name} ({network})" for name, network in networks.items() if network != "none"]
    but = f", except in {short_list(networked)}" if networked else ""
    saved = ", and are saved for the user" if settings.files.output_dir else ""
    saved = ", each with a link to give the user" if page else saved
    lines = [
        "Runs a whole program in a fresh, locked-down container and returns its output and a "
        f"verdict. Nothing persists between calls{unless}. There is no network{but}.",
        f"Files written to the working directory come back, small text inline{saved}. "
        "Pictures come back as images.",
        f"Limits: {', '.join(_limits(settings.limits))}. Of long output, the first and last "
        f"{show_size(settings.limits.output // 2)} are kept.",
    ]
    roots = [str(root) for root in settings.files.project_roots]
    places = [f"To use the user's files, have them upload at <{page}>."] if page else []
    places += [f"The user can put files in {short_list(roots, 4)}."] if roots else []
    if places:
        lines.append(
            f"{' '.join(places)} Copy one, or a folder, in with "
            '`files`: {"a.xlsx": {"path": "a.xlsx"}}. {"all.txt": {"list": "."}} lists them.'
        )
    if roots and settings.packages.enabled:
        lines.append(
            'For a repository\'s tests, give `project`, "packages": ["."], "shell": true and '
            "its README's commands as `code`."
        )
    if wait := settings.limits.wait:
        lines.append(
            f"A run that is not over in {wait:g} s goes on, and its result has a `job` to call "
            "again with. A long run needs a larger `timeout`."
        )
    return lines


def _limits(limits: Limits) -> list[str]:
    return [
        f"{limits.timeout:g} s (at most {limits.max_timeout:g})",
        f"{limits.cpus:g} CPU",
        f"{show_size(limits.memory)} memory",
        f"{show_size(limits.disk)} disk",
    ]


def _stack(language: Language, width: int) -> str:
    stack = language.settings.extras.stack
    if language.settings.image_of or not (stack.enabled and stack.wheels):
        return ""
    libraries = f"comes with {short_list(stack.wheels, min(8, 2 + width // 10))}"
    programs = language.executor.for_documents.get("description")
    if programs and language.settings.extras.has_documents:
        return f"{libraries}; {programs}"
    return libraries


def _line(language: Language, overall: Limits, width: int) -> str:
    if not width:
        return f"- {language.name}"
    settings, about = language.settings, " ".join(language.executor.description.split())
    facts = {
        "needs in `files`": list(language.required_files),
        "has": [*language.packages, *settings.system],
        "read-only data in": [mount.target for mount in settings.mounts],
        "granted": list(settings.grant),
    }
    notes = [
        about if len(about) <= width else f"{about[:width]}…",
        *(f"{label} {short_list(names)}" for label, names in facts.items() if names),
        _stack(language, width),
        *(limit for limit in _limits(language.limits) if limit not in _limits(overall)),
    ]
    versions = " or ".join(filter(None, [language.version, *language.versions]))
    version = f" ({versions})" if versions else ""
    return f"- {language.name}{version}: {'; '.join(filter(None, notes))}".removesuffix(": ")
