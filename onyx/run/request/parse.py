"""Makes a request of a caller's arguments, or says in a sentence what is wrong with them."""

from collections.abc import Callable, Mapping
from dataclasses import fields
from functools import cache
from typing import Any, TypeVar, cast

from pydantic import TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from onyx.config.schema import Settings
from onyx.model import BadRequest
from onyx.run.request import Case, Request
from onyx.util.words import suggest

T = TypeVar("T")

_ROOTS = "--project-root, or `project_roots` under [files] in images.toml"
_MAY_BE_EMPTY = ("files", "packages", "session", "project")
_CASES = 'a list such as [{"stdin": "1 2", "args": [], "expected": "3"}]'
_STRINGS = 'a list of strings, such as ["a", "b"]'

adapter_for: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)


def offered(settings: Settings) -> list[str]:
    """The tool's arguments that are switched on."""
    switches = {
        "packages": settings.packages.enabled,
        "session": settings.sessions.most,
        "project": settings.files.project_roots,
        "functions": False,
    }
    return [each.name for each in fields(Request) if switches.get(each.name, True)]


def parse_request(
    arguments: Mapping[str, object], settings: Settings, *, uploads: bool = False
) -> Request:
    """Raises `BadRequest` for the first argument that is wrong, or is switched off.

    With `uploads`, the caller has files on this server.
    """
    given = {k: v for k, v in arguments.items() if k not in _MAY_BE_EMPTY or v not in ("", [], ())}
    request = validated(Request, given, offered(settings))
    if request.session and not settings.sessions.most:
        raise _switched_off("`session`", "`most` under [sessions] in images.toml")
    if not settings.files.project_roots:
        if isinstance(request.project, str) and request.project.strip():
            raise _switched_off("`project`", _ROOTS)
        if not uploads and any(isinstance(it, Mapping) for it in (request.files or {}).values()):
            raise _switched_off("A `path` or a `list` in `files`", _ROOTS)
    if request.cases and request.session:
        raise BadRequest("`cases` cannot go with `session`, since each case starts afresh.")
    return request


def validated(model: type[T], arguments: Mapping[str, object], names: list[str]) -> T:
    """`names` are the arguments to suggest for one that the model does not have."""
    given = {name: value for name, value in arguments.items() if value is not None}
    try:
        return cast(T, adapter_for(model).validate_python(given))
    except ValidationError as error:
        faults = sorted(error.errors(), key=lambda fault: fault["type"] == "missing")
        raise BadRequest(_sentence(faults[0], names)) from None


def _sentence(fault: ErrorDetails, names: list[str]) -> str:
    match fault["loc"], fault["type"]:
        case ("cases", int(index)), _:
            return f"Case {index + 1}: it is no object. `cases` is {_CASES}."
        case ("cases", int(index), key), "unexpected_keyword_argument" | "invalid_key":
            nearest = suggest(str(key), (each.name for each in fields(Case)))
            unknown = f"there is no key {str(key)[:40]!r}.{nearest}"
            return f"Case {index + 1}: {unknown} `cases` is {_CASES}."
        case ("cases", int(index), name, *_), _:
            return f"Case {index + 1}: {_about(str(name), fault)}"
        case (name,), "unexpected_keyword_argument":
            unknown = f"There is no argument {str(name)[:100]!r}.{suggest(str(name), names)}"
            return f"{unknown} The arguments are: {', '.join(names)}."
    return _about(str(fault["loc"][0]), fault)


def _about(name: str, fault: ErrorDetails) -> str:
    given, facts = fault["input"], fault.get("ctx", {})
    match fault["type"]:
        case "value_error":
            return str(facts["error"])
        case "missing":
            return f"`{name}` is required."
        case "string_type":
            return f"`{name}` takes text, not {type(given).__name__}."
        case "bool_type":
            return f"`{name}` takes true or false, not {str(given)[:40]!r}."
        case _ if name == "tolerance":
            return f"`tolerance` must be a number from 0 up, such as 1e-6, not {str(given)[:40]!r}."
        case "float_type" | "greater_than" | "finite_number":
            return f"`{name}` must be a number of seconds above 0, not {str(given)[:40]!r}."
        case "too_long":
            return f"`{name}` has {len(given):,} entries, and the limit is {facts['max_length']:,}."
        case "sequence_str" | "is_instance_of":
            return f"`{name}` must be {_CASES if name == 'cases' else _STRINGS}."
    return f"`{name}`: {fault['msg']}."


def _switched_off(what: str, switch: str) -> BadRequest:
    return BadRequest(f"{what} is switched off. The operator turns it on with {switch}.")
