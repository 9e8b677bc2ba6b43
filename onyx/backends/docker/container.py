"""One Docker container, seen through its attach stream."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, cast

from docker import APIClient

from onyx.backends.docker.engine import Engine
from onyx.backends.docker.stream import Attachment, DockerStream
from onyx.model import Unavailable

_PING_PATIENCE, _FITS_ANY_BUFFER = 4, 2048
_SECONDS_TO_RECORD_A_DEATH = 5  # The stream ends first.
_SECONDS_TO_RECORD_A_KILL = 0.1


class DockerContainer(DockerStream):
    def __init__(
        self, engine: Engine, name: str, attachment: Attachment, remove: Callable[[], None]
    ) -> None:
        super().__init__(attachment)
        self.expires = math.inf
        self._engine, self._name, self._remove = engine, name, remove

    async def attach(self, argv: Sequence[str]) -> DockerStream:
        start = partial(Attachment.to_new_process, name=self._name, argv=argv)
        return DockerStream(await self._engine.call(start))

    async def reachable(self) -> bool:
        with suppress(Unavailable):
            return await self._engine.call(lambda api: api.ping(), _PING_PATIENCE)
        return False

    async def ran_out_of_memory(self) -> bool:
        """Asks for the container's events, which the engine remembers after it has gone.

        Podman has no event for this. But nothing inside can kill process 1, so a SIGKILL that
        Podman did not send came from the kernel. And a container that either engine ended had
        survived any `oom` before that.
        """

        def history(api: APIClient) -> dict[str, Any]:
            events = api.events(1, int(time.time()) + 1, {"container": self._name}, decode=True)
            return {event["Action"]: event["Actor"]["Attributes"] for event in events}

        with suppress(Unavailable):
            for _ in range(_SECONDS_TO_RECORD_A_DEATH):  # Each look lasts until the next second.
                seen = await self._engine.call(history, 3)
                if "die" in seen:
                    break
            killed_on_podman = seen.get("die", {}).get("containerExitCode") == "137"
            return ("oom" in seen or killed_on_podman) and seen.keys().isdisjoint(["kill", "stop"])
        return False

    async def met_memory_cap(self, seconds: float) -> bool:
        since, until = time.time() - seconds, time.time() + _SECONDS_TO_RECORD_A_KILL

        def look(api: APIClient) -> bool:
            kills = {"container": self._name, "event": "oom"}
            # The engine takes fractions of a second, though the client's types do not say so.
            return any(list(api.events(cast(int, since), cast(int, until), kills)))

        with suppress(Unavailable):
            return await self._engine.call(look, 3)
        return False

    def discard(self) -> None:
        super().discard()
        self._remove()

    async def _write(self, data: bytes) -> None:
        """The driver never stops reading, so a short command needs no thread."""
        if len(data) <= _FITS_ANY_BUFFER:
            self._attachment.write(data)
        else:
            await super()._write(data)
