"""What Onyx needs from whatever starts its containers."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from onyx.model import ContainerSpec, ImageSpec
from onyx.util.deadline import Deadline

STDOUT, STDERR = 1, 2


@dataclass(frozen=True)
class Capacity:
    cpus: float
    memory: float


class Stream(Protocol):
    """The standard streams of a process in a container."""

    @property
    def alive(self) -> bool: ...

    async def send(self, data: bytes) -> None:
        """Writes to its stdin. Raises `ConnectionError` once the stream has ended."""

    async def receive(self, seconds: float | None) -> tuple[int, bytes] | None:
        """A stream's number and some bytes, or None after that long a silence.

        Raises `ConnectionError` once the stream has ended.
        """

    def discard(self) -> None:
        """Hangs up. The process then reads the end of its input."""


class Container(Stream, Protocol):
    """A running, locked-down container and the stream attached to it.

    Hanging up ends it, and it is removed in the background.
    """

    expires: float
    """The `time.monotonic()` at which it is ended whatever it is doing."""

    async def attach(self, argv: Sequence[str]) -> Stream:
        """Starts a further process in it, as confined as the first, with a stream of its own."""

    async def reachable(self) -> bool:
        """Whether the engine still answers."""

    async def ran_out_of_memory(self) -> bool:
        """Whether it was the memory cap that ended it."""

    async def met_memory_cap(self, seconds: float) -> bool:
        """Whether the cap is known to have killed one of its processes in the last `seconds`."""


class Backend(Protocol):
    async def connect(self) -> Capacity:
        """Reaches the engine, checks that it enforces every cap, and sweeps dead servers' orphans.

        It costs nothing once it has succeeded, until the engine next fails.
        """

    async def check(self) -> None:
        """Like `connect`, but it always asks the engine."""

    async def check_sharing(self, folder: Path) -> None:
        """Raises if the backend knows of a replica of this server that has another such folder."""

    async def has(self, image: ImageSpec) -> bool:
        """Whether the image can be had without a download."""

    async def provide(self, spec: ContainerSpec, deadline: Deadline) -> None:
        """Sees to it that the image is there, or says by the deadline that it is not yet."""

    async def start(
        self, spec: ContainerSpec, command: Sequence[str], *, is_spare: bool = False
    ) -> Container:
        """A backend that can be full makes no room for a spare."""

    async def close(self) -> None:
        """Removes every container that this backend started."""
