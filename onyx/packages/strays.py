"""Holds a lock file to `allow`. A model can write one, and some tools fetch all that it lists."""

import tempfile
from collections import defaultdict
from contextlib import suppress

from onyx.installer import names
from onyx.model import BadRequest
from onyx.packages.gate.record import Record
from onyx.packages.package_set import PackageSet
from onyx.util.words import short_list


def refuse_strays(wanted: PackageSet, record: Record) -> None:
    """Raises if a package was fetched that is neither allowed nor needed by one that is.

    What a package needs is read from its own file, so this belongs in a thread.
    """
    installer, site, needs = (
        wanted.installer,
        wanted.installer.site,
        defaultdict[str, set[str]](set),
    )
    for url, forms in record.answers.items():
        name, _, version = (site.spec_at(url) or "").rpartition(site.exactly)
        for answer in (each for each in forms.values() if each.status == 200):
            if name and version and not site.is_page(url):
                own = needs[installer.canonical(name)]
                with tempfile.TemporaryFile() as file, suppress(Exception):  # It may be anything.
                    file.writelines(answer.blocks())
                    file.seek(0)
                    own.update(map(installer.canonical, site.needs(url, file)))
    reached = [name for name in needs if names.matches(installer, name, wanted.allow or ())]
    reached += [*wanted.packages, *(n for o in wanted.orders for n in (*o.names, *o.tools))]
    for name in reached:  # It grows on the way.
        reached += needs.pop(name, ())
    if needs:
        raise BadRequest(
            f"a lock file brings in {short_list(sorted(needs))}, which the operator does not "
            "allow, and which no allowed package needs."
        )
