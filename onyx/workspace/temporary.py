"""Tells what a program has made for its user in /tmp, which is also its home, from scratch."""

import re
from collections.abc import Collection, Iterable

from onyx.languages.leftovers import Leftovers
from onyx.workspace.tree import parent_of

ASIDE = "replaced"
"""Where a session's version of a project's file goes when the host's takes its place."""

_SUFFIXES = {
    "documents": "pdf doc docx docm odt rtf ppt pptx odp epub md rst adoc txt tex bib ipynb",
    "pages and messages": "html htm ics vcf eml srt vtt",
    "tables": "csv tsv xls xlsx xlsm xlsb ods json jsonl ndjson xml yaml yml sql sqlite sqlite3 db",
    "data": "parquet feather arrow orc avro dta sav rds mat npy npz h5 hdf5 nc pkl pickle joblib",
    "maps and drawings": "geojson kml kmz gpx gpkg dxf stl drawio",
    "pictures": "png jpg jpeg gif webp svg bmp tif tiff ico eps avif heic",
    "recordings": "wav mp3 m4a ogg flac mid mp4 webm mov avi mkv",
    "archives": "zip tar gz tgz bz2 xz zst 7z",
}
_WANTED = tuple(f".{suffix}" for suffixes in _SUFFIXES.values() for suffix in suffixes.split())
_PARTS_OF_A_PAGE = (".css", ".js")
_SET_ASIDE = re.compile(rf"{ASIDE}(-\d+)?/")
_MOST_FOLDERS = 100


def made_for_the_user(paths: Collection[str], leftovers: Leftovers) -> list[str]:
    """The documents, tables, pictures and archives among these, which are relative to /tmp."""
    matches = {path: _SET_ASIDE.match(path) or leftovers.scratch.match(path) for path in paths}
    scratch = _folders(each[0] for each in matches.values() if each and each[0].endswith("/"))
    own = [path for path in paths if not (matches[path] or path.startswith(scratch))]
    sites = _folders(parent_of(path) for path in own if path.endswith(".html"))
    return [
        path
        for path in own
        if path.lower().endswith(_WANTED)
        or (path.endswith(_PARTS_OF_A_PAGE) and path.startswith(sites))
    ]


def _folders(found: Iterable[str]) -> tuple[str, ...]:
    """The outermost of them, and only so many that testing each path against them stays quick."""
    return tuple(sorted(set(found), key=len)[:_MOST_FOLDERS])
