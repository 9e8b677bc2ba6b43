"""What a request meets before MCP: open routes, authentication, room for its body, and draining."""

import asyncio
import math

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from onyx.api.service import Service
from onyx.model import OnyxError
from onyx.server.http import bodies, files, login
from onyx.server.http.address import address_of
from onyx.server.http.auth import Authenticator
from onyx.server.http.metrics import metrics_of
from onyx.server.tool import Call
from onyx.util.log import log
from onyx.util.units import show_size
from onyx.workspace.hosted import HostedFiles
from onyx.workspace.hosted.store import Store

_ROOM_SECONDS = 20


class Gateway:
    def __init__(
        self,
        app: ASGIApp,
        service: Service,
        auth: Authenticator | None,
        largest_body: int,
        store: Store | None,
    ) -> None:
        self._app, self._service, self._auth, self._largest = app, service, auth, largest_body
        settings = service.catalog.settings
        self._jwt = settings.http.jwt if auth else None
        self._store, self._public_url = store, settings.http.public_url
        self._files = store and files.routes(store, auth)
        self._budget = bodies.Budget(settings.http.in_flight)
        self._undeclared = min(settings.http.in_flight // 2, largest_body)
        self._room_seconds = min(_ROOM_SECONDS, (settings.limits.wait or math.inf) / 2)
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
        request = Request(scope)
        if response := await self._own_route(request):
            return await response(scope, receive, send)
        caller = await self._auth.caller(request.headers) if self._auth else "anonymous"
        routes = self._files if files.is_for_files(request) else None
        if not (caller or (routes and files.is_open(request))):
            return await self._ask_for_credential(request)(scope, receive, send)
        call = Call(caller, self._files_of(caller, request))
        self._in_flight.add(call.ended)
        try:
            if routes:
                await routes({**scope, "onyx": call}, receive, send)
            else:
                await self._forward(call, request, receive, send)
        finally:
            self._in_flight.remove(call.ended)
            call.ended.set_result(None)

    async def _forward(self, call: Call, request: Request, receive: Receive, send: Send) -> None:
        """Hands the request to MCP once there is room, and returns when it has been answered."""
        scope = request.scope
        if declared := request.headers.get("content-length"):
            size, large = int(declared), int(declared) > bodies.SMALL
        else:
            large, receive = await bodies.peek(receive)
            size = self._undeclared
        if size > self._largest:
            limit = f"The request is over the limit of {show_size(self._largest)}."
            return await PlainTextResponse(limit, 413)(scope, receive, send)
        taken = await self._budget.take(size, self._room_seconds) if large else 0
        if taken is None:
            busy = "Onyx is busy with other large requests. Your code did not run: send it again."
            return await PlainTextResponse(busy, 503, {"Retry-After": "5"})(scope, receive, send)
        receive = bodies.impatient(receive) if large else receive
        try:
            await self._app({**scope, "onyx": call}, receive, send)
        finally:
            released = call.input_released or call.ended
            released.add_done_callback(lambda _: self._budget.give_back(taken))

    def _files_of(self, caller: str | None, request: Request) -> HostedFiles | None:
        if not (self._store and caller):
            return None
        return HostedFiles(self._store, self._store.of(caller), f"{self._address(request)}/files")

    def _address(self, request: Request) -> str:
        return (self._public_url or address_of(request)).rstrip("/")

    def _ask_for_credential(self, request: Request) -> Response:
        challenge = (self._auth and self._auth.scheme) or "Bearer"
        if self._jwt:
            challenge += f" {login.challenge(self._jwt, self._address(request))}"
        headers = {"WWW-Authenticate": challenge}
        return PlainTextResponse("The credential is missing or wrong.", 401, headers)

    async def _own_route(self, request: Request) -> Response | None:
        path = request.scope["path"]
        if path.startswith(login.WELL_KNOWN) and self._jwt:
            return login.metadata(self._jwt, self._address(request))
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
