"""JSON lines on the standard logger `onyx`. They never hold a caller's code."""

import logging
import sys

import structlog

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
