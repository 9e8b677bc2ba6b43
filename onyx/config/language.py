"""What a [languages.NAME] table may say. Only the operator can set any of it."""

import os
import re
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from onyx.config.schema import HostPath, Limits, Table
from onyx.util.words import suggest

_CAPABILITIES = """
    AUDIT_CONTROL AUDIT_READ AUDIT_WRITE BLOCK_SUSPEND BPF CHECKPOINT_RESTORE CHOWN DAC_OVERRIDE
    DAC_READ_SEARCH FOWNER FSETID IPC_LOCK IPC_OWNER KILL LEASE LINUX_IMMUTABLE MAC_ADMIN
    MAC_OVERRIDE MKNOD NET_ADMIN NET_BIND_SERVICE NET_BROADCAST NET_RAW PERFMON SETFCAP SETGID
    SETPCAP SETUID SYS_ADMIN SYS_BOOT SYS_CHROOT SYS_MODULE SYS_NICE SYS_PACCT SYS_PTRACE SYS_RAWIO
    SYS_RESOURCE SYS_TIME SYS_TTY_CONFIG SYSLOG WAKE_ALARM
""".split()  # noqa: SIM905
_CREDENTIAL = re.compile(
    r"SECRET|TOKEN(?!IZER)|PASSW|PASSPHRASE|CREDENTIAL|PRIVATE|COOKIE|(API|ACCESS)KEY|CONNECTION_STRING"
    r"|(^|_)(KEYS?|PASS|PAT|AUTH|JWT|DSN|CREDS|BEARER)(_|$)|_PWD$|(DATABASE|DB|REDIS|MONGO\w*)_UR[LI]",
    re.IGNORECASE,
)
_SOCKETS = ("/var/run", "/private/var/run", "/run", "/proc", "/sys", "/dev")
_RESERVED = ("/onyx", "/packages", "/proc", "/sys", "/dev")


def _variable(entry: str) -> str:
    name, sets, _ = entry.partition("=")
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) or "\0" in entry:
        raise ValueError(f"{name!r} is not a variable's name. Write NAME or NAME=value.")
    if not sets and _CREDENTIAL.search(name):
        raise ValueError(f"{name} looks like a credential, and is not forwarded to a model's code.")
    return entry


def _grant(entry: str) -> str:
    capability = entry.upper().removeprefix("CAP_")
    if entry not in ("root", "writable-root") and capability not in _CAPABILITIES:
        hint = suggest(entry, ["root", "writable-root"]) or suggest(capability, _CAPABILITIES)
        raise ValueError(f'{entry!r} is not "root", "writable-root" or a capability.{hint}')
    return capability if capability in _CAPABILITIES else entry


def _system_package(name: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9+.-]+\??", name):
        raise ValueError(f'{name!r} is not a package\'s name. Write them as ["graphviz", "curl"].')
    return name


def _data(source: Path) -> Path:
    # Read-only does not stop a program from talking to a socket, the engine's for one.
    real = source.resolve()
    if not (real.is_dir() or real.is_file()):
        raise ValueError(f"{source} is not a file or a directory")
    if any(real.is_relative_to(each) or each.is_relative_to(real) for each in map(Path, _SOCKETS)):
        raise ValueError(f"{source} holds the system's sockets or devices")
    return source


def _free_place(place: str) -> str:
    path = PurePosixPath(place)
    if not path.is_absolute() or ".." in path.parts or len(path.parts) < 2:
        raise ValueError(f"{place!r} must be an absolute path below /")
    if any(map(path.is_relative_to, _RESERVED)):
        raise ValueError(f"{place!r} is in a folder that the sandbox needs")
    return str(path)


GuestPath = Annotated[str, AfterValidator(_free_place)]


class MountTable(Table):
    source: Annotated[HostPath, AfterValidator(_data)]
    target: GuestPath


class DebianTable(Table):
    suite: Annotated[str, Field(pattern=r"^[a-z][a-z-]*$")]
    packages: tuple[str, ...]


SystemPackage = Annotated[str, AfterValidator(_system_package)]


