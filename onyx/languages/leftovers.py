"""What every language's tools leave in a folder, since a call in any of them may meet that."""

import re
from collections.abc import Sequence

from onyx.executor import Executor
from onyx.util.words import any_of

_ANYONES = {
    "caches": ".git .hg .svn .terraform",
    "outputs": "build dist",
    "reports": "coverage .cache",
    "markers": "CACHEDIR.TAG",
}


class Leftovers:
    """Joins the executors' own. `LEFTOVERS` says what each kind is."""

    def __init__(self, executors: Sequence[Executor]) -> None:
        tables = [_ANYONES, *(each.leftovers for each in executors)]

        def joined(kind: str) -> list[str]:
            return sorted({word for table in tables for word in table.get(kind, "").split()})

        self.outputs, self.reports = joined("outputs"), joined("reports")
        self.manifests, self.markers = joined("manifests"), joined("markers")
        self.builds = any_of(" ".join(joined("builds")))
        marked = f".*/(?=(?:{'|'.join(map(re.escape, self.markers))})$)"
        self.scratch = re.compile("|".join([marked, *joined("scratch")]))
        self._caches = re.compile(f"/(?:{'|'.join(map(re.escape, joined('caches')))})/")

    def is_cache(self, path: str) -> bool:
        """Whether it is, or is in, a cache, a history or a folder of installed dependencies."""
        return bool(self._caches.search(f"/{path}/"))
