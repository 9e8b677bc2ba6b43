"""The host's record of a workspace's links and special files."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

from onyx.sandbox.files import read_links
from onyx.sandbox.sandbox import Sandbox
from onyx.workspace.history import Version


@dataclass
class _Link:
    stamp: str | None = None
    target: str | None = None
    """None until it has been read."""


class Links:
    def __init__(self) -> None:
        self._all: dict[str, _Link | None] = {}
        """None is a special file."""

    def __iter__(self) -> Iterator[str]:
        return iter(self._all)

    def version(self, path: str) -> Version | None:
        return Version(True, link.target) if (link := self._all.get(path)) else None

    def add(self, path: str, target: str) -> None:
        self._all[path] = _Link(target=target)

    def forget(self, paths: Iterable[str]) -> None:
        for path in paths:
            self._all.pop(path, None)

    def see(self, paths: Iterable[str], stamps: Mapping[str, str | None]) -> None:
        """Takes in what a listing has found. Those with a stamp are links."""
        for path in paths:
            known = self._all.get(path)
            if path not in stamps:
                self._all[path] = None
            elif not (known and known.stamp and known.stamp == stamps[path]):
                self._all[path] = _Link(stamps[path])

    async def read_targets(self, sandbox: Sandbox, wanted: Callable[[str], bool]) -> None:
        root = f"{sandbox.spec.container.workdir}/"
        unread = {
            root + path: link
            for path, link in self._all.items()
            if link and not link.target and wanted(path)
        }
        if unread:
            for path, target in (await read_links(sandbox, list(unread))).items():
                unread[path].target = target
