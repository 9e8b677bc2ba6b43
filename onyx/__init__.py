"""Onyx runs model-written code in throw-away containers.

Call it with `Onyx` or `AsyncOnyx`. Add a language by subclassing `Executor`, and a package registry
by subclassing `Installer`. These names are the whole public interface.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from onyx.executor import Executor
from onyx.installer import Installer
from onyx.model import BadRequest, OnyxError, OutcomeUnknown, Result, Unavailable

if TYPE_CHECKING:
    from onyx.api.library import AsyncOnyx, Onyx
    from onyx.api.session import AsyncSession, Session
else:

    def __getattr__(name: str) -> object:
        """Imports the clients on first use, since they bring in all the rest."""
        if name not in ("Onyx", "AsyncOnyx", "Session", "AsyncSession"):
            raise AttributeError(f"module 'onyx' has no attribute {name!r}")
        return getattr(import_module("onyx.api.library"), name)


__all__ = [
    "AsyncOnyx",
    "AsyncSession",
    "BadRequest",
    "Executor",
    "Installer",
    "Onyx",
    "OnyxError",
    "OutcomeUnknown",
    "Result",
    "Session",
    "Unavailable",
]
