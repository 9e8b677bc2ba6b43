"""Arguments in the forms that clients send, made into the forms that the schema gives."""

import json
from collections.abc import Mapping
from contextlib import suppress


def normalize(arguments: Mapping[str, object]) -> dict[str, object]:
    """Undoes what clients do to values. Whatever is still wrong, `parse_request` names."""
    plain = dict(arguments)
    for name, value in arguments.items():
        if name in ("args", "packages", "files", "timeout"):
            value = _decoded(value)
            plain[name] = list(map(_as_text, value)) if isinstance(value, list) else value
        elif name in ("session", "project") and value in ("null", "[]", []):
            plain[name] = None
        else:
            plain[name] = _as_text(value)
    return plain


def _decoded(value: object) -> object:
    """Parses a string, since some clients send lists, objects, numbers and null as JSON in one."""
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            return json.loads(value or "null")
    return value


def _as_text(value: object) -> object:
    """Turns a number back into text, since some clients parse whatever looks like JSON."""
    return json.dumps(value) if isinstance(value, int | float) else value
