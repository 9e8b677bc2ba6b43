"""npm's registry, and the mirror that npm is set up to use."""

import json
import re
import tarfile
from collections.abc import Iterable
from pathlib import Path
from typing import IO

from onyx.installer.site import OwnSetup, Site, environment
from onyx.util.units import MIB

from .project import ALIAS


class Npmjs(Site):
    pages = r"(?!.*\.tgz).+"
    package_url = r"((?:@[\w.-]+/)?\w[\w.-]*)(?:/-/.*?-(\d+\.\d[\w.+-]*)\.tgz)?"

    def own_setup(self, mirror: str) -> OwnSetup:
        own = _npmrc() | environment("npm_config_")
        return OwnSetup(
            [mirror or own.get("registry", "")],
            own.get("https-proxy") or own.get("proxy"),
            own.get("cafile") or environment().get("node_extra_ca_certs"),
        )

    def canonical_url(self, url: str) -> str:
        return url.replace(self.urls[1], self.index, 1).replace("%2F", "%2f")

    def needs(self, url: str, file: IO[bytes]) -> Iterable[str]:
        with tarfile.open(fileobj=file) as tar:
            found = (tar.extractfile(m) for m in tar if m.name.split("/")[1:] == ["package.json"])
            data = json.loads(manifest.read(MIB)) if (manifest := next(found, None)) else {}
        sections = ("dependencies", "optionalDependencies", "peerDependencies")
        listed = {name: data[key][name] for key in sections for name in data.get(key) or ()}
        return [*listed, *re.findall(ALIAS, str(listed))]


def _npmrc() -> dict[str, str]:
    try:
        lines = (Path.home() / ".npmrc").read_text("utf-8-sig", "replace").splitlines()
    except OSError:
        return {}
    pairs = (line.partition("=") for line in lines)
    return {key.strip(): value.strip(' "') for key, _, value in pairs}
