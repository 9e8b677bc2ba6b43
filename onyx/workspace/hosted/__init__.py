"""A remote caller's own files: what they have uploaded, and what their runs have made."""

from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import PurePosixPath
from urllib.parse import quote, unquote

from onyx.model import BadRequest
from onyx.workspace.hosted.links import token_for
from onyx.workspace.hosted.store import CallerFolder, Entry, Store


@dataclass(frozen=True)
class HostedFiles:
    """One caller's files, as one request sees them. Its methods belong in a thread."""

    store: Store
    folder: CallerFolder
    page: str
    """The address of /files, as the caller's browser would have it."""

    def link_to(self, entry: Entry) -> str:
        return f"{self.page}/{quote(entry.name)}?key={token_for(self.store, entry)}"

    def find(self, asked: str) -> Entry | None:
        """The file of this name, or of this link."""
        linked = unquote(asked.removeprefix(f"{self.page}/").rpartition("?key=")[0])
        names = asked, asked.strip().strip('"').removeprefix("./"), linked
        return next(filter(None, map(self.folder.find, names)), None)

    def under(self, asked: str) -> dict[str, Entry]:
        """The files whose names start with this folder, by the rest of their names."""
        start = f"{asked.strip().rstrip('/') or '.'}/".removeprefix("./")
        found = (each for each in self.folder.entries() if each.name.startswith(start))
        return {each.name.removeprefix(start): each for each in found}

    def places_for(self, paths: Mapping[str, str]) -> dict[str, dict[str, Entry]]:
        """For each name in `files` that is among these, what goes where in the workspace."""
        places = {}
        for name, asked in paths.items():
            if entry := self.find(asked):
                places[name] = {PurePosixPath(entry.name).name if name == "." else name: entry}
            elif inside := self.under(asked):
                places[name] = {str(PurePosixPath(name, rest)): inside[rest] for rest in inside}
        return places

    def not_there(self, asked: str) -> BadRequest:
        names = [each.name for each in self.folder.entries()[:1000]]
        nearest = ", ".join(map(repr, get_close_matches(asked[:200], names, 10, 0)))
        return BadRequest(
            f"{asked[:200]!r} in `files` is not among the user's files. They can upload it at "
            f"<{self.page}>." + (f" The nearest names are: {nearest}." if nearest else "")
        )
