"""Everything that images.toml may say. The defaults are in the bundled file, not here."""

from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from onyx.util.units import MIB, parse_size
from onyx.util.words import suggest


def _bytes(value: object) -> object:
    return parse_size(value) if isinstance(value, str) else value


def expand_home(path: Path) -> Path:
    """Expands ~ and ~name. An unknown name stays, and is later refused as a relative path."""
    try:
        return path.expanduser()
    except RuntimeError:
        return path


BACKSLASHES = "A backslash in double quotes is an escape. Use single quotes: 'C:\\Users\\me'."


def _absolute(path: Path) -> Path:
    if any(character < " " for character in str(path)):
        raise ValueError(f"{str(path)!r} holds a control character. {BACKSLASHES}")
    # A client starts the server in any directory, so a relative path would mean nothing.
    if not (path := expand_home(path)).is_absolute():
        raise ValueError(f"{str(path)!r} must be an absolute path, or start with ~/")
    return path


HostPath = Annotated[Path, AfterValidator(_absolute)]
Size = Annotated[int, BeforeValidator(_bytes), Field(gt=0, strict=True)]
Count = Annotated[int, Field(gt=0, strict=True)]
Amount = Annotated[float, Field(gt=0, strict=True, allow_inf_nan=False)]
Cap = Literal["cpus", "memory", "swap", "processes", "seccomp"]


class Table(BaseModel):
    """A table in which a misspelt key is an error."""

    model_config = ConfigDict(frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys_only(cls, table: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in table if isinstance(table, dict) else ():
            if key not in known:
                hint = suggest(key, known) or f" The keys are: {', '.join(known)}."
                raise ValueError(f"unknown key {key!r}.{hint}")
        return table


class Limits(Table):
    cpus: Annotated[Amount, Field(ge=0.01)]
    memory: Annotated[Size, Field(ge=16 * MIB)]
    processes: Annotated[Count, Field(ge=8)]
    open_files: Annotated[Count, Field(ge=16)]
    disk: Size
    timeout: Amount
    max_timeout: Amount
    max_job: Amount
    compile_timeout: Amount
    build_timeout: Amount
    output: Size
    max_output: Size
    code: Size
    input: Size
    files: Count
    project: Size
    project_files: Count


class OverallLimits(Limits):
    wait: Amount | None = None


class BackendName(StrEnum):
    DOCKER = "docker"
    KUBERNETES = "kubernetes"


class EngineSettings(Table):
    backend: BackendName
    runtime: str | None = None
    waive: tuple[Cap, ...] = ()
    concurrency: Count | None = None
    queue: Annotated[int, Field(ge=0, strict=True)]


class PoolSettings(Table):
    size: Annotated[int, Field(ge=0, strict=True)]
    idle: Amount
    warm: tuple[str, ...]
    burst: Annotated[int, Field(ge=0, strict=True)]
    memory: Size


class SessionSettings(Table):
    total: Count
    most: Annotated[int, Field(ge=0, strict=True)]
    idle: Amount
    keep: Annotated[float, Field(ge=0, strict=True, allow_inf_nan=False)]
    """In days."""
    store: Size


class JobSettings(Table):
    total: Count
    most: Count
    results: Size


class FileSettings(Table):
    output_dir: HostPath | None = None
    project_roots: tuple[HostPath, ...] = ()


class PackageSettings(Table):
    enabled: Annotated[bool, Field(strict=True)]
    allow: tuple[str, ...] | None = None
    live: Annotated[bool, Field(strict=True)]
    file_hosts: tuple[Annotated[str, Field(pattern=r"^https?://[^\s/?#]+(/\S*)?$")], ...] = ()
    cache: Size
    largest: Size
    volume: Annotated[str, Field(pattern=r"^\w[\w.-]+$")]
    mirrors: dict[str, str] = {}
    """Every other key of the table. Each is an installer's, which the catalog checks."""
    rustup_server: str | None = None
    proxy: str | None = None
    certificates: HostPath | None = None

    @model_validator(mode="before")
    @classmethod
    def _gather_mirrors(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        others = (key for key in table if key not in cls.model_fields)
        mirrors = {key: table[key] for key in others if isinstance(table[key], str)}
        return {key: table[key] for key in table if key not in mirrors} | {"mirrors": mirrors}

    @model_validator(mode="after")
    def _live_is_not_limited(self) -> Self:
        if self.live and self.allow is not None:
            raise ValueError("`live` lets a call fetch any package, so it cannot go with `allow`")
        return self


class JwtSettings(Table):
    jwks_url: Annotated[str, Field(pattern=r"^(https://|http://(localhost|127\.0\.0\.1)[:/])")]
    issuer: Annotated[str, Field(min_length=1)]
    audience: Annotated[str, Field(min_length=1)]
    resource: Annotated[str, Field(pattern=r'^https?://[^\s"#?\\]+$')] | None = None
    scopes: tuple[Annotated[str, Field(pattern=r'^[^\s"\\]+$')], ...] = ()


class HttpSettings(Table):
    tokens: HostPath | None = None
    jwt: JwtSettings | None = None
    auth_header: Annotated[str, Field(pattern=r"^[\w-]+$")]
    auth_type: Annotated[str, Field(pattern=r"^[\w-]*$")] | None = None
    hosts: tuple[str, ...] = ()
    origins: tuple[str, ...] = ()
    running: Count
    waiting: Annotated[int, Field(ge=0, strict=True)]
    in_flight: Size
    drain: Amount
    host_files: Annotated[bool, Field(strict=True)]
    public_url: Annotated[str, Field(pattern=r'^https?://[^\s"<>#?\\]+$')] | None = None
    quota: Annotated[int, BeforeValidator(_bytes), Field(ge=0, strict=True)]
    lifetime: Amount
    link_lifetime: Annotated[Amount, Field(le=10**9)]


class KubernetesSettings(Table):
    namespace: str | None = None
    runtime_class: str | None = None
    registry: str | None = None
    deadline: Amount
    cpu_request: Amount
    memory_request: Size


class Settings(Table):
    limits: OverallLimits
    engine: EngineSettings
    pool: PoolSettings
    sessions: SessionSettings
    jobs: JobSettings
    files: FileSettings = FileSettings()
    packages: PackageSettings
    http: HttpSettings
    kubernetes: KubernetesSettings
    languages: dict[str, dict[str, Any]]
    """Each is checked by itself, so that a broken one stops no other."""

    def with_roots(self, more: Iterable[Path]) -> "Settings":
        files = self.files.model_copy(update={"project_roots": (*self.files.project_roots, *more)})
        return self.model_copy(update={"files": files})

    def over_http(self) -> "Settings":
        """The settings for remote callers: no host files, unless the operator allows them."""
        return self if self.http.host_files else self.model_copy(update={"files": FileSettings()})
