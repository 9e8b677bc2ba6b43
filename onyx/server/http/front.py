"""What a request meets before MCP: the probes' routes, authentication, and draining."""

import asyncio

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from onyx.errors import OnyxError
from onyx.log import log
from onyx.run.runner import Runner
from onyx.server.http.auth import Authenticator
from onyx.server.http.metrics import metrics_of
from onyx.server.tool import Visit


class Front:
    def __init__(self, app: ASGIApp, runner: Runner, auth: Authenticator | None) -> None:
        self._app, self._runner, self._auth = app, runner, auth
        self._metrics = metrics_of(runner)
        self._visits: set[asyncio.Future[None]] = set()
        self._draining = False

    async def drain(self, seconds: float) -> None:
        """Turns new calls away, and waits for those in flight."""
        self._draining = True
        if self._visits:
            await asyncio.wait(self._visits, timeout=seconds)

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
        return await self._visit(Visit(caller, asyncio.Future()), scope, receive, send)

    async def _visit(self, visit: Visit, scope: Scope, receive: Receive, send: Send) -> None:
        """The app returns when it has answered, or when the client has gone."""
        self._visits.add(visit.over)
        try:
            await self._app({**scope, "onyx": visit}, receive, send)
        finally:
            self._visits.remove(visit.over)
            visit.over.set_result(None)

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
            await self._runner.check()
        except OnyxError as error:
            log.warning("not ready", cause=str(error))
            return PlainTextResponse("No sandbox can be started; the log says why.", 503)
        return PlainTextResponse("ready")
