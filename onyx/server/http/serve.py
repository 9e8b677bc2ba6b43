"""Serves on a port until a signal comes, then lets the runs in flight finish."""

import asyncio
import socket
from contextlib import AbstractContextManager, nullcontext

import uvicorn

from onyx.api.service import Service
from onyx.config.schema import HttpSettings
from onyx.model import ConfigError
from onyx.server.http.auth import Authenticator
from onyx.server.http.files import keep_tidy
from onyx.server.http.gateway import Gateway
from onyx.server.signals import until_signalled
from onyx.server.tool import make_server
from onyx.util.background import BackgroundTasks
from onyx.util.log import log
from onyx.util.units import MIB
from onyx.workspace.hosted.store import Store


class _Uvicorn(uvicorn.Server):
    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        """Leaves signals alone. Uvicorn's handler would cut every stream, and so every run."""
        return nullcontext()


def _listen(address: str) -> socket.socket:
    host, _, port = address.rpartition(":")
    if not host or not port.isdigit():
        raise ConfigError(f"--http takes HOST:PORT, such as 127.0.0.1:8000, not {address!r}.")
    family = socket.AF_INET6 if host.startswith("[") else socket.AF_INET
    try:
        listener = socket.create_server((host.strip("[]"), int(port)), family=family)
    except (OSError, OverflowError) as error:
        raise ConfigError(f"Cannot listen on {address}: {error}.") from None
    # Connections inherit this. Without it a reply, sent in several writes, stalls for 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _open_store(settings: HttpSettings) -> Store | None:
    try:
        return Store(settings) if settings.quota else None
    except OSError as error:
        log.warning("callers can keep no files without a folder to write in", cause=str(error))
        return None


async def serve_http(service: Service, address: str, no_auth: bool, text_only: bool) -> None:
    catalog, settings = service.catalog, service.catalog.settings.http
    auth = None if no_auth else Authenticator(settings)
    if store := _open_store(settings):
        await service.check_sharing(store.root)
    listener = _listen(address)
    service.warm_up()
    service.expect_a_model()
    largest = max((each.limits.code + each.limits.input for each in catalog), default=0)
    largest_body = 6 * largest + 2 * MIB  # JSON spends up to six bytes on one.
    app = make_server(service, text_only, uploads=bool(store)).http_app(
        "/mcp",
        stateless_http=True,  # Any replica can take any call, and there is no session id to steal.
        host_origin_protection=True,
        allowed_hosts=list(settings.hosts),
        allowed_origins=list(settings.origins),
        max_request_body_size=largest_body,
    )
    gateway = Gateway(app, service, auth, largest_body, store)
    config = uvicorn.Config(
        gateway, access_log=False, log_level="warning", ws="none", timeout_graceful_shutdown=2
    )
    web = _Uvicorn(config)
    serving = asyncio.create_task(web.serve([listener]))
    log.info("listening", port=listener.getsockname()[1], authenticated=bool(auth))
    upkeep = BackgroundTasks()
    if store:
        upkeep.start(keep_tidy(store))
    await until_signalled(serving)
    await upkeep.cancel()
    await gateway.drain(settings.drain)
    web.should_exit = True
    await serving
    await service.close()
