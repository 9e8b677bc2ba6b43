"""Starts containers, and sees that none is left behind."""

import asyncio
import time
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from docker import APIClient
from docker.errors import APIError, NotFound

from onyx.backends import Capacity, Container
from onyx.backends.docker import caps, restricted
from onyx.backends.docker.container import DockerContainer
from onyx.backends.docker.engine import Engine
from onyx.backends.docker.images.on_demand import OnDemand
from onyx.backends.docker.info import EngineInfo
from onyx.backends.docker.lockdown import container_config
from onyx.backends.docker.stream import Attachment
from onyx.backends.owner import SERVER, is_dead, new_owner
from onyx.config.schema import EngineSettings
from onyx.model import ContainerSpec, ImageSpec, Route, Unavailable
from onyx.util.background import BackgroundTasks
from onyx.util.deadline import Deadline
from onyx.util.log import log

_NEVER_STARTED = 3600
_HELPS = "onyx.helps"


class DockerBackend:
    def __init__(self, settings: EngineSettings, route: Callable[[], Route]) -> None:
        """`route` finds the way to the registries, for an image that has to be made."""
        self._settings = settings
        self._engine = Engine()
        self._images = OnDemand(self._engine, route)
        self._labels = new_owner()
        self._tasks = BackgroundTasks()
        self._info = EngineInfo({})
        self._checked_at: int | None = None
        self._in_use: dict[str, DockerContainer | None] = {}

    async def connect(self) -> Capacity:
        if self._checked_at != self._engine.failures:
            self._info = await self._engine.info()
            caps.check_engine(self._info, self._settings)
            if self._checked_at != self._engine.failures:
                self._checked_at = self._engine.failures
                self._tasks.start(self._sweep())
        return Capacity(self._info.raw["NCPU"], self._info.raw["MemTotal"])

    async def check(self) -> None:
        await self._engine.call(lambda api: api.ping())
        await self.connect()

    async def check_sharing(self, folder: Path) -> None:
        """An engine cannot tell replicas from unrelated servers."""

    async def has(self, image: ImageSpec) -> bool:
        return await self._images.has(image)

    async def provide(self, spec: ContainerSpec, deadline: Deadline) -> None:
        if spec.network == "restricted":
            restricted.check_enforceable(self._info)
            await self._images.provide(restricted.FIREWALL, deadline)
        await self._images.provide(spec.image, deadline)

    async def start(
        self, spec: ContainerSpec, command: Sequence[str], *, is_spare: bool = False
    ) -> Container:
        await self.connect()
        name = f"onyx-{spec.image.name}-{uuid.uuid4().hex[:12]}"
        self._in_use[name] = None
        starting = self._tasks.start(self._start(name, spec, command))
        try:
            return await asyncio.shield(starting)
        except asyncio.CancelledError:
            # The engine cannot be called off, so what it starts is discarded on arrival.
            starting.add_done_callback(lambda _: self._discard(name))
            raise

    async def close(self) -> None:
        for name in list(self._in_use):
            self._discard(name)
        await self._tasks.finish(3)
        self._in_use.clear()  # Whatever starts later is hung up on.
        self._engine.close()

    async def _start(self, name: str, spec: ContainerSpec, command: Sequence[str]) -> Container:
        try:
            create = partial(self._create, name, spec, command)
            attachment = await self._engine.call(create)
        except Unavailable as error:
            self._release(name)
            caps.check_failure(str(error), self._info, self._settings)
            raise
        container = DockerContainer(self._engine, name, attachment, partial(self._release, name))
        self._in_use[name] = container
        return container

    def _create(
        self, name: str, spec: ContainerSpec, command: Sequence[str], api: APIClient
    ) -> Attachment:
        image = self._images.find(api, spec.image)
        if not image:
            raise Unavailable(f"The {spec.image.label} image was removed. Call again to fetch it.")
        if spec.network == "restricted":
            restricted.check_enforceable(self._info)
            restricted.enforce(api, self._labels | {_HELPS: name})
        engine, settings = self._info, self._settings
        command = caps.showing_limits(command) if engine.is_podman else command
        config = container_config(spec, command, image, engine, settings)
        try:
            created = api.create_container_from_config(config | {"Labels": self._labels}, name)
        except NotFound:
            if self._images.find(api, spec.image, afresh=True) == image:
                raise
            return self._create(name, spec, command, api)
        caps.check_warnings(created.get("Warnings") or (), engine, settings)
        attachment = Attachment.to_container(api, name)  # Output before this can be lost.
        try:
            api.start(name)
            if engine.is_podman:
                caps.check_limits(attachment.first_line(), spec, engine, settings)
        except BaseException:
            attachment.close()
            raise
        if name not in self._in_use:  # The engine took so long that nobody is waiting any more.
            attachment.close()
        return attachment

    def _discard(self, name: str) -> None:
        if container := self._in_use.get(name):
            container.discard()

    def _release(self, name: str) -> None:
        if name in self._in_use:
            remove = _await_removal if self._in_use.pop(name) else _remove
            self._tasks.start(self._engine.call(partial(remove, name=name)))

    async def _sweep(self) -> None:
        labelled = {"label": SERVER}
        found = await self._engine.call(lambda api: api.containers(all=True, filters=labelled))
        for container in filter(self._is_orphan, found):
            log.info("removing an orphan", container=container["Id"][:12])
            await self._engine.call(partial(_remove, name=container["Id"]))

    def _is_orphan(self, container: dict[str, Any]) -> bool:
        labels = container["Labels"]
        if labels[SERVER] == self._labels[SERVER]:
            names = [name.lstrip("/") for name in container["Names"]]
            return self._in_use.keys().isdisjoint([*names, labels.get(_HELPS)])
        # A running container ends with its server by itself. One that never started does not.
        age = time.time() - container["Created"]
        return (container["State"] == "created" and age > _NEVER_STARTED) or is_dead(labels)


def _await_removal(api: APIClient, name: str) -> None:
    """A container that was hung up on removes itself. Killing it as well costs the engine more."""
    try:
        api.wait(name, timeout=1, condition="removed")
    except NotFound:
        return
    except OSError:  # Which the SDK's own errors and its timeout all are.
        _remove(api, name)


def _remove(api: APIClient, name: str) -> None:
    """Returns when the container is gone, whether it removed itself or had to be removed."""
    try:
        api.remove_container(name, force=True, v=True)
    except APIError as error:
        if error.status_code == 409:
            with suppress(APIError):
                api.wait(name, timeout=10, condition="removed")
