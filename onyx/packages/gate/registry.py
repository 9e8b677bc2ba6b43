"""Decides what may be fetched, and from where.

A tool only ever sees the public registry's addresses, so no lock file comes to name a mirror.
"""

import asyncio
import zlib
from contextlib import AbstractAsyncContextManager
from typing import Any

from onyx.config.schema import PackageSettings
from onyx.installer.site import Site
from onyx.model import OnyxError, Unavailable
from onyx.packages.gate.client import Client, Refused, origin, plain
from onyx.packages.gate.record import Answer, Record
from onyx.util.background import BackgroundTasks


class Registry(AbstractAsyncContextManager["Registry"]):
    """Fetches each address once, into a record."""

    def __init__(self, site: Site, settings: PackageSettings) -> None:
        self.setup, self.record = site.setup(settings), Record()
        self.fault: OnyxError | None = None
        """The first failure to get an answer. The record is not whole after one."""
        self._mirrors = [_folder(url) for url in self.setup.mirrors]
        self._site, self._client = site, Client(self.setup, settings.largest)
        own = [site.root_of(mirror) for mirror in self._mirrors]
        self.places = (*(own or site.urls), *map(_folder, settings.file_hosts))
        self._downloads: dict[tuple[str, str], asyncio.Task[tuple[str, Answer]]] = {}
        self._tasks = BackgroundTasks()

    async def __aexit__(self, *_: Any) -> None:
        await self._tasks.cancel()
        await self._client.close()

    def serves(self, url: str) -> bool:
        """Whether any address on this one's host could be passed."""
        return origin(url) in map(origin, (*self.places, *self._site.urls))

    async def get(self, url: str, form: str) -> Answer:
        forms = self.record.answers.get(url, {})
        if form in forms:
            return forms[form]
        try:
            answer = await self._fetch(url, form)
        except OnyxError as error:
            self.fault = self.fault or error
            raise
        except (ValueError, LookupError, OSError, EOFError, zlib.error) as error:
            self.fault = self.fault or Unavailable(f"the answer for {url} is of no use: {error}.")
            raise self.fault from None
        return self.record.answers.setdefault(url, {}).setdefault(form, answer)

    async def _fetch(self, url: str, form: str) -> Answer:
        site = self._site
        if self._mirrors and url.startswith(site.index):
            return await self._from_mirrors(url.removeprefix(site.index), form)
        if url.startswith(self.places):
            return (await self._download(url, form, site.is_page(url)))[1]
        if url.startswith(site.urls):
            return await self._file_from_mirrors(url)
        raise Refused(url)

    async def _from_mirrors(self, path: str, form: str) -> Answer:
        site, pages = self._site, list[bytes]()
        is_page = site.is_page(site.index + path)
        if merging := is_page and len(self._mirrors) > 1:
            form = "text/html"  # Such lists of links can be joined.
        for mirror in self._mirrors:
            _, answer = await self._download(mirror + path, form, is_page)
            if answer.status == 200 and not is_page:
                break
            if answer.status == 200:
                pages.append(site.as_public(answer.page(), mirror))
                form = form if merging else answer.headers.get("content-type", form)
        return self.record.store(200, {"content-type": form}, iter(pages)) if pages else answer

    async def _file_from_mirrors(self, url: str) -> Answer:
        """A file of the public registry's, from wherever a mirror says that it has that."""
        if path := self._site.page_of(url):
            for mirror in self._mirrors:
                form = next((form for at, form in self._downloads if at == mirror + path), "")
                source, page = await self._download(mirror + path, form, True)
                if place := page.length and self._site.locate(url, page.page(), source):
                    return (await self._download(plain(place), "", False))[1]
        return self.record.store(404, {}, iter([]))

    async def _download(self, url: str, form: str, is_page: bool) -> tuple[str, Answer]:
        if (url, form) not in self._downloads:
            headers = {
                "accept": form or "*/*",
                "accept-encoding": "gzip" if is_page else "identity",
            }
            getting = self._client.get(url, headers, self.places, self.record)
            self._downloads[url, form] = self._tasks.start(getting)
        return await asyncio.shield(self._downloads[url, form])


def _folder(url: str) -> str:
    if not url.lower().startswith(("http://", "https://")):
        raise Unavailable("the mirror that is set up for its registry is no http or https URL.")
    return f"{plain(url).rstrip('/')}/"
