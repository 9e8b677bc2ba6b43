"""Prints "up", "forbidden" or "down" for the engine that Onyx would use."""

import asyncio

from onyx.backends.docker.engine import Engine, EngineForbidden
from onyx.model import Unavailable

try:
    asyncio.run(Engine().call(lambda api: api.ping()))
    print("up")
except Unavailable as error:
    print("forbidden" if isinstance(error, EngineForbidden) else "down")
