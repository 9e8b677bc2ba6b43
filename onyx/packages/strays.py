"""Holds a project to `allow`. A model can write a lock or a setting that fetches more."""

import re
import tempfile
from collections.abc import Sequence
from contextlib import suppress

from onyx.installer import names
from onyx.installer.site import Site
from onyx.model import BadRequest
from onyx.packages.gate.record import Answer
from onyx.packages.gate.registry import Registry
from onyx.packages.package_set import PackageSet
from onyx.util.words import short_list


def refuse_strays(wanted: PackageSet, registry: Registry) -> None:
    """Raises if a package was fetched that is neither allowed nor needed by one that is.

    What a package needs is read from its own file, so this belongs in a thread.
    """
    installer, site, files = wanted.installer, wanted.installer.site, _files_in(registry, wanted)
    strays = {
        name for name in files for url, _ in files[name] if not re.fullmatch(site.metadata, url)
    }
    if not wanted.may_stray:  # Its manifests were checked, but for the project's own names.
        strays &= {name for order in wanted.orders for name in order.own}
    reached = [name for name in files if names.matches(installer, name, wanted.allow or ())]
    reached += [*wanted.packages, *(n for o in wanted.orders for n in (*o.names, *o.tools))]
    for name in reached:  # It grows on the way.
        strays.discard(name)
        if not strays:
            return
        for url, answer in files.pop(name, ()):
            with tempfile.TemporaryFile() as file, suppress(Exception):  # It may be anything.
                file.writelines(answer.blocks())
                file.seek(0)
                reached += map(installer.canonical, site.needs(url, file))
    if strays:
        raise BadRequest(
            f"its package manager also brings in {short_list(sorted(strays))}, which the operator "
            "does not allow, and which no allowed package needs."
        )


def _files_in(registry: Registry, wanted: PackageSet) -> dict[str, list[tuple[str, Answer]]]:
    """The files that were fetched and their addresses, by package."""
    installer, files = wanted.installer, dict[str, list[tuple[str, Answer]]]()
    for url, forms in registry.record.answers.items():
        if name := _package_at(url := url.partition("?")[0], installer.site, registry.places):
            found = [(url, each) for each in forms.values() if each.status == 200]
            if found:
                files.setdefault(installer.canonical(name), []).extend(found)
    return files


def _package_at(url: str, site: Site, places: Sequence[str]) -> str | None:
    """The package whose file this is, and None for a page. An unknown file goes by its address."""
    paths = [url.removeprefix(place) for place in places if url.startswith(place)]
    spellings = [url, *(public + path for path in paths for public in site.urls)]  # Of a mirror's.
    for spec in filter(None, map(site.spec_at, spellings)):
        if name := spec.rpartition(site.exactly)[0]:
            return name
    return None if url.endswith(("/", "/json")) or any(map(site.is_page, spellings)) else url
