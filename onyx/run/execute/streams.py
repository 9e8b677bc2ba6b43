"""What a run prints: as much as its result may hold, and the whole in the output directory."""

from typing import TypedDict

from onyx.config.schema import Limits
from onyx.model import CaseResult
from onyx.sandbox.connection import Output
from onyx.util.capture import Capture
from onyx.util.screen import Screen
from onyx.util.units import KIB, show_size
from onyx.workspace.output_dir import OutputFolder, SavedFile

_LEAST = 16 * KIB  # A stream gets this much even when earlier cases have used up the room.
_LARGEST_SCREEN = 512 * KIB  # A reply could not hold more.
_MOST_NAMED = 5


class Texts(TypedDict):
    """The fields of a result that come from its streams."""

    stdout: str
    stderr: str
    compile_output: str
    value: str | None
    truncated: bool
    _screens: dict[str, str]


class Overflow:
    """Saves the whole of each stream that is cut, up to `room` bytes in all."""

    def __init__(self, room: int) -> None:
        self.folder: OutputFolder | None = None
        self._most = self._room = room
        self._files: dict[str, SavedFile] = {}
        self._incomplete: set[str] = set()

    def write(self, name: str, data: bytes) -> None:
        if not self.folder:
            return
        if len(data) > self._room:
            self._incomplete.add(name)
        if data := data[: self._room]:
            case, slash, stream = name.rpartition("/")
            file = SavedFile(self.folder, f"{case}{slash}whole-{stream}.txt", is_spare=True)
            self._files.setdefault(name, file).write(data)
            self._room -= len(data)

    def warnings(self) -> list[str]:
        """Where each stream is, or why it is not there."""
        saved, failures = [], {}
        for name, file in self._files.items():
            file.finish()
            part = "start" if name in self._incomplete else "whole"
            if file.path:
                saved.append(f"The {part} of {name} is saved to {file.where}.")
            else:
                failures[file.failure] = f"Output that was cut is not saved ({file.failure})."
        if more := saved[_MOST_NAMED:]:
            saved[_MOST_NAMED:] = [f"{len(more):,} more streams are saved in their cases' folders."]
        if self._incomplete:
            saved.append(f"No more than {show_size(self._most)} of output is saved.")
        return [*saved, *failures.values()]


class Stream(Capture):
    """Keeps the two ends of a stream, and passes all of it on once it is longer than that."""

    def __init__(self, name: str, limit: int, overflow: Overflow) -> None:
        super().__init__(limit)
        self.name, self._overflow = name, overflow

    @property
    def held(self) -> int:
        return min(self.size, self._limit)

    def write(self, data: bytes) -> None:
        if self.truncated:
            self._overflow.write(self.name, data)
        elif self.size + len(data) > self._limit:
            self._overflow.write(self.name, bytes(self._head + self._tail) + data)
        super().write(data)


class ShownStream(Stream):
    """Also keeps it as it would look."""

    def __init__(self, name: str, limit: int, overflow: Overflow) -> None:
        super().__init__(name, limit, overflow)
        self.screen = Screen(min(limit, _LARGEST_SCREEN))

    def write(self, data: bytes) -> None:
        super().write(data)
        self.screen.write(data)


class Streams:
    """The streams of one run. Those of its cases share the room that `disk` gives."""

    def __init__(self, limits: Limits, live: Output | None = None) -> None:
        """With `live`, the program's output goes there, whole, instead of into the result."""
        self.overflow = Overflow(limits.disk)
        self._limits, self._room, self._was_cut = limits, limits.disk, False
        self._shown = [
            ShownStream(name, self._limit, self.overflow)
            for name in ("stdout", "stderr", "compile_output")
        ]
        self.stdout, self.stderr, self.compile_output = self._shown
        self.value = self.open("value")
        self.output = live or Output(self.stdout.write, self.stderr.write, limits.max_output)
        self.cases: list[CaseResult] = []
        """Those that have ended, each with its own streams."""

    def open(self, name: str) -> Stream:
        return Stream(name, self._limit, self.overflow)

    def close(self, stream: Stream) -> str:
        """Takes the text of one of a case's streams."""
        self._room -= stream.held
        self._was_cut |= stream.truncated
        return stream.text()

    def texts(self) -> Texts:
        return Texts(
            stdout=self.stdout.text(),
            stderr=self.stderr.text(),
            compile_output=self.compile_output.text(),
            value=self.value.text() or None,
            truncated=self._was_cut or any(each.truncated for each in (*self._shown, self.value)),
            _screens={each.name: each.screen.text() for each in self._shown},
        )

    @property
    def _limit(self) -> int:
        return min(self._limits.output, max(self._room, _LEAST))
