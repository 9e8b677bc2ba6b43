"""Translates a sandbox-mcp folder into a language. Nothing in it loosens the lock-down."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, ConfigDict, Field
from pydantic.alias_generators import to_camel

from onyx.config.language import GuestPath, LanguageSettings
from onyx.config.load import Config, read_json, validated
from onyx.config.schema import Table
from onyx.executor import Executor
from onyx.languages.check import check
from onyx.languages.language import Effects, Language
from onyx.model import relative_path
from onyx.util.units import MIB


def _unset_or_at_least(least: float) -> AfterValidator:
    def validate(value: float) -> float:
        if value and not value >= least:
            raise ValueError(f"must be at least {least:g}")
        return value

    return AfterValidator(validate)


class _Object(Table):
    model_config = ConfigDict(alias_generator=to_camel)


class _Hints(_Object):
    read_only: bool = Field(True, alias="isReadOnly")
    destructive: bool = Field(False, alias="isDestructive")
    idempotent: bool = Field(True, alias="isIdempotent")
    external: bool = Field(False, alias="isExternalInteraction")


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
    sandbox = validated(_Sandbox, read_json(path), path)
    executor = Executor()
    executor.name = sandbox.id.lower()
    executor.source, executor.run = sandbox.entrypoint, sandbox.command
    executor.description = ". ".join(filter(None, [sandbox.name, sandbox.description]))
    check(executor, path)

    settings = config.language(executor.name, _as_table(sandbox, path, config))
    return Language(
        executor,
        settings,
        path,
        workdir=sandbox.mount.workdir,
        stated_version=sandbox.version,
        background=sandbox.before,
        source_mode=int(sandbox.mount.script_perms, 8),
        required_files={file.name: file.description for file in sandbox.parameters.files},
        takes_other_files=sandbox.parameters.additional_files,
        effects=Effects(**dict(sandbox.hints)),
        warnings=tuple(_not_granted(sandbox, settings)),
        notes=tuple(_not_applicable(sandbox)),
    )


def _as_table(sandbox: _Sandbox, path: Path, config: Config) -> dict[str, Any]:
    """Its image and limits as a table. No limit exceeds one that the operator has set."""
    overall, dockerfile = config.settings.limits, path.with_name("Dockerfile")
    limits = {"max_timeout": max(sandbox.timeout, overall.max_timeout), **sandbox.limits}
    for key in (limits.keys() & config.own_limits) - {"timeout"}:
        limits[key] = min(limits[key], getattr(overall, key))
    image = {"dockerfile": dockerfile} if dockerfile.is_file() else {"image": sandbox.image or None}
    return {**image, "limits": limits}


def _not_granted(sandbox: _Sandbox, settings: LanguageSettings) -> Iterator[str]:
    security, grant = sandbox.security, settings.grant
    needs_writable_root = not security.read_only and "writable-root" not in grant
    needs_capabilities = not ("all" in map(str.lower, security.cap_drop) or settings.capabilities)
    wishes = [
        ("root", 'grant = ["root"]', sandbox.wants_root and "root" not in grant),
        ("a writable root", 'grant = ["writable-root"]', needs_writable_root),
        ("capabilities", 'grant = ["NAME"] for each', needs_capabilities),
        ("a network", 'network = "restricted"', security.network != "none" == settings.network),
    ]
    for wish, setting, denied in wishes:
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
