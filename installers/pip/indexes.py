"""Which of a project's requirements are on another index than Onyx's registry.

The registry may have a stranger's package under the same name, which must not stand in for it.
"""

import re
from collections.abc import Iterator
from typing import Any

from onyx.installer.project import Wish
from onyx.util.words import without_passwords

_PYPI = "https://pypi.python.org/simple"  # Its former address, which many projects still have.
_NOT_BY_INDEX = {"git", "url", "path", "workspace"}


def is_other(url: str, wish: Wish) -> bool:
    return _place(url) not in map(_place, [*wish.registries, _PYPI])


def asked_first(tools: Any, wish: Wish) -> str:
    """Another index that a project's tool would ask for a name before PyPI, or instead of it.

    `tools` is the table `tool` of pyproject.toml.
    """
    uv = wish.sources.toml("uv.toml") or tools.get("uv", {})
    indexes = sorted(uv.get("index", ()), key=lambda each: each.get("default", False))
    in_turn = [each["url"] for each in indexes if not each.get("explicit")]
    for table in uv, uv.get("pip", {}):
        in_turn += [*table.get("extra-index-url", ()), table.get("index-url", "")]
    primary = [
        each.get("url", _PYPI)
        for each in tools.get("poetry", {}).get("source", ())
        if each.get("priority", "primary") in ("primary", "default") and not each.get("secondary")
    ]
    pdms = tools.get("pdm", {}).get("source", ())
    first = [url for url in in_turn if url.startswith("http")][:1]
    first += primary if all(is_other(url, wish) for url in primary) else []
    first += [s.get("url", _PYPI) for s in pdms if s["name"] == "pypi" or "include_packages" in s]
    return next((url for url in first if is_other(url, wish)), "")


def placed_elsewhere(tools: Any, wish: Wish) -> Iterator[str]:
    """The names to which these tables give a folder, a repository, a URL or another index."""
    uv, poetry = tools.get("uv", {}), tools.get("poetry", {})
    indexes = [*uv.get("index", ()), *poetry.get("source", ())]
    urls = {each.get("name", "").lower(): each.get("url", _PYPI) for each in indexes}
    for name, given in (*uv.get("sources", {}).items(), *poetry.get("dependencies", {}).items()):
        entries = given if isinstance(given, list) else [given]
        for entry in (each for each in entries if isinstance(each, dict)):
            index = (entry.get("index") or entry.get("source") or "pypi").lower()
            is_ours = not is_other(urls[index], wish) if index in urls else index == "pypi"
            if entry.keys() & _NOT_BY_INDEX or not is_ours:
                yield name


def _place(url: str) -> str:
    return re.sub(r"^\w+://|/+$", "", without_passwords(url))
