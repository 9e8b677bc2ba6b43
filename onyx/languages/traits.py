"""What a sandbox folder can say about a language beyond what an executor does."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Hints:
    read_only: bool = True
    destructive: bool = False
    idempotent: bool = True
    external: bool = False


@dataclass(frozen=True)
class Traits:
    version: str = ""
    before: tuple[str, ...] = ()
    source_mode: int = 0o644
    required_files: Mapping[str, str] = field(default_factory=dict)
    """Each name, and what it is for."""
    takes_other_files: bool = True
    hints: Hints = field(default_factory=Hints)
    warnings: tuple[str, ...] = ()
    """What it asked for and was not granted. Every call is told."""
    notes: tuple[str, ...] = ()
    """Keys that do not apply, and why, for `onyx doctor`."""
