"""The failures that reach a caller. Whatever a program itself does is a verdict instead."""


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
