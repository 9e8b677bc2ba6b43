"""What several commands share."""

import sys
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager

from onyx.backends.docker.backend import DockerBackend
from onyx.languages.language import Language
from onyx.languages.registry import Registry
from onyx.run.runner import Runner


def say(message: str) -> None:
    print(f"onyx: {message}", file=sys.stderr)


def load_registry() -> Registry:
    registry = Registry()
    for problem in registry.problems:
        say(f"skipped {problem}")
    return registry


def chosen(registry: Registry, names: Iterable[str] | None) -> list[Language]:
    """The languages named, or else all."""
    return [registry.find(name) for name in names] if names else list(registry)


@asynccontextmanager
async def one_off_runner(registry: Registry) -> AsyncIterator[Runner]:
    """A runner with no pool, since no further call is coming."""
    settings = registry.settings
    no_pool = settings.model_copy(update={"pool": settings.pool.model_copy(update={"size": 0})})
    runner = Runner(DockerBackend(settings.engine), no_pool)
    try:
        yield runner
    finally:
        await runner.close()
