"""What came of a run."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from onyx.model.errors import Unavailable
from onyx.model.files import as_text

ProgramStatus = Literal[
    "ok", "compile_error", "runtime_error", "timeout", "out_of_memory", "output_limit",
    "running", "stopped",  # Only a server with `wait` gives these two.
]  # fmt: skip
Status = Literal[ProgramStatus, "wrong_answer"]
CaseStatus = ProgramStatus | Literal["not_run"]
SessionState = Literal["new", "resumed"]


class OnDisk:
    """Content that is read from the host's disk when it is wanted. A copy of it is its bytes."""

    def __init__(self, read: Callable[[], bytes]) -> None:
        self._read = read

    def __bytes__(self) -> bytes:
        return self._read()

    def __reduce__(self) -> tuple[type[bytes], tuple[bytes]]:
        return bytes, (bytes(self),)


@dataclass(frozen=True)
class OutputFile:
    """A file or picture that a run made."""

    path: str
    size: int
    saved_to: str | None = None
    """Where it is in the output directory, if there is one."""
    _stored: bytes | OnDisk | None = field(default=None, repr=False, compare=False)
    url: str | None = field(default=None, repr=False)
    """Its link, on a hosted server."""

    @property
    def kept(self) -> bool:
        """Whether its content came back."""
        return self._stored is not None

    @property
    def content(self) -> bytes:
        """The whole file. A large one is on disk, and is read each time."""
        if self._stored is None:
            raise Unavailable(f"{self.path} was not kept. The result's warnings say why.")
        return bytes(self._stored)

    @property
    def text(self) -> str | None:
        """The content, if it is UTF-8 with no NUL."""
        return as_text(self.content) if self.kept else None


@dataclass(frozen=True)
class CaseResult:
    """The verdict on one of a call's `cases`."""

    status: CaseStatus
    passed: bool | None
    """Whether it was ok and printed what was expected. None if nothing was."""
    exit_code: int | None = None
    stdout: str = ""
    stderr: str = ""
    run_ms: int | None = None
    expected: str | None = field(default=None, repr=False)
    cpu_ms: int | None = None
    peak_memory_bytes: int | None = None
    """That of the case's largest process."""

    @property
    def failed(self) -> bool:
        """Whether it did not end well, or did not pass."""
        return self.status != "ok" or self.passed is False


@dataclass(frozen=True, kw_only=True)
class Result:
    """The verdict on a run, with its output, files and pictures."""

    status: Status
    summary: str
    hint: str | None = None
    exit_code: int | None = None
    """128 + n after signal n, and None if the program never ended by itself."""
    stdout: str
    stderr: str
    compile_output: str
    value: str | None = None
    """That of a last bare expression, in a language that gives one."""
    truncated: bool
    """Whether a stream's middle was left out, for being longer than `limits.output` or `disk`."""
    compile_ms: int | None = None
    run_ms: int | None = None
    cpu_ms: int | None = None
    peak_memory_bytes: int | None = None
    files: list[OutputFile] = field(default_factory=list)
    """New or changed, by path."""
    pictures: list[OutputFile] = field(default_factory=list)
    """Figures, and PNG, JPEG, GIF and WebP files, each once."""
    session: SessionState | None = None
    diff: str | None = None
    """The patch from the project on the host to the sandbox's. None if it cannot be whole."""
    diff_saved_to: str | None = None
    """Where the patch is in the output directory, whatever its size."""
    changed: tuple[str, ...] = ()
    """The project's paths that the sandbox has added, edited or deleted."""
    cases: list[CaseResult] | None = None
    warnings: list[str] = field(default_factory=list)
    _screens: dict[str, str] = field(default_factory=dict, repr=False, compare=False)
    """Each stream with a redrawn line once and no escape codes, for the text that a model reads."""
