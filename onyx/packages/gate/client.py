"""Downloads for the gate: with the operator's login, proxy and certificates, and within bounds."""

import asyncio
import re
import ssl
import tempfile
from collections.abc import Sequence
from functools import partial
from urllib.parse import unquote
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

import httpx2

from onyx.installer.site import HostSetup
from onyx.model import BadRequest, OnyxError, Unavailable
from onyx.packages.gate.record import BLOCK, Answer, Record
from onyx.util.units import show_size

_AT_ONCE, _TRIES, _MOST_REDIRECTS = 16, 3, 5
_TIMEOUT = httpx2.Timeout(30, connect=10, pool=None)
_KEPT_HEADERS = ("content-type", "content-encoding")
_CLIMBS = re.compile(r"(^|[/\\])\.\.([/\\;?]|$)")


class Refused(Exception):
    """The gate does not pass a request. Its message is the address."""


def plain(url: str) -> str:
    """The URL in one spelling, with no login or fragment."""
    try:
        parsed = httpx2.URL(url).copy_with(userinfo=b"", fragment=None)
    except httpx2.InvalidURL:
        raise Refused(ascii(url[:200])) from None
    if _CLIMBS.search(unquote(unquote(str(parsed)))):  # A server might take it out of a folder.
        raise Refused(str(parsed))
    return str(parsed)


def origin(url: str) -> str:
    return "/".join(url.split("/")[:3]) + "/"


class Client:
    """Its requests are its own GETs. Of a tool's, they have the URL and the Accept header alone."""

    def __init__(self, setup: HostSetup, largest: int) -> None:
        self._setup, self._room, self._largest = setup, largest, largest
        self._clients: dict[str | None, httpx2.AsyncClient] = {}
        self._slots = asyncio.Semaphore(_AT_ONCE)
        self._logins = {
            origin(plain(str(url))): (url.username, url.password)
            for url in map(httpx2.URL, setup.mirrors)
            if url.userinfo
        }

    async def close(self) -> None:
        for client in self._clients.values():
            await client.aclose()

    async def get(
        self, url: str, headers: dict[str, str], places: Sequence[str], record: Record
    ) -> tuple[str, Answer]:
        """Stores the answer, and says where it came from. Redirects must stay in `places`."""
        places = [*places, origin(url)]
        for _ in range(_MOST_REDIRECTS):
            answer = await self._get_patiently(url, headers, record)
            if isinstance(answer, Answer):
                return url, answer
            if not (url := plain(answer)).startswith(tuple(places)):
                raise Unavailable(
                    f"the registry redirects to {origin(url)}. If it keeps its files there, the "
                    "operator adds that to `file_hosts` under [packages] in images.toml."
                )
        raise Unavailable(f"the registry redirects without end, as to {url.partition('?')[0]}.")

    async def _get_patiently(
        self, url: str, headers: dict[str, str], record: Record
    ) -> Answer | str:
        for attempt in range(_TRIES):
            await asyncio.sleep(attempt / 2)
            try:
                async with self._slots:
                    return await self._get(url, headers, record)
            except httpx2.TimeoutException:
                raise _unreachable(url, "it is too slow to answer") from None
            except httpx2.HTTPStatusError as error:
                cause = f"it answers with status {error.response.status_code}"
            except httpx2.HTTPError as error:
                cause = str(error) or "the connection broke"
        raise _unreachable(url, cause)

    async def _get(self, url: str, headers: dict[str, str], record: Record) -> Answer | str:
        """The answer, or the place that it redirects to."""
        login = self._logins.get(origin(url))
        async with self._client_for(url).stream("GET", url, headers=headers, auth=login) as reply:
            if reply.next_request:
                return str(reply.next_request.url)
            if reply.status_code in (401, 407, 429) or reply.is_server_error:
                reply.raise_for_status()
            if reply.status_code != 200:  # Its page may quote the request, and so the login.
                return record.store(reply.status_code, {}, iter([]))
            with tempfile.SpooledTemporaryFile(BLOCK) as body:
                try:
                    async for block in reply.aiter_raw():
                        self._room -= body.write(block)
                        if self._room < 0:
                            raise BadRequest(
                                f"it takes more than {show_size(self._largest)}, which is what "
                                "`largest` under [packages] allows."
                            )
                except httpx2.HTTPError:
                    self._room += body.tell()
                    raise
                body.seek(0)
                kept = {
                    name: reply.headers[name] for name in _KEPT_HEADERS if name in reply.headers
                }
                return record.store(200, kept, iter(partial(body.read, BLOCK), b""))

    def _client_for(self, url: str) -> httpx2.AsyncClient:
        is_exempt = proxy_bypass_environment(url.split("/")[2], {"no": self._setup.no_proxy})
        proxy = None if is_exempt else self._setup.proxies.get(url.partition(":")[0])
        if proxy not in self._clients:
            self._clients[proxy] = httpx2.AsyncClient(
                verify=self._trust(),
                proxy=proxy and (proxy if "://" in proxy else f"http://{proxy}"),
                trust_env=False,
                timeout=_TIMEOUT,
                headers={"user-agent": "onyx"},
            )
        return self._clients[proxy]

    def _trust(self) -> ssl.SSLContext | bool:
        if not (bundle := self._setup.certificates):
            return True
        context = ssl.create_default_context()
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # Many a company's authority fails it.
        try:
            context.load_verify_locations(bundle)
        except OSError as error:
            raise Unavailable(f"the certificates in {bundle} cannot be read: {error}.") from None
        return context


def _unreachable(url: str, cause: str) -> OnyxError:
    return Unavailable(
        f"the registry cannot be reached.\n{url.partition('?')[0]}: {cause[:300]}\n"
        "Check the index, proxy and certificates under [packages] in images.toml."
    )
