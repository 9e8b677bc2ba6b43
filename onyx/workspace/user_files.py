"""The user's files, wherever they are: under the host's roots, or uploaded to a hosted server."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from onyx.config.schema import Limits
from onyx.languages.leftovers import Leftovers
from onyx.model import BadRequest, File
from onyx.util.words import cause_of
from onyx.workspace.host_files import HostFiles, as_it_is, check_room, find_host_files
from onyx.workspace.hosted import HostedFiles
from onyx.workspace.hosted.results import HostedFolder, LinkedFolder
from onyx.workspace.listing import Found, Lines, lines_under, listings_of
from onyx.workspace.output_dir import OutputFolder

_ALL = (".", "./")


@dataclass(frozen=True)
class UserFiles:
    """A caller's uploads come before what is under the roots."""

    roots: Sequence[Path]
    leftovers: Leftovers
    hosted: HostedFiles | None

    def gather(self, places: Mapping[str, Mapping[str, str]], limits: Limits) -> HostFiles:
        """What the `path` and `list` entries of `files` stand for. It belongs in a thread."""
        paths = {name: each["path"] for name, each in places.items() if "path" in each}
        lists = {name: each["list"] for name, each in places.items() if "list" in each}
        uploaded, rest = self._uploaded(paths, limits)
        on_host = {name: _as_meant(path) for name, path in rest.items()}
        try:
            found = find_host_files(on_host, self.roots, limits, self.leftovers)
        except BadRequest as error:
            advice = f" The user can upload files at <{self.hosted.page}>." if self.hosted else ""
            raise BadRequest(f"{error}{advice}") from None
        listed = listings_of(lists, self._lines)
        return HostFiles(uploaded | found.files | listed.files, found.warnings + listed.warnings)

    def _uploaded(
        self, paths: dict[str, str], limits: Limits
    ) -> tuple[dict[str, File], dict[str, str]]:
        """The files that are the caller's own, and the other paths."""
        if not self.hosted:
            return {}, paths
        own = {name: it for name, it in paths.items() if not (self.roots and _as_meant(it) in _ALL)}
        places = self.hosted.places_for(own)
        rest = {name: path for name, path in paths.items() if name not in places}
        if rest and not self.roots:
            raise self.hosted.not_there(next(iter(rest.values())))
        entries = {path: entry for each in places.values() for path, entry in each.items()}
        check_room([each.size for each in entries.values()], limits)
        try:
            return {path: as_it_is(it.path, repr(it.name)) for path, it in entries.items()}, rest
        except OSError as error:
            raise BadRequest(f"One of `files` cannot be read: {cause_of(error)}.") from None

    def _lines(self, asked: str) -> Lines:
        folder = _as_meant(asked)
        own = self.hosted.under(folder).values() if self.hosted else ()
        lines = [Found(each.modified_ns / 1e9, each.size, each.name) for each in own]
        is_all = folder in _ALL
        if self.roots and (is_all or not own):
            more, cut = lines_under(folder, self.roots, self.leftovers)
            return lines + more, cut
        if self.hosted and not (own or is_all):
            raise self.hosted.not_there(folder)
        return lines, ""


def folder_for(on_host: OutputFolder | None, hosted: HostedFiles | None) -> OutputFolder | None:
    """Where a run's files are saved, if anywhere. `on_host` is in the output directory."""
    if hosted:
        return LinkedFolder(on_host, hosted) if on_host else HostedFolder(hosted)
    return on_host


def _as_meant(path: str) -> str:
    return path.strip().strip('"') or "."  # Windows copies a path with quotes.
