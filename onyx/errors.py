"""The failures that reach a caller. Whatever a program itself does is a verdict instead."""

from collections.abc import Iterator
from contextlib import contextmanager


class OnyxError(Exception):
    """A failure whose message names the cause and the cure."""


class BadRequest(OnyxError):
    """The call cannot be run as it was made."""


class Unavailable(OnyxError):
    """No sandbox could be had, or it went away."""


class OutcomeUnknown(Unavailable):
    """The sandbox went away after the code may have started."""


class ConfigError(OnyxError):
    """The operator's configuration is wrong."""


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
    """For imports that only an optional part of Onyx makes."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ConfigError(
            f"{error.name} is not installed. Install Onyx with its `{name}` extra, "
            f"from a checkout with: pip install '.[{name}]'"
        ) from None
