"""Builds a toolchain image from Debian packages, with no container registry."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from typing import IO

from docker import APIClient

from onyx.backends.docker.images.registry import OnProgress
from onyx.model import DebianRecipe, Unavailable

RECIPE_LABEL = "onyx.debian"
IS_POSSIBLE = sys.platform == "linux"
GET_THE_BUILDER = "That needs mmdebstrap: sudo apt-get install mmdebstrap debian-archive-keyring."

_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_UNUSED = ("doc/*", "man/*.gz", "locale/*.mo")
# Adds the backports of the release's own mirror, and prefers them.
_BACKPORTS = """
sources=$(sed -nE '1s/^(.*:[^ ]+ [a-z]+) /\\1-backports /p' "$1/etc/apt/sources.list")
echo "$sources" >>"$1/etc/apt/sources.list"
printf 'Package: *\\nPin: release n=*-backports\\nPin-Priority: 500\\n' \\
  >"$1/etc/apt/preferences.d/backports"
"""


class BuilderMissing(Unavailable):
    """mmdebstrap is not installed."""


def can_build(api: APIClient, recipe: DebianRecipe) -> bool:
    return bool(shutil.which("mmdebstrap") or _built_before(api, recipe))


def build(api: APIClient, recipe: DebianRecipe, name: str, report: OnProgress) -> None:
    """Tags the image as `name`. One that was built from the same recipe is used again."""
    repository, tag = name.rsplit(":", 1)
    if built := _built_before(api, recipe):
        api.tag(built, repository, tag)
        return
    if not shutil.which("mmdebstrap"):
        advice = GET_THE_BUILDER if IS_POSSIBLE else "That works on Linux only."
        raise BuilderMissing(f"The toolchain is to be built from Debian packages. {advice}")
    with tempfile.TemporaryFile() as root:
        report(f"Building from Debian {recipe.suite}", 0, 0)
        _bootstrap(recipe, root)
        changes = [f"ENV PATH={_PATH}", f"LABEL {_label(recipe)}"]
        api.import_image_from_data(_upload(root, report), repository, tag, changes)


def _packages(recipe: DebianRecipe) -> str:
    return ",".join(["apt", *recipe.packages])  # apt is for `system`.


def _label(recipe: DebianRecipe) -> str:
    return f"{RECIPE_LABEL}={recipe.suite}:{_packages(recipe)}"


def _built_before(api: APIClient, recipe: DebianRecipe) -> str | None:
    built = api.images(filters={"label": _label(recipe)})
    plain = (image["Id"] for image in built if not image["ParentId"] and len(image["Labels"]) == 1)
    return next(plain, None)


def _bootstrap(recipe: DebianRecipe, root: IO[bytes]) -> None:
    mirror, release = os.environ.get("ONYX_DEBIAN_MIRROR"), recipe.suite.removesuffix("-backports")
    command = [
        *("mmdebstrap", "--variant=essential", f"--include={_packages(recipe)}"),
        "--dpkgopt=force-unsafe-io",
        *(f"--dpkgopt=path-exclude=/usr/share/{each}" for each in _UNUSED),
        *_expiry_setting(),
        *([f"--setup-hook={_BACKPORTS}"] if release != recipe.suite else []),
        *(release, "-", *([mirror] if mirror else [])),
    ]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=root, stderr=subprocess.PIPE)
    if done.returncode:
        last_lines = "\n".join(done.stderr.decode(errors="replace").splitlines()[-8:])
        raise Unavailable(f"mmdebstrap failed:\n{last_lines}\nONYX_DEBIAN_MIRROR names a mirror.")


def _expiry_setting() -> list[str]:
    """The host's own word on a mirror's dates, which a cache may need and mmdebstrap ignores."""
    asked = ["apt-config", "dump", "--no-empty", "Acquire::Check-Valid-Until"]
    lines = subprocess.run(asked, capture_output=True, text=True).stdout.splitlines()
    return [f"--aptopt={line}" for line in lines]


def _upload(root: IO[bytes], report: OnProgress) -> Iterator[bytes]:
    total = root.seek(0, os.SEEK_END)
    root.seek(0)
    while block := root.read(1 << 20):
        report("Importing", root.tell(), total)
        yield block
