"""The host's side of driver.sh: its commands and its reports.

docs/architecture.md has them as a table. Nothing that comes from a sandbox is trusted.
"""

import math
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

from onyx.model import FOLDER, Archive, File
from onyx.util.scripts import read_script
from onyx.util.units import KIB

_BOOT = read_script(__package__, "boot.sh")
_DRIVER = read_script(__package__, "session.sh") + read_script(__package__, "driver.sh")
ENTRYPOINT = ("sh", "-c", _BOOT, "sh", _DRIVER)

STDIN = "/onyx/stdin"
SUPPORT, BUILD, WANTED = "/onyx/support", "/onyx/build", "/onyx/wanted"
NOTES = "/onyx/out"
"""Where a launcher leaves word for the host."""
IN_PROJECT = f"{NOTES}/in-project"
"""Asks that the source be taken out of the workspace. Whatever does so removes this too."""
TMP = "/tmp"
LAYOUT = {
    BUILD: FOLDER,
    NOTES: FOLDER,
    STDIN: File(),
    "/onyx/jobs": File(kind="pipe"),
    "/onyx/replies": File(kind="pipe"),
    "/onyx/reserve": File(kind="pipe"),
}

# Commands

INLINE = 4 * KIB
"""Anything shorter than this can go in a command's line."""
READ_LINKS = ("sh", "-c", r'for link; do readlink -n "$link"; printf "\0"; done', "sh")


@dataclass(frozen=True)
class Command:
    """A line of shell for the driver, and the bytes that it is to read after that."""

    line: str
    payload: Iterable[bytes] = ()
    """Getting each part may take a read from the disk."""


def _command(*words: object, payload: Iterable[bytes] = ()) -> Command:
    """Quotes every word, so that it arrives exactly as it is."""
    quoted = (shlex.quote(str(word)).replace("\n", "'\"$newline\"'") for word in words)
    return Command(" ".join(quoted), payload)


NUDGE = Command("")
INTERRUPT, STOP, CLOCK, PING = map(_command, ["interrupt", "stop", "clock", "ping"])
SAVE_STATE, RESTORE_STATE = map(_command, ["save_state", "restore_state"])


def greeting(nonce: str) -> bytes:
    """The first line. It starts with the nonce as it is until then, which is empty."""
    return encode("", [Command(f"nonce={nonce}")])


def encode(nonce: str, commands: Sequence[Command]) -> bytes:
    """The commands as one line. The break before it ends whatever a failed step left unread."""
    line = "; ".join(each.line for each in commands)
    return f"\n{nonce} {line}\n".encode(errors="surrogateescape")


def set_source(name: str) -> Command:
    return Command(f"main={_command(name).line}")


def unpack(files: Mapping[str, File], *, in_place: bool = False) -> Command:
    """The files get the sandbox's present time, unless all have their own.

    `in_place` writes into those that exist, so that a process that has one open sees the change.
    """
    archive = Archive(files)
    options = [] if all(file.modified for file in files.values()) else ["-m"]
    options += ["--overwrite"] if in_place else []
    return _command("unpack", archive.size, *options, payload=archive)


def write_text(path: str, text: str) -> Command:
    return _command("write_text", path, text)


def write_file(path: str, content: bytes) -> Command:
    return _command("write_file", path, len(content), payload=[content] if content else ())


def write_stdin(data: bytes) -> Command:
    return _command("write_stdin", len(data), payload=[data])


def link_packages(package_set: str) -> Command:
    return _command("link_packages", package_set)


def has_note(name: str) -> Command:
    return _command("has_note", name)


def deadline(seconds: float) -> Command:
    return _command("deadline", math.ceil(seconds))


def resume(seconds: float) -> Command:
    return _command("resume", math.ceil(seconds))


def start(argv: Sequence[str]) -> Command:
    return _command("start", *argv)


def start_judge(argv: Sequence[str]) -> Command:
    return Command(f"{start(argv).line} && judge=$program")


def start_launcher(argv: Sequence[str], *, relayed: bool = False) -> Command:
    """Starts it, and waits for its first reply as for an empty job."""
    started = _command("start_relayed" if relayed else "start", *argv)
    return Command(f"{started.line} && {send_job(()).line}")


def send_job(words: Sequence[str]) -> Command:
    return _command("send_job", *words)


def helper(*argv: str) -> Command:
    return _command("helper", *argv)


LIST_FILES, CHECKSUM_WANTED = helper("list_files"), helper("checksum_wanted")

# Commands for a session

LIST_PROCESSES = _command("list_processes")


def clear_call(source: str) -> Command:
    return _command("clear_call", source)


def begin_call(reserve: int, *, new_pipes: bool) -> Command:
    return _command("begin_call", reserve, "renew" if new_pipes else "")


def start_in_session(argv: Sequence[str]) -> Command:
    return Command(f"{_command('start_relayed', *argv).line} && thaw")


def send_job_to(launcher: int, words: Sequence[str]) -> Command:
    return Command(f"program={launcher}; {send_job(words).line}")


def kill(process: int) -> Command:
    return _command("kill", "-KILL", process)


def flush(*, kill: bool) -> Command:
    return _command("flush", "kill" if kill else "")


# Reports

_LONGEST = 128
_REPORT = re.compile(rb"([a-z]+) (\d{1,3}) ([01]) (\d+|-|) (\d+|-|) (\d+|-) (-?\d*)\n")


class Event(StrEnum):
    FINISHED = "finished"  # A command, a helper or a launcher's job is done.
    EXITED = "exited"  # The program or launcher has ended. The rest are dead, or else frozen.
    MISSING = "missing"  # The image has no such program.
    STOPPED = "stopped"  # The answer to STOP.
    UNFINISHED = "unfinished"  # The answer to CLOCK. A step that has ended reported that first.
    ALIVE = "alive"  # The answer to PING.
    FLUSHED = "flushed"  # The answer to `flush`.
    LISTED = "listed"  # The answer to LIST_PROCESSES.


ENDS_OF_A_STEP = (Event.FINISHED, Event.EXITED, Event.MISSING)


@dataclass(frozen=True)
class Report:
    event: str
    status: int
    has_files: bool = True
    """Whether there are files besides the source."""
    cpu_ns: int | None = None
    peak_memory: int | None = None
    memory_kills: int | None = None
    centiseconds: int | None = None
    """Since the step began, by the container's clock."""


class Scanner:
    """Picks reports out of a stream that a program writes to as well.

    It holds back at most one report's worth of bytes, and only while they may be one.
    """

    def __init__(self, nonce: str) -> None:
        self._marker = f"\x1e{nonce} ".encode()
        self._held = b""

    def feed(self, data: bytes) -> Iterator[bytes | Report]:
        data, done, at = self._held + data, 0, 0
        while (start := data.find(self._marker, at)) >= 0:
            at = start + len(self._marker)
            if match := _REPORT.match(data, at, at + _LONGEST):
                yield data[done:start]
                yield _parse_report(match)
                done = at = match.end()
            elif len(data) - at < _LONGEST and not re.search(b"[\n\x1e]", data[at:]):
                break
        else:
            start = data.rfind(self._marker[:1], max(done, len(data) - len(self._marker)))
            if start < 0 or not self._marker.startswith(data[start:]):
                start = len(data)
        self._held = data[start:]
        yield data[done:start]

    def rest(self) -> bytes:
        held, self._held = self._held, b""
        return held


def _parse_report(match: re.Match[bytes]) -> Report:
    event, status, has_files, *counters = match.groups()
    usage = (int(counter) if counter.isdigit() else None for counter in counters)
    return Report(event.decode(), int(status), has_files == b"1", *usage)
