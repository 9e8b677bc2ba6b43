"""What the adapters share: a framework's command as a script, and limits that suit commands."""

import shlex
from collections.abc import Iterable

LONGEST = 3600
DEFAULTS = {"limits": {"max_timeout": LONGEST, "code": "4MiB", "input": "256MiB"}}
"""A framework sets its own timeouts, and may pass whole files as arguments or as input."""


def script_for(line: str) -> str:
    """A script that runs the line, and is not itself among the files that the line finds."""
    return f'command -p rm -f -- "$0"; {line}'


def quoted(words: Iterable[str]) -> str:
    """Quotes for Bash. A carriage return is spelt out, since Onyx evens out a source's lines."""
    if "\0" in (line := shlex.join(words)):
        raise ValueError("embedded null byte")  # Inspect knows it by Python's words.
    return line.replace("\r", r"'$'\r''")
