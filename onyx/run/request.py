"""A call's arguments, checked before anything runs."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from onyx.archive import File
from onyx.config.schema import Limits, Settings
from onyx.errors import BadRequest
from onyx.files.given import parse_files
from onyx.files.roots import locate
from onyx.languages.language import Language
from onyx.languages.registry import Registry
from onyx.packages.names import check_allowed, parse_packages
from onyx.run.values import encode, seconds, strings, text
from onyx.units import KIB, show_size
from onyx.words import some, suggest

_ARGS_BYTES = 100 * KIB  # Linux takes 128 KiB for one argument.
_OPENING_FENCE = re.compile(r"(`{3,}|~{3,})[^`]*")
_SWITCHES = {
    "packages": "`enabled` under [packages] in images.toml, on the Docker backend",
    "session": "`most` under [sessions] in images.toml",
    "project": "--project-root",
}


@dataclass(frozen=True)
class Request:
    language: Language
    code: str
    timeout: float
    stdin: bytes = b""
    args: tuple[str, ...] = ()
    files: Mapping[str, File] = field(default_factory=dict)
    packages: Mapping[str, str] = field(default_factory=dict)
    session: str | None = None
    project: Path | None = None
    warnings: tuple[str, ...] = ()
    caller: str | None = None
    """Who is calling over HTTP. A local client has the server to itself."""


def offered(settings: Settings) -> list[str]:
    """The arguments that are switched on."""
    optional = {
        "packages": settings.offers_packages,
        "session": settings.sessions.most,
        "project": settings.files.project_roots,
    }
    always = ["language", "code", "stdin", "args", "timeout", "files"]
    return always + [name for name, enabled in optional.items() if enabled]


def parse_request(
    arguments: Mapping[str, object], registry: Registry, caller: str | None = None
) -> Request:
    given = _given(arguments, offered(registry.settings))
    language = registry.find(text("language", given["language"]))
    limits = language.limits

    stdin = given.get("stdin", b"")
    stdin = stdin if isinstance(stdin, bytes) else encode("stdin", text("stdin", stdin))
    files = parse_files(given.get("files"), limits.files)
    _check_expected(files, language)
    size = len(stdin) + sum(len(file.content) for file in files.values())
    _check_size("`stdin` with `files`" if files else "`stdin`", size, limits.input)

    timeout = seconds("timeout", given.get("timeout")) or min(limits.timeout, limits.max_timeout)
    clamped = [f"The timeout was lowered to the maximum, {limits.max_timeout:g} s."]
    session, project = (text(name, given.get(name, "")).strip() for name in ("session", "project"))
    _check_size("`session`", len(encode("session", session)), 200)
    return Request(
        language,
        _code(given["code"], limits),
        min(timeout, limits.max_timeout),
        stdin,
        _args(given.get("args")),
        files,
        _packages(given.get("packages"), language, registry),
        session or None,
        locate(project, registry.settings.files.project_roots) if project else None,
        tuple(clamped if timeout > limits.max_timeout else ()),
        caller,
    )


def unwrap(code: str) -> str:
    """The source itself, without a byte-order mark, carriage returns or a fence around it."""
    code = code.removeprefix("\ufeff").replace("\r\n", "\n")
    first, _, rest = code.strip().partition("\n")
    fence = _OPENING_FENCE.fullmatch(first)
    return rest.rstrip(fence[1][0]) if fence and rest.endswith(fence[1]) else code


def _given(arguments: Mapping[str, object], names: list[str]) -> dict[str, object]:
    given = {
        name: value
        for name, value in arguments.items()
        if value is not None and not (name in _SWITCHES and value in ("", "null", "[]", []))
    }
    for name in given.keys() - names:
        if name in _SWITCHES:
            raise BadRequest(
                f"`{name}` is switched off. The operator turns it on with {_SWITCHES[name]}."
            )
        raise BadRequest(
            f"There is no argument {name[:100]!r}.{suggest(name, names)} "
            f"The arguments are: {', '.join(names)}."
        )
    for name in "language", "code":
        if name not in given:
            raise BadRequest(f"`{name}` is required.")
    return given


def _code(value: object, limits: Limits) -> str:
    code = text("code", value)
    _check_size("`code`", len(encode("code", code)), limits.code)
    if not (code := unwrap(code)).strip():
        raise BadRequest("`code` is empty. Pass the program's source.")
    return code


def _check_expected(files: Mapping[str, File], language: Language) -> None:
    required = language.traits.required_files
    if missing := [
        f"{name} ({about})" if about else name
        for name, about in required.items()
        if name not in files
    ]:
        raise BadRequest(f"{language.name} needs these in `files`: {', '.join(missing)}.")
    if not language.traits.takes_other_files and (extra := sorted(files.keys() - required.keys())):
        raise BadRequest(f"{language.name} takes no additional files, so not {some(extra)}.")


def _args(value: object) -> tuple[str, ...]:
    args = strings("args", value)
    _check_size("`args`", sum(len(encode("args", arg)) + 1 for arg in args), _ARGS_BYTES)
    if any("\0" in arg for arg in args):
        raise BadRequest("`args` cannot hold a NUL character. Pass such data in `stdin`.")
    return args


def _packages(value: object, language: Language, registry: Registry) -> dict[str, str]:
    if not (specs := strings("packages", value)):
        return {}
    if not (installer := language.executor.installer):
        able = ", ".join(each.name for each in registry if each.executor.installer)
        raise BadRequest(
            f"{language.name} takes no `packages`; only these do: {able}. "
            "Pass a library's source in `files` instead."
        )
    # A name that images.toml lists is there already, in the version that the operator chose.
    wanted = parse_packages(installer, specs)
    wanted = {name: spec for name, spec in wanted.items() if spec not in language.packages}
    if (allowed := registry.settings.packages.allow) is not None:
        check_allowed(installer, wanted, allowed)
    return wanted


def _check_size(what: str, size: int, limit: int) -> None:
    if size > limit:
        raise BadRequest(f"{what} is {size:,} bytes, and the limit is {show_size(limit)}.")
