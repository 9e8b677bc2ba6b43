"""Reads a sandbox-mcp folder as a language. Nothing in it loosens the lock-down."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from onyx.config.language import GuestPath, LanguageSettings
from onyx.config.load import Config, first_fault, read_json
from onyx.config.schema import Table
from onyx.errors import ConfigError
from onyx.executor import Executor
from onyx.files.given import relative_path
from onyx.languages.discover import check
from onyx.languages.language import Language
from onyx.languages.traits import Hints, Traits
from onyx.units import MIB


def _unset_or_at_least(least: float) -> AfterValidator:
    def validate(value: float) -> float:
        if value and not value >= least:
            raise ValueError(f"must be at least {least:g}")
        return value

    return AfterValidator(validate)


class _Object(Table):
    model_config = ConfigDict(alias_generator=to_camel)


class _Hints(_Object):
    is_read_only: bool = True
    is_destructive: bool = False
    is_idempotent: bool = True
    is_external_interaction: bool = False


class _RequiredFile(_Object):
    name: Annotated[str, AfterValidator(relative_path)]
    description: str = ""


class _Parameters(_Object):
    additional_files: bool = True
    files: tuple[_RequiredFile, ...] = ()


class _Security(_Object):
    read_only: bool = True
    cap_drop: tuple[str, ...] = ("all",)
    security_opt: tuple[str, ...] = ()
    network: str = "none"


class _Resources(_Object):
    cpu: Annotated[float, _unset_or_at_least(0.01)] = 0
    memory: Annotated[int, _unset_or_at_least(16)] = 0
    processes: Annotated[int, _unset_or_at_least(8)] = 0
    files: Annotated[int, _unset_or_at_least(16)] = 0


class _Mount(_Object):
    workdir: GuestPath = "/workspace"
    script_perms: Annotated[str, Field(pattern=r"^0?[4-7][0-7]{2}$")] = "0755"
    read_only: bool = False
    tmpdir_prefix: str = ""


class _Sandbox(_Object):
    id: str
    name: str = ""
    description: str = ""
    version: str = ""
    image: str = ""
    user: str = ""
    entrypoint: str
    command: Annotated[tuple[str, ...], Field(min_length=1)]
    before: tuple[str, ...] = ()
    timeout: Annotated[float, _unset_or_at_least(0.1)] = 0
    hints: _Hints = _Hints()
    parameters: _Parameters = _Parameters()
    security: _Security = _Security()
    resources: _Resources = _Resources()
    mount: _Mount = _Mount()

    @property
    def limits(self) -> dict[str, float]:
        """Those that it sets, under their names in images.toml."""
        limits = {
            "cpus": self.resources.cpu,
            "memory": self.resources.memory * MIB,
            "processes": self.resources.processes,
            "open_files": self.resources.files,
            "timeout": self.timeout,
        }
        return {key: value for key, value in limits.items() if value}

    @property
    def wants_root(self) -> bool:
        return self.user.partition(":")[0] in ("root", "0")


def language_in(path: Path, config: Config) -> Language:
    try:
        sandbox = _Sandbox.model_validate(read_json(path))
    except ValidationError as error:
        raise ConfigError(f"{path}: {first_fault(error)}") from None
    executor = Executor()
    executor.name, executor.source, executor.run = (
        sandbox.id.lower(),
        sandbox.entrypoint,
        sandbox.command,
    )
    executor.description = ". ".join(filter(None, [sandbox.name, sandbox.description]))
    check(executor, path)

    settings = config.language(executor.name, _as_table(sandbox, path, config))
    hints, parameters = sandbox.hints, sandbox.parameters
    traits = Traits(
        version=sandbox.version,
        before=sandbox.before,
        source_mode=int(sandbox.mount.script_perms, 8),
        required_files={file.name: file.description for file in parameters.files},
        takes_other_files=parameters.additional_files,
        hints=Hints(
            hints.is_read_only,
            hints.is_destructive,
            hints.is_idempotent,
            hints.is_external_interaction,
        ),
        warnings=tuple(_not_granted(sandbox, settings)),
        notes=tuple(_not_applicable(sandbox)),
    )
    return Language(executor, settings, path, sandbox.mount.workdir, traits=traits)


def _as_table(sandbox: _Sandbox, path: Path, config: Config) -> dict[str, Any]:
    """Its limits replace Onyx's defaults, but never exceed those that the operator has set."""
    overall, dockerfile = config.settings.limits, path.with_name("Dockerfile")
    limits = {"max_timeout": max(sandbox.timeout, overall.max_timeout), **sandbox.limits}
    for key in (limits.keys() & config.own_limits) - {"timeout"}:
        limits[key] = min(limits[key], getattr(overall, key))
    image = {"dockerfile": dockerfile} if dockerfile.is_file() else {"image": sandbox.image or None}
    return {**image, "limits": limits}


def _not_granted(sandbox: _Sandbox, settings: LanguageSettings) -> Iterator[str]:
    security, grant = sandbox.security, settings.grant
    keeps_capabilities = "all" not in map(str.lower, security.cap_drop)
    wishes = {
        "root": (sandbox.wants_root and "root" not in grant, 'grant = ["root"]'),
        "a writable root": (
            not security.read_only and "writable-root" not in grant,
            'grant = ["writable-root"]',
        ),
        "capabilities": (
            keeps_capabilities and not settings.capabilities,
            'grant = ["NAME"] for each',
        ),
        "a network": (
            security.network != "none" and settings.network == "none",
            'network = "restricted"',
        ),
    }
    for wish, (denied, setting) in wishes.items():
        if denied:
            yield (
                f"{sandbox.id} asks for {wish} and runs without. The operator can allow it with "
                f"{setting} under [languages.{sandbox.id.lower()}] in images.toml."
            )
    in_force = settings.limits.model_dump()
    in_force["timeout"] = min(settings.limits.timeout, settings.limits.max_timeout)
    if lowered := [key for key, asked in sandbox.limits.items() if asked > in_force[key]]:
        yield f"{sandbox.id} gets less than it asks for, by images.toml: {', '.join(lowered)}."
    for option in security.security_opt:
        if option not in ("no-new-privileges", "no-new-privileges:true", "no-new-privileges=true"):
            yield f"{sandbox.id} asks for securityOpt {option!r}, which Onyx never applies."


def _not_applicable(sandbox: _Sandbox) -> Iterator[str]:
    if sandbox.user not in ("", "1000", "1000:1000") and not sandbox.wants_root:
        yield f"user: it runs as uid 1000, whether or not the image calls that {sandbox.user!r}."
    if sandbox.mount.read_only:
        yield "mount.readOnly: the workspace is private memory, not the host's, so it is writable."
    if sandbox.mount.tmpdir_prefix:
        yield "mount.tmpdirPrefix: nothing is written on the host, so there is no folder to name."
