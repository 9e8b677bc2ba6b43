"""Tells what a program has made for its user in /tmp, which is also its home, from scratch."""

import re
from collections.abc import Collection
from posixpath import splitext

from onyx.workspace.filter import MARKERS
from onyx.workspace.withheld import any_of

ASIDE = "replaced/"
"""Where a session's version of a project's file goes when the host's takes its place."""

_SUFFIXES = {
    "documents": "pdf doc docx odt rtf ppt pptx odp epub md txt html htm tex ipynb ics eml srt",
    "tables": "csv tsv xls xlsx xlsm ods json jsonl ndjson geojson xml yaml yml sql sqlite sqlite3",
    "data": "db parquet feather arrow npy npz h5 nc pkl pickle joblib",
    "pictures": "png jpg jpeg gif webp svg bmp tif tiff ico eps avif heic",
    "sound and film": "wav mp3 ogg flac mid mp4 webm mov avi",
    "archives": "zip tar gz tgz bz2 xz zst 7z",
}
_WANTED = {suffix for suffixes in _SUFFIXES.values() for suffix in suffixes.split()}
_BUILD_FILES = any_of(
    """
    CMake*.txt compile_commands.json install_manifest.txt package.json package-lock.json
    tsconfig*.json pom.xml
    """
)
_TOOLS_FOLDERS = re.compile(
    rf"{ASIDE}|go/(pkg|bin)/|(go-build\d|pip-|pytest-of-|matplotlib-|jest_|tsx-\d|v8-compile-cache"
    r"|node-compile-cache|hsperfdata_)[^/]*/|(.*/)?(CMakeFiles|__pycache__|[^/]*\.egg-info)/"
)
_MARKED = re.compile(rf"(.*/)({'|'.join(map(re.escape, MARKERS))}|[^/]*\.dist-info/METADATA)")
"""A file by which a build, a cache or a folder of installed libraries is known."""
_MOST_MARKED = 100


def made_for_the_user(paths: Collection[str]) -> list[str]:
    """The documents, tables, pictures and archives among these, which are relative to /tmp."""
    marked = {match[1] for match in map(_MARKED.fullmatch, paths) if match}
    scratch = tuple(sorted(marked, key=len)[:_MOST_MARKED])
    return [
        path
        for path in paths
        if splitext(path)[1][1:].lower() in _WANTED
        and not (path.startswith(scratch) or _TOOLS_FOLDERS.match(path))
        and not _BUILD_FILES.match(path.rpartition("/")[2])
    ]
