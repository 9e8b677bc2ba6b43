"""Plans for calls as they are before anything is fetched, which takes no engine."""

import asyncio
from types import SimpleNamespace

from onyx.run.request.parse import parse_request
from onyx.run.resolve import Earlier, Resolver
from onyx.util.deadline import Deadline


class _Supplied:
    backend = SimpleNamespace(
        connect=lambda: asyncio.sleep(0), has=lambda _: asyncio.sleep(0, True)
    )

    async def supply(self, draft, *_):
        return draft.needs, []


def plan_for(catalog, language="python", code="1", **arguments):
    request = parse_request({"language": language, "code": code, **arguments}, catalog.settings)
    chosen = catalog.find(language).at(request.version or "")
    resolver = Resolver(catalog, _Supplied())
    return asyncio.run(
        resolver.resolve(request, chosen, None, Earlier(bool(request.session)), Deadline())
    )
