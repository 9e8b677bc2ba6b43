"""/files: a caller stores, lists, gets and deletes files, and anyone with a link gets that one."""

import asyncio
import errno
import os
import re
from collections.abc import AsyncIterator
from pathlib import PurePosixPath
from typing import BinaryIO
from urllib.parse import quote, unquote

from fastmcp.server.http import HostOriginGuardMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, PlainTextResponse, Response, StreamingResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from onyx.model import relative_path
from onyx.server.http import bodies
from onyx.server.http.auth import Authenticator
from onyx.server.http.page import page
from onyx.util.background import in_thread
from onyx.util.log import log
from onyx.util.units import KIB
from onyx.util.words import cause_of
from onyx.workspace.hosted import HostedFiles
from onyx.workspace.hosted.links import entry_for
from onyx.workspace.hosted.store import Draft, Entry, OverQuota, Store

_BLOCK = 256 * KIB
_TIDY_SECONDS = 600
_HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'",
}


def is_for_files(request: Request) -> bool:
    return bool(re.match(r"/files(/|$)", request.scope["path"]))


def is_open(request: Request) -> bool:
    """Whether it needs no credential: the page holds no secret, and a link has its signature."""
    return request.method in ("GET", "HEAD") and (_is_page(request) or _is_link(request))


async def keep_tidy(store: Store) -> None:
    while True:
        try:
            await in_thread(store.tidy)
        except OSError as error:
            log.warning("expired files could not be removed", cause=str(error))
        await asyncio.sleep(min(_TIDY_SECONDS, store.settings.lifetime))


def routes(store: Store, auth: Authenticator | None) -> ASGIApp:
    """They take the same hosts as MCP, but any origin.

    Behind a proxy the page's own looks foreign. No other site's page can read or change anything
    here, since no answer has the headers for that.
    """
    hosts = store.settings.hosts
    return HostOriginGuardMiddleware(_Routes(store, auth), hosts, ["*"], mode="strict")


class _Routes:
    def __init__(self, store: Store, auth: Authenticator | None) -> None:
        self._store, self._scheme = store, auth.scheme if auth else ""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            response = await self._answer(Request(scope, bodies.impatient(receive)))
        except OverQuota as error:
            response = PlainTextResponse(f"It is not stored: {cause_of(error)}.", 413)
        except OSError as error:
            log.warning("the store of files failed", cause=str(error))
            status = 507 if error.errno in (errno.ENOSPC, errno.EDQUOT) else 500
            response = PlainTextResponse(f"The server's disk failed: {cause_of(error)}.", status)
        except ClientDisconnect:
            response = PlainTextResponse("The upload was cut off, and is not stored.", 400)
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        await response(scope, receive, send)

    async def _answer(self, request: Request) -> Response:
        files: HostedFiles = request.scope["onyx"].files
        methods = ("GET", "HEAD") if _is_index(request) else ("GET", "HEAD", "PUT", "DELETE")
        if request.method not in methods:
            usage = "To store a file, send PUT /files/NAME with the file as the body."
            return PlainTextResponse(usage, 405, {"Allow": ", ".join(methods)})
        if _is_index(request):
            if _is_page(request):
                return page(self._store.settings.auth_header, self._scheme)
            return await in_thread(_listing, files)
        try:
            name = _name_in(request)
        except ValueError as fault:
            return PlainTextResponse(f"The name {fault}.", 400)
        if is_open(request):
            entry = await in_thread(entry_for, self._store, request.query_params["key"], name)
            refusal = "This link has expired or is incomplete, or its file is gone."
            return await in_thread(_download, entry) or PlainTextResponse(refusal, 403)
        entry = await in_thread(files.folder.find, name)
        if request.method == "PUT":
            if request.headers.get("content-type", "").startswith("multipart/form-data"):
                return PlainTextResponse("Send the file itself as the body, as curl -T does.", 415)
            stored = await _upload(request, files, name)
            return JSONResponse(_about(files, stored), 200 if entry else 201)
        if entry and request.method == "DELETE":
            await in_thread(files.folder.delete, name)
            return Response(status_code=204)
        missing = PlainTextResponse("You have no file of that name.", 404)
        return await in_thread(_download, entry) or missing


def _is_index(request: Request) -> bool:
    return request.scope["path"] in ("/files", "/files/")


def _is_page(request: Request) -> bool:
    return _is_index(request) and "application/json" not in request.headers.get("accept", "")


def _is_link(request: Request) -> bool:
    return not _is_index(request) and "key" in request.query_params


def _name_in(request: Request) -> str:
    """It has to be one that a workspace can take as it is."""
    try:
        name = unquote(request.scope["raw_path"], errors="strict").removeprefix("/files/")
    except UnicodeDecodeError:
        raise ValueError("is not UTF-8") from None
    if relative_path(name) != name:
        raise ValueError("may have no backslash, and no empty or `.` part between slashes")
    return name


def _about(files: HostedFiles, entry: Entry) -> dict[str, object]:
    modified = entry.modified_ns // 10**9
    return {
        "name": entry.name,
        "size": entry.size,
        "modified": modified,
        "expires": int(modified + files.store.settings.lifetime),
        "url": files.link_to(entry),
    }


def _listing(files: HostedFiles) -> Response:
    listed = [_about(files, each) for each in files.folder.entries()]
    return JSONResponse({"files": listed, "quota": files.store.settings.quota})


async def _upload(request: Request, files: HostedFiles, name: str) -> Entry:
    """Stores the body whole or not at all. The old file stays until then."""
    declared = int(request.headers.get("content-length", 0))
    draft = await in_thread(Draft, files.folder, name, declared)
    try:
        async for part in request.stream():
            await in_thread(draft.write, part)
        return await in_thread(draft.commit)
    finally:
        draft.discard()


def _download(entry: Entry | None) -> Response | None:
    """It sends the file that it has opened, whatever takes that one's name meanwhile."""
    if not entry:
        return None
    try:
        file = entry.path.open("rb")
    except FileNotFoundError:
        return None
    name, size = PurePosixPath(entry.name).name, os.fstat(file.fileno()).st_size
    plain = re.sub(r"[^\w .,()+=-]", "_", name, flags=re.ASCII)
    disposition = f"attachment; filename=\"{plain}\"; filename*=UTF-8''{quote(name)}"
    headers = {"Content-Disposition": disposition, "Content-Length": str(size)}
    return StreamingResponse(_blocks(file, size), 200, headers, "application/octet-stream")


async def _blocks(file: BinaryIO, size: int) -> AsyncIterator[bytes]:
    with file:
        while block := await in_thread(file.read, min(size, _BLOCK)):
            size -= len(block)
            yield block
