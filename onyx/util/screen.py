"""A stream as it is to be read: a redrawn line once, and no escape codes."""

import copy
import re

from onyx.util.capture import Capture
from onyx.util.units import KIB

_CONTROLS = b"\r\b\x1b"
_MOVE = re.compile(rb"(\r|\x08+|\x1b\[\d{0,3}[ABEFGK])")
_OTHER_CODE = re.compile(
    rb"\x1b(?:\[(?!\d{0,3}[ABEFGK])[0-?]{0,64}[ -/]?[@-~]|\][^\a\x1b\n]{0,256}(?:\a|\x1b\\)"
    rb"|[()][0-~]|[78=>Mc])"
)
_UNFINISHED_CODE = re.compile(rb"\x1b(?:\[[0-?]{0,64}|\][^\a\x1b\n]{0,256}\x1b?|[()])?\Z")
_REDRAWN = re.compile(rb"\r[^\n\x1b]*\r(?=[^\r\n\x1b])")
_ROWS, _WIDTH = 50, 4 * KIB  # What can still be redrawn.
_MOST_MOVES = 500_000
_NOTE = "\n[Carriage returns overwrote some text, which is left out.]"


class Screen:
    """Keeps the two ends of what is left standing, so that redrawing pushes nothing out."""

    def __init__(self, limit: int) -> None:
        self._settled = Capture(limit)
        self._rows, self._row = [b""], 0
        self._replacing = False
        """Whether the cursor has gone back, so that more text takes the place of its row."""
        self._overwritten = False
        self._held = b""
        """The start of an escape code, until the rest comes."""
        self._moves = 0
        """How many times the cursor has been moved."""

    def write(self, data: bytes) -> None:
        data, self._held = self._held + data, b""
        if not any(control in data for control in _CONTROLS):
            self._print(data)
            return
        if unfinished := _UNFINISHED_CODE.search(data, max(0, len(data) - 300)):
            data, self._held = data[: unfinished.start()], unfinished[0]
        data = re.sub(rb"\r\r+", b"\r", _OTHER_CODE.sub(b"", data)).replace(b"\r\n", b"\n")
        data, redrawn = _REDRAWN.subn(b"\r", data)
        self._overwritten |= bool(redrawn)
        if self._moves > _MOST_MOVES:  # Following a flood of them would hold up the server.
            self._print(_MOVE.sub(b"", data))
            return
        first, *rest = _MOVE.split(data)
        self._print(first)
        for move, text in zip(rest[::2], rest[1::2], strict=True):
            self._move(move)
            self._print(text)

    def text(self) -> str:
        whole, rest = copy.deepcopy(self._settled), b"\n".join(self._rows)
        whole.write(rest.rstrip(b" \n") if self._moves else rest)
        # A carriage return in data, such as a CSV's, must not hide text in silence.
        return whole.text() + (_NOTE if self._overwritten else "")

    def _print(self, text: bytes) -> None:
        while text and self._row < len(self._rows) - 1:
            line, newline, text = text.partition(b"\n")
            self._add(line)
            if newline:
                self._row, self._replacing = self._row + 1, True
        line, newline, below = text.partition(b"\n")
        self._add(line)
        if newline:
            self._rows += below.rsplit(b"\n", _ROWS)
            if passed := self._rows[:-_ROWS]:
                self._settled.write(b"\n".join([*passed, b""]))
            self._rows = self._rows[-_ROWS:]
            self._row, self._replacing = len(self._rows) - 1, False
        if len(self._rows[self._row]) > _WIDTH:
            self._settled.write(b"\n".join(self._rows[: self._row + 1]))
            self._rows, self._row = [b"", *self._rows[self._row + 1 :]], 0

    def _add(self, line: bytes) -> None:
        if line:
            self._overwritten |= self._replacing and bool(self._rows[self._row])
            self._rows[self._row] = line if self._replacing else self._rows[self._row] + line
            self._replacing = False

    def _move(self, move: bytes) -> None:
        self._moves += 1
        kind, count = move[-1:], move[2:-1]
        if kind == b"\b":
            kept = self._rows[self._row].decode(errors="surrogateescape")[: -len(move)]
            self._rows[self._row] = kept.encode(errors="surrogateescape")
        elif kind == b"K":
            if self._replacing or count in (b"1", b"2"):
                self._rows[self._row] = b""
        elif kind in b"AFBE":
            row = self._row + int(count or 1) * (-1 if kind in b"AF" else 1)
            self._row, self._replacing = max(0, min(row, len(self._rows) - 1)), True
        elif count in (b"", b"0", b"1"):  # To the first column.
            self._replacing = True
