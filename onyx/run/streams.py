"""What a run prints: as much as its result may hold, and the whole in the output directory."""

from onyx.config.schema import Limits
from onyx.util.capture import Capture
from onyx.util.screen import Screen
from onyx.util.units import KIB, show_size
from onyx.workspace.output_dir import OutputFolder, SavedFile

_LEAST = 16 * KIB  # A stream gets this much even when earlier cases have used up the room.
_LARGEST_SCREEN = 512 * KIB  # A reply could not hold more.


class Streams:
    """The streams of one run, which share the room that `disk` gives."""

    def __init__(self, limits: Limits) -> None:
        self.folder: OutputFolder | None = None
        self._limits = limits
        self._memory_left = self._disk_left = limits.disk
        self._saved: dict[str, SavedFile] = {}
        self._incomplete: set[str] = set()

    def open(self, name: str, *, with_screen: bool = False) -> "Stream":
        limit = min(self._limits.output, max(self._memory_left, _LEAST))
        return Stream(self, name, limit, with_screen)

    def count(self, size: int) -> None:
        """Notes that a stream holds this much more."""
        self._memory_left -= size

    def save(self, name: str, data: bytes) -> None:
        """Adds to the file that has the whole of a stream."""
        if not self.folder:
            return
        if len(data) > self._disk_left:
            self._incomplete.add(name)
        if data := data[: self._disk_left]:
            folder, slash, stream = name.rpartition("/")
            file = SavedFile(self.folder, f"{folder}{slash}whole-{stream}.txt")
            self._saved.setdefault(name, file).write(data)
            self._disk_left -= len(data)

    def warnings(self) -> list[str]:
        """Where each stream that was cut is, or why it is not there."""
        told = []
        for name, file in self._saved.items():
            file.check()
            part = "start" if name in self._incomplete else "whole"
            if file.path:
                told.append(f"The {part} of {name} is saved to {file.path}.")
            else:
                told.append(f"The whole of {name} could not be saved ({file.failure}).")
        if len(told) > 6:
            told[5:] = [f"{len(told) - 5:,} more streams are saved in their cases' folders."]
        if self._incomplete:
            told.append(f"No more than {show_size(self._limits.disk)} of output is saved.")
        return told


class Stream(Capture):
    """Keeps a stream as it was written, and perhaps also as it would look."""

    def __init__(self, streams: Streams, name: str, limit: int, with_screen: bool) -> None:
        super().__init__(limit)
        self._streams, self._name = streams, name
        self.screen = Screen(min(limit, _LARGEST_SCREEN)) if with_screen else None

    def write(self, data: bytes) -> None:
        if self.truncated:
            self._streams.save(self._name, data)
        elif self.size + len(data) > self._limit:
            self._streams.save(self._name, bytes(self._head + self._tail) + data)
        self._streams.count(max(0, min(len(data), self._limit - self.size)))
        super().write(data)
        if self.screen:
            self.screen.write(data)
