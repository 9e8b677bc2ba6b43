"""The HTTP proxy that a sandbox's tools speak to."""

import ssl
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from functools import cache, lru_cache
from http.client import responses
from io import BytesIO

import h11
import trustme
from anyio import BrokenResourceError, EndOfStream
from anyio.abc import ByteStream
from anyio.streams.tls import TLSStream

from onyx.installer import Installer
from onyx.model import File, OnyxError
from onyx.packages.gate.client import Refused, origin, plain
from onyx.packages.gate.record import Answer, Record
from onyx.packages.gate.registry import Registry
from onyx.sandbox.sandbox import Sandbox
from onyx.sandbox.tunnel import PORT, tunnel

_ADDRESS, _AUTHORITY = f"http://127.0.0.1:{PORT}", "/onyx/authority.pem"
_MOST_REFUSALS = 200


class Gate:
    """Answers GET and HEAD from a record, and with a `registry` from that too.

    It stands in for the registry's hosts with certificates of its own. A request that is not
    addressed to any host is for the registry's index.
    """

    def __init__(
        self,
        installer: Installer,
        record: Callable[[], Awaitable[Record]] | None = None,
        registry: Registry | None = None,
    ) -> None:
        self._installer, self._record, self._registry = installer, record, registry
        self.refused: list[str] = []
        """The addresses that were asked for in vain."""

    @asynccontextmanager
    async def opened_in(self, sandbox: Sandbox) -> AsyncIterator[list[str]]:
        """Serves the sandbox, and gives the words to put before a command that is to use it."""
        await sandbox.write({_AUTHORITY: File(_authority().cert_pem.bytes())})
        variables = self._installer.variables(_ADDRESS, _AUTHORITY)
        async with tunnel(sandbox, self._serve):
            yield ["env", *map("=".join, variables.items())]

    async def _serve(self, stream: ByteStream) -> None:
        with suppress(h11.ProtocolError, ssl.SSLError, EndOfStream, BrokenResourceError):
            if site := await self._converse(stream, self._installer.site.index):
                context = _context_for(site.split("/")[2].rsplit(":", 1)[0])
                secure = await TLSStream.wrap(
                    stream, server_side=True, ssl_context=context, standard_compatible=False
                )
                await self._converse(secure, site)

    async def _converse(self, stream: ByteStream, site: str) -> str | None:
        """Answers requests. If one asks for TLS with a site, that is returned."""
        http = h11.Connection(h11.SERVER)
        while request := await _next_request(http, stream):
            target, accepted = request.target.decode(), dict(request.headers).get(b"accept", b"")
            # Only a vendor's type makes a registry give another form of a page.
            form = accepted.decode("ascii", "ignore") if b"vnd." in accepted else ""
            try:
                if request.method == b"CONNECT":
                    return await self._connect(http, stream, plain(f"https://{target}/"))
                if request.method in (b"GET", b"HEAD"):
                    url = plain(site + target[1:] if target.startswith("/") else target)
                    answer = await self._answer(url, form)
                else:
                    answer = _empty(405)
            except Refused as refusal:
                answer = self._refuse(str(refusal))
            except OnyxError:  # The registry keeps it as its fault.
                answer = _empty(502)
            await _send(http, stream, answer, with_body=request.method == b"GET")
            if http.our_state is not h11.DONE:
                break
            http.start_next_cycle()
        return None

    def _refuse(self, url: str) -> Answer:
        if url not in self.refused and len(self.refused) < _MOST_REFUSALS:
            self.refused.append(url)
        # After a 403 or a 404, a resolver would quietly settle for another version.
        return _empty(424 if url.startswith(self._installer.site.urls) else 403)

    async def _connect(self, http: h11.Connection, stream: ByteStream, site: str) -> str:
        known = site in map(origin, self._installer.site.urls)
        if self._registry:
            known |= self._registry.serves(site)
        if self._record and not known:
            known = any(url.startswith(site) for url in (await self._record()).answers)
        if not known:
            raise Refused(site)
        await stream.send(http.send(_response(200, {})) or b"")
        return site

    async def _answer(self, url: str, form: str) -> Answer:
        url = self._installer.site.canonical_url(url)
        if self._record and (answer := (await self._record()).find(url, form)):
            return answer
        if self._registry:
            return await self._registry.get(url, form)
        raise Refused(url)


async def _next_request(http: h11.Connection, stream: ByteStream) -> h11.Request | None:
    """Reads a request to its end, and drops its body."""
    request = None
    while not isinstance(event := http.next_event(), h11.EndOfMessage | h11.ConnectionClosed):
        if event is h11.NEED_DATA:
            http.receive_data(await stream.receive())
        elif isinstance(event, h11.Request):
            request = event
    return request


async def _send(http: h11.Connection, stream: ByteStream, answer: Answer, with_body: bool) -> None:
    """Sends the whole answer, even if a range was asked for."""
    headers = answer.headers | {"content-length": str(answer.length)}
    await stream.send(http.send(_response(answer.status, headers)) or b"")
    for block in answer.blocks() if with_body else ():
        await stream.send(http.send(h11.Data(block)) or b"")
    http.send(h11.EndOfMessage())


def _empty(status: int) -> Answer:
    return Answer(status, {}, BytesIO(), 0, 0)


def _response(status: int, headers: dict[str, str]) -> h11.Response:
    reason = responses.get(status, "")
    return h11.Response(status_code=status, headers=list(headers.items()), reason=reason)


@cache
def _authority() -> trustme.CA:
    """Made for this process, and trusted only in its sandboxes. Its key is never written down."""
    return trustme.CA(organization_name="Onyx")


@lru_cache(64)
def _context_for(host: str) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.num_tickets = 0
    _authority().issue_cert(host).configure_cert(context)
    return context
