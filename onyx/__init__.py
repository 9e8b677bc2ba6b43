"""Onyx runs model-written code in throw-away containers.

Call it with `Onyx` or `AsyncOnyx`. Add a language by subclassing `Executor`, and a package registry
by subclassing `Installer`. These names are the whole public interface.
"""

from onyx.api.library import AsyncOnyx, Onyx
from onyx.executor import Executor
from onyx.installer import Installer
from onyx.model import BadRequest, OnyxError, OutcomeUnknown, Result, Unavailable

__all__ = [
    "AsyncOnyx",
    "BadRequest",
    "Executor",
    "Installer",
    "Onyx",
    "OnyxError",
    "OutcomeUnknown",
    "Result",
    "Unavailable",
]
