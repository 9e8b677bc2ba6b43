"""A call's arguments, checked before anything runs."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from onyx.config.schema import Limits, Settings
from onyx.installers.order import Order
from onyx.languages.catalog import Catalog
from onyx.languages.language import Language
from onyx.model import BadRequest, File
from onyx.packages.package_set import PackageSet
from onyx.run.given_cases import Case, parse_cases, size_of
from onyx.run.given_files import encode, parse_files
from onyx.run.needs import is_folder, named_packages
from onyx.util.units import KIB, show_size
from onyx.util.words import short_list, suggest
from onyx.workspace.roots import locate

_ARGS_BYTES = 100 * KIB  # Linux takes 128 KiB for one argument.
_READ_OF_A_SCRIPT = 64 * KIB
_OPENING_FENCE = re.compile(r"(`{3,}+|~{3,}+)[^`]*")
_SWITCHES = {
    "session": "`most` under [sessions] in images.toml",
    "project": "--project-root, or `project_roots` under [files] in images.toml",
}


@dataclass
class Input:
    """What can be large. A run empties it once it is in the sandbox, since a run can be long."""

    stdin: bytes = b""
    files: Mapping[str, File] = field(default_factory=dict)
    host_paths: Mapping[str, str] = field(default_factory=dict)
    """For each name, the path that is to be found on the host and then join `files`."""

    def __post_init__(self) -> None:
        self.had_stdin = bool(self.stdin)
        self.names = set(self.files)

    def add(self, files: Mapping[str, File]) -> None:
        """Takes in more files. One that came with its content wins over one of these."""
        self.files = {**files, **self.files}
        self.names = set(self.files)

    def release(self) -> None:
        self.stdin, self.files = b"", {}


@dataclass(frozen=True)
class Request:
    language: Language
    code: str
    timeout: float
    input: Input = field(default_factory=Input)
    args: tuple[str, ...] = ()
    packages: Mapping[str, str] = field(default_factory=dict)
    """Beside those that the language always has."""
    session: str | None = None
    project: Path | None = None
    warnings: tuple[str, ...] = ()
    caller: str | None = None
    """Who is calling over HTTP. A local client has the server to itself."""
    shell: bool = False
    version_is_fixed: bool = False
    """Whether the call or its session has settled the version, so that no other may stand in."""
    timeout_is_fixed: bool = True
    cases: tuple[Case, ...] = ()
    orders: tuple[Order, ...] = ()
    """What the workspace declares, once it has been read for the folders among the packages."""
    is_isolated: bool = False
    """Whether its script makes an environment of its own, and packages may be fetched for that."""
    earlier_scripts: str = ""
    had_program: bool = False
    """What its session has run before. The same packages are to go on serving that."""

    @property
    def is_script(self) -> bool:
        return self.shell or self.language.executor.source.endswith(".sh")

    @property
    def scripts(self) -> str:
        return (
            f"{self.earlier_scripts}\n{self.code[:_READ_OF_A_SCRIPT]}"
            if self.is_script
            else self.earlier_scripts
        )

    @property
    def has_program(self) -> bool:
        return self.had_program or not self.is_script

    @property
    def folders(self) -> list[str]:
        return list(filter(is_folder, self.packages))

    @property
    def all_packages(self) -> dict[str, str]:
        return {**self.language.packages, **self.packages}

    @property
    def seconds(self) -> float:
        """Its time limit. One that may build a project gets longer, unless the call has said."""
        limits = self.language.limits
        if self.timeout_is_fixed or not (self.folders or (self.shell and self.project)):
            return self.timeout
        return max(self.timeout, min(limits.build_timeout, limits.max_timeout))

    @cached_property
    def package_set(self) -> PackageSet:
        """What comes from the cache. It is false if that is nothing."""
        declared = {name for order in self.orders for name in order.names}
        named = {
            name: spec
            for name, spec in self.all_packages.items()
            if not (is_folder(name) or (name in declared and name == spec))
        }
        return PackageSet(self.language, named, self.orders, self.is_isolated)


def offered(settings: Settings) -> list[str]:
    """The arguments that are switched on."""
    optional = {
        "packages": settings.offers_packages,
        "session": settings.sessions.most,
        "project": settings.files.project_roots,
    }
    always = ["language", "code", "stdin", "args", "timeout", "files", "version", "shell", "cases"]
    return always + [name for name, enabled in optional.items() if enabled]


def parse_request(
    arguments: Mapping[str, object], catalog: Catalog, caller: str | None = None
) -> Request:
    """Checks the arguments, and raises `BadRequest` for the first that is wrong."""
    given = _given(arguments, offered(catalog.settings))
    version = _text("version", given.get("version", "")).strip()
    language = catalog.find(_text("language", given["language"])).at(version)
    limits = language.limits

    stdin = given.get("stdin", b"")
    stdin = stdin if isinstance(stdin, bytes) else encode("stdin", _text("stdin", stdin))
    files, host_paths = parse_files(given.get("files") or {}, limits.files)
    _check_expected({*files, *host_paths}, language)
    if host_paths and not catalog.settings.files.project_roots:
        raise _switched_off("A `path` in `files`", "project")
    args = _args(given.get("args"))
    cases = parse_cases(given.get("cases", ()), Case(stdin, args), _args)
    size = size_of(cases) if cases else len(stdin)
    what = ("`cases`" if cases else "`stdin`") + " with `files`" * bool(files)
    _check_size(what, size + sum(len(file.content) for file in files.values()), limits.input)

    clamped = [f"The timeout was lowered to the maximum, {limits.max_timeout:g} s."]
    session, project = (_text(key, given.get(key, "")).strip() for key in ("session", "project"))
    _check_size("`session`", len(encode("session", session)), 200)
    if cases and session:
        raise BadRequest("`cases` cannot go with `session`, since each case starts afresh.")
    code, shell = _code(given["code"], limits), _flag("shell", given.get("shell", False))
    specs = _strings("packages", given.get("packages"))
    packages = named_packages(specs, "" if shell else code, language, catalog)
    timeout = _timeout(given.get("timeout", min(limits.timeout, limits.max_timeout)))
    return Request(
        language,
        code,
        min(timeout, limits.max_timeout),
        Input(b"" if cases else stdin, files, host_paths),
        args,
        packages,
        session or None,
        locate(project, catalog.settings.files.project_roots) if project else None,
        tuple(clamped if timeout > limits.max_timeout else ()),
        caller,
        shell,
        bool(version),
        "timeout" in given,
        cases,
    )


def unwrap(code: str) -> str:
    """The source itself, without a byte-order mark, carriage returns or a fence around it."""
    code = code.removeprefix("\ufeff").replace("\r\n", "\n")
    first, _, rest = code.strip().partition("\n")
    fence = _OPENING_FENCE.fullmatch(first)
    return rest.rstrip(fence[1][0]) if fence and rest.endswith(fence[1]) else code


def _given(arguments: Mapping[str, object], names: list[str]) -> dict[str, object]:
    """The arguments that have a value. One that can be switched off has none if it is empty."""
    empty = {name for name in (*_SWITCHES, "packages") if arguments.get(name) in ("", [], ())}
    given = {key: arguments[key] for key in arguments.keys() - empty if arguments[key] is not None}
    for name in given.keys() - names - {"packages"}:  # Those of the image may always be named.
        if name in _SWITCHES:
            raise _switched_off(f"`{name}`", name)
        raise BadRequest(
            f"There is no argument {name[:100]!r}.{suggest(name, names)} "
            f"The arguments are: {', '.join(names)}."
        )
    for name in "language", "code":
        if name not in given:
            raise BadRequest(f"`{name}` is required.")
    return given


def _switched_off(what: str, switch: str) -> BadRequest:
    return BadRequest(f"{what} is switched off. The operator turns it on with {_SWITCHES[switch]}.")


def _code(value: object, limits: Limits) -> str:
    code = _text("code", value)
    _check_size("`code`", len(encode("code", code)), limits.code)
    if not (code := unwrap(code)).strip():
        raise BadRequest("`code` is empty. Pass the program's source.")
    return code


def _check_expected(files: set[str], language: Language) -> None:
    required = language.required_files
    if missing := [name for name in required if name not in files]:
        needs = (f"{name} ({required[name]})" if required[name] else name for name in missing)
        raise BadRequest(f"{language.name} needs these in `files`: {', '.join(needs)}.")
    if not language.takes_other_files and (extra := sorted(files - required.keys())):
        raise BadRequest(f"{language.name} takes no additional files, so not {short_list(extra)}.")


def _args(value: object) -> tuple[str, ...]:
    args = _strings("args", value)
    _check_size("`args`", sum(len(encode("args", arg)) + 1 for arg in args), _ARGS_BYTES)
    if any("\0" in arg for arg in args):
        raise BadRequest("`args` cannot hold a NUL character. Pass such data in `stdin`.")
    return args


def _timeout(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value < math.inf:
        raise BadRequest(f"`timeout` must be a number of seconds above 0, not {str(value)[:40]!r}.")
    return value


def _strings(name: str, value: object) -> tuple[str, ...]:
    if not isinstance(value, list | tuple | None):
        raise BadRequest(f'`{name}` must be a list of strings, such as ["a", "b"].')
    return tuple(_text(name, item) for item in value or ())


def _flag(name: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise BadRequest(f"`{name}` takes true or false, not {str(value)[:40]!r}.")
    return value


def _text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise BadRequest(f"`{name}` takes text, not {type(value).__name__}.")
    return value


def _check_size(what: str, size: int, limit: int) -> None:
    if size > limit:
        raise BadRequest(f"{what} is {size:,} bytes, and the limit is {show_size(limit)}.")
