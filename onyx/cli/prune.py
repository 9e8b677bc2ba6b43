"""onyx prune"""

from typing import Annotated

import typer

from onyx.backends.docker.engine import Engine
from onyx.backends.docker.images import store
from onyx.cli.common import load_catalog
from onyx.cli.pull import images_of
from onyx.model import Unavailable
from onyx.run.sessions.store import Store
from onyx.util.units import show_size
from onyx.util.words import cause_of


def prune(
    sessions: Annotated[
        bool, typer.Option("--sessions", help="Remove every kept session, and no image.")
    ] = False,
) -> None:
    """Remove expired sessions, and the prepared images that no language uses any more."""
    catalog = load_catalog()
    kept = Store(catalog.settings.sessions)
    try:
        gone = kept.prune(everything=sessions)
    except OSError as error:
        raise Unavailable(f"{kept.root} could not be pruned: {cause_of(error)}.") from None
    if gone:
        size = show_size(sum(each.size for each in gone))
        print(f"Removed {size} of kept sessions ({len(gone):,}) from {kept.root}")
    images = []
    if not sessions:
        in_use = (each for default in catalog for each in (default, *default.versions.values()))
        with Engine().api() as api:
            images = list(store.prune(api, images_of(in_use)))
    for name in images:
        print(f"Removed {name}")
    if not (gone or images):
        print("Nothing is stale.")