class StackTable(Table):
    enabled: Annotated[bool, Field(strict=True)] = True
    system: tuple[SystemPackage, ...] = ()
    wheels: tuple[str, ...] = ()


class DocumentsTable(StackTable):
    tools: tuple[str, ...] = ()


class ExtrasTable(Table):
    system: tuple[SystemPackage, ...] = ()
    components: tuple[Annotated[str, Field(pattern=r"^\w[\w-]*$")], ...] = ()
    wheels: tuple[str, ...] = ()
    stack: StackTable = StackTable()
    """More of the same, which one key leaves out."""
    documents: DocumentsTable = DocumentsTable()
    """Yet more, on top of the stack. It is large, and most calls need not wait for it."""

    @property
    def has_documents(self) -> bool:
        return self.stack.enabled and self.documents.enabled and bool(self.documents.system)

    def in_all(self) -> Self:
        """With the packages of the stack and of the documents among its own, if they are on."""
        system, wheels = self.system, self.wheels
        for part, is_on in (self.stack, self.stack.enabled), (self.documents, self.has_documents):
            if is_on:
                system, wheels = system + part.system, wheels + part.wheels
        return self.model_copy(update={"system": system, "wheels": wheels})


class PreloadTable(Table):
    usual: tuple[str, ...] | None = None
    others: tuple[str, ...] | None = None


class Toolchain(Table):
    """Where an image comes from, and what is added to it."""

    image: Annotated[str, Field(min_length=1)] | None = None
    dockerfile: Path | None = None
    debian: DebianTable | None = None
    extras: ExtrasTable = ExtrasTable()

    @property
    def toolchain(self) -> dict[str, object]:
        """These keys alone."""
        return {key: getattr(self, key) for key in Toolchain.model_fields}


class VersionTable(Toolchain):
    suggest_on: tuple[re.Pattern[str], ...] | None = None
    """Errors that the default version gives and this one would not, in place of the executor's."""

    @model_validator(mode="before")
    @classmethod
    def _quoted(cls, table: Any) -> Any:
        if isinstance(table, dict) and any(key.isdigit() for key in table):
            raise ValueError('a version with a dot needs quotes: versions."3.11"')
        return table

    @model_validator(mode="after")
    def _has_one_image(self) -> Self:
        if bool(self.image) == bool(self.dockerfile):
            raise ValueError("give either image or dockerfile")
        return self


class LanguageSettings(Toolchain):
    image_of: str | None = None
    versions: dict[Annotated[str, Field(pattern=r"^\w[\w.-]{0,40}$")], VersionTable] = {}
    system: tuple[SystemPackage, ...] = ()
    tools: tuple[str, ...] = ()
    preload: PreloadTable = PreloadTable()

    source: str | None = None
    compile: tuple[str, ...] | None = None
    run: tuple[str, ...] | None = None
    aliases: tuple[str, ...] | None = None
    description: str | None = None
    self_test: str | None = None

    packages: tuple[str, ...] = ()
    env: tuple[Annotated[str, AfterValidator(_variable)], ...] = ()
    mounts: tuple[MountTable, ...] = ()
    network: Literal["none", "restricted", "enabled"] = "none"
    grant: tuple[Annotated[str, AfterValidator(_grant)], ...] = ()
    limits: Limits

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if sum(map(bool, [self.image, self.image_of, self.dockerfile])) > 1:
            raise ValueError("give only one of image, image_of and dockerfile")
        if (self.source or self.compile or self.run) and not (self.source and self.run):
            raise ValueError("a language defined here needs both `source` and `run`")
        if self.network == "restricted" and {"NET_ADMIN", "NET_RAW", "SYS_ADMIN"} & {*self.grant}:
            raise ValueError("a restricted network cannot be enforced against what is granted")
        return self

    @property
    def capabilities(self) -> list[str]:
        return [grant for grant in self.grant if grant in _CAPABILITIES]

    @property
    def variables(self) -> dict[str, str]:
        pairs = (entry.partition("=") for entry in self.env)
        return {
            name: value if sets else os.environ[name]
            for name, sets, value in pairs
            if sets or name in os.environ
        }
