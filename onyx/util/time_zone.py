"""The host's time zone, in the form that the variable TZ takes."""

import os
import time
from contextlib import suppress
from zoneinfo import ZoneInfoNotFoundError

from tzlocal import get_localzone_name


def host_time_zone() -> str:
    """Its name, such as Asia/Tokyo. A host that has none gives its offset."""
    name = os.environ.get("TZ", "").removeprefix(":")
    if name.startswith("/"):  # A file of the host's is not in the sandbox.
        name = os.path.realpath(name).partition("/zoneinfo/")[2]
    elif not name:
        with suppress(ZoneInfoNotFoundError):
            name = get_localzone_name()
    return name or _offset()


def _offset() -> str:
    east = time.strftime("%z")
    return f"<{east}>{'-' if east[0] == '+' else '+'}{east[1:3]}:{east[3:5]}"
