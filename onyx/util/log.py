"""JSON lines on the standard logger `onyx`. They never hold a caller's code."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import structlog

from onyx.model import OnyxError, Unavailable
from onyx.util.words import described

_logger = logging.getLogger("onyx")
_logger.addHandler(logging.NullHandler())

# Every part is named here, so that a program's own structlog settings are neither used nor changed.
log: structlog.stdlib.BoundLogger = structlog.wrap_logger(
    _logger,
    processors=[
        structlog.stdlib.filter_by_level,
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.format_exc_info,
        structlog.processors.JSONRenderer(),
    ],
    wrapper_class=structlog.stdlib.BoundLogger,
    context_class=dict,
).bind()


def log_to_stderr(level: int) -> None:
    """Sends the log to stderr, since a server's stdout belongs to the protocol."""
    _logger.handlers, _logger.propagate = [logging.StreamHandler(sys.stderr)], False
    _logger.setLevel(level)


@contextmanager
def refusing_on_failure() -> Iterator[None]:
    """Logs an exception that nothing expected, and raises the error for code that has not run."""
    try:
        yield
    except OnyxError:
        raise
    except Exception as error:
        log.error("unexpected failure", exc_info=error)
        raise Unavailable(f"{described(error)}.") from error
