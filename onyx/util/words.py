"""Small pieces of messages, and of patterns."""

import fnmatch
import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence naming the nearest right spelling, or nothing if none is near."""
    nearest = get_close_matches(word[:100], list(known), n=1)
    return f" Did you mean {nearest[0]!r}?" if nearest else ""


def short_list(names: Sequence[str], most: int = 12) -> str:
    """Joins names into a list that stays short, however many and however long the names are."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(printable(name)[:120] for name in names[:most]) + more


def printable(path: str) -> str:
    """The path with an escape for each byte that is not UTF-8."""
    return re.sub(r"[\udc80-\udcff]", lambda byte: f"\\x{ord(byte[0]) & 255:02x}", path)


def no_diff(reason: str, changed: Sequence[str]) -> str:
    """The warning that stands in for a project's diff."""
    names = f" Added, edited or deleted: {short_list(changed, 200)}." if changed else ""
    return f"There is no diff, since {reason.removesuffix('.')}.{names}"


def without_passwords(said: str) -> str:
    """A tool's output, without the user and the password that a URL in it may hold."""
    return re.sub(r"(?<=//)[^/\s]+@", "", said)


def described(error: Exception) -> str:
    """An exception that nothing expected, in a few words."""
    return f"Onyx failed unexpectedly ({type(error).__name__}: {ascii(str(error))[1:-1][:200]})"


def cause_of(error: OSError) -> str:
    """The system's words for it, without the path."""
    return error.strerror or str(error).removesuffix(".")


def any_of(patterns: str) -> re.Pattern[str]:
    """Matches a name that fits one of these wildcard patterns."""
    return re.compile("|".join(map(fnmatch.translate, patterns.split())) or "(?!)")


def last_match(pattern: str, text: str) -> str:
    """The last thing that any of the pattern's groups captures."""
    captured = [group for match in re.finditer(pattern, text) for group in match.groups() if group]
    return captured[-1] if captured else ""
