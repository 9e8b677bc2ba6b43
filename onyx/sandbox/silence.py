"""Tells a hiccup on the way to a sandbox from an engine that is gone."""

from onyx.util.awake import awake_part

_SUSPICIOUS, _HICCUP, _TOO_LONG = 2, 3, 20


class Silence:
    """How long the driver has been waited for without a byte. It answers a ping at once."""

    def __init__(self) -> None:
        self.hiccups = 0.0
        """The seconds, in all, of the silences that a ping did not end in time."""
        self._seconds = self._awake = 0.0
        self._pinged = False

    @property
    def too_long(self) -> bool:
        return self._awake > _TOO_LONG

    def add(self, seconds: float) -> None:
        self._seconds += seconds
        self._awake += awake_part(seconds)

    def calls_for_a_ping(self) -> bool:
        """True once in each silence."""
        due = self._seconds > _SUSPICIOUS and not self._pinged
        self._pinged |= due
        return due

    def end(self) -> None:
        if self._seconds > _HICCUP:
            self.hiccups += self._seconds
        self._seconds = self._awake = 0
        self._pinged = False
