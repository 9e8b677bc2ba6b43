"""What a request meets before MCP: the probes' routes, authentication, and draining."""

import asyncio

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from onyx.api.service import Service
from onyx.model import OnyxError
from onyx.server.http.auth import Authenticator
from onyx.server.http.metrics import metrics_of
from onyx.server.tool import HttpCall
from onyx.util.log import log


class Gateway:
    def __init__(self, app: ASGIApp, service: Service, auth: Authenticator | None) -> None:
        self._app, self._service, self._auth = app, service, auth
        self._metrics = metrics_of(service)
        self._in_flight: set[asyncio.Future[None]] = set()
        self._draining = False

    async def drain(self, seconds: float) -> None:
        """Turns new calls away, and waits for those in flight."""
        self._draining = True
        if self._in_flight:
            await asyncio.wait(self._in_flight, timeout=seconds)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        if response := await self._own_route(scope["path"]):
            return await response(scope, receive, send)
        caller = await self._auth.caller(Headers(scope=scope)) if self._auth else "anonymous"
        if not caller:
            challenge = {"WWW-Authenticate": (self._auth and self._auth.scheme) or "Bearer"}
            refusal = PlainTextResponse("The credential is missing or wrong.", 401, challenge)
            return await refusal(scope, receive, send)
        return await self._forward(HttpCall(caller, asyncio.Future()), scope, receive, send)

    async def _forward(self, call: HttpCall, scope: Scope, receive: Receive, send: Send) -> None:
        """Hands the request to MCP, which returns once it has answered or the client has gone."""
        self._in_flight.add(call.ended)
        try:
            await self._app({**scope, "onyx": call}, receive, send)
        finally:
            self._in_flight.remove(call.ended)
            call.ended.set_result(None)

    async def _own_route(self, path: str) -> Response | None:
        if path == "/healthz":
            return PlainTextResponse("ok")
        if path == "/metrics":
            return Response(generate_latest(self._metrics), media_type=CONTENT_TYPE_LATEST)
        if self._draining:
            return PlainTextResponse("Onyx is shutting down.", 503, {"Retry-After": "1"})
        if path != "/readyz":
            return None
        try:
            await self._service.check()
        except OnyxError as error:
            log.warning("not ready", cause=str(error))
            return PlainTextResponse("No sandbox can be started; the log says why.", 503)
        return PlainTextResponse("ready")
