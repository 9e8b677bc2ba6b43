"""Onyx runs model-written code in throw-away containers.

Call it with `Onyx` or `AsyncOnyx`, and add a language by subclassing `Executor`. These names are
the whole public interface.
"""

from onyx.api.library import AsyncOnyx, Onyx
from onyx.executor import Executor
from onyx.model import BadRequest, OnyxError, OutcomeUnknown, Result, Unavailable

__all__ = [
    "AsyncOnyx",
    "BadRequest",
    "Executor",
    "Onyx",
    "OnyxError",
    "OutcomeUnknown",
    "Result",
    "Unavailable",
]
