"""Which files git reads with LF in place of CRLF, by its settings and attributes on the host."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path


def converted_by_git(top: Path, paths: Iterable[str]) -> dict[str, bool]:
    """For each such path of a repository, whether git converts it even if it looks binary."""
    try:
        return dict(_converted(top, paths))
    except Exception:  # A damaged file raises whatever the parser runs into.
        return {}


def _converted(top: Path, paths: Iterable[str]) -> Iterator[tuple[str, bool]]:
    from dulwich.attrs import GitAttributes  # Slow to import, and most calls have no project.
    from dulwich.config import StackedConfig
    from dulwich.repo import Repo

    config, attributes = StackedConfig.default(), GitAttributes()
    if (top / ".git").exists():
        with Repo(top) as repo:
            config, attributes = repo.get_config_stack(), repo.get_gitattributes()
    try:
        autocrlf = config.get(b"core", b"autocrlf").lower() not in (b"false", b"no", b"off", b"0")
    except KeyError:
        autocrlf = False

    for path in paths:
        said = attributes.match_path(os.fsencode(path))
        if (text := said.get(b"text")) is False or said.get(b"binary"):
            continue
        if text or said.get(b"eol"):
            yield path, text != b"auto"
        elif autocrlf:
            yield path, False
