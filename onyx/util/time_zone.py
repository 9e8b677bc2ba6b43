"""The host's time zone, in the form that the variable TZ takes."""

import os
import time
from contextlib import suppress
from zoneinfo import ZoneInfoNotFoundError

from tzlocal import get_localzone_name


def host_time_zone() -> str:
    """Its name, such as Asia/Tokyo. A host that has none gives its offset."""
    chosen = os.environ.get("TZ", "").removeprefix(":")
    if chosen and not chosen.startswith("/"):  # A file of the host's is not in the sandbox.
        return chosen
    with suppress(ZoneInfoNotFoundError):
        if name := get_localzone_name():
            return name
    east = time.strftime("%z")
    return f"<{east}>{'-' if east[0] == '+' else '+'}{east[1:3]}:{east[3:5]}"
