"""Onyx's own failures. Whatever a program does is a verdict instead."""

from collections.abc import Iterator
from contextlib import contextmanager


class OnyxError(Exception):
    """A failure whose message names the cause and the cure."""


class BadRequest(OnyxError):
    """The call cannot be run as it was made."""


class Unavailable(OnyxError):
    """No sandbox could be had. The code did not run."""


class OutcomeUnknown(OnyxError):
    """The sandbox went away after the code may have started."""


class ConfigError(Unavailable):
    """The operator's configuration is wrong."""


class SandboxError(Exception):
    """A sandbox failed. What that means for the call depends on whether its code had started."""


class SandboxLost(SandboxError):
    """The container or its engine went away."""


class EngineLost(SandboxLost):
    """The engine has gone, so another sandbox would fare no better."""


class DriverRefused(SandboxError):
    """The driver is there, but could not do what it was told."""


class Stopped(Exception):
    """The call was stopped before its code ran."""


def explain(error: OnyxError) -> str:
    """The error, and what it means for the code that was to run."""
    if isinstance(error, OutcomeUnknown):
        return (
            f"{error} The outcome is unknown: your code may have run, wholly or in part. "
            "It was not run again; call again if that is safe."
        )
    gap = "" if str(error).endswith("\n") else " "
    return f"{error}{gap}Your code did not run."


@contextmanager
def needs_extra(name: str) -> Iterator[None]:
    """Turns a failed import into advice on which extra to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ConfigError(
            f"{error.name} is not installed. Install Onyx with its `{name}` extra, "
            f"from a checkout with: pip install '.[{name}]'"
        ) from None
