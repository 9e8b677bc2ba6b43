"""Builds a toolchain image from Debian packages, with no container registry."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from typing import IO

from docker import APIClient

from onyx.backends.docker.images.registry import OnProgress
from onyx.model import DebianRecipe, Unavailable

RECIPE_LABEL = "onyx.debian"

_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


class BuilderMissing(Unavailable):
    """mmdebstrap is not installed."""


def build(api: APIClient, recipe: DebianRecipe, name: str, report: OnProgress) -> None:
    """Tags the image as `name`. One that was built from the same recipe is used again."""
    repository, tag = name.rsplit(":", 1)
    label = f"{RECIPE_LABEL}={recipe.suite}:{','.join(recipe.packages)}"
    built = api.images(filters={"label": label})
    plain = [image["Id"] for image in built if not image["ParentId"] and len(image["Labels"]) == 1]
    if plain:
        api.tag(plain[0], repository, tag)
        return
    with tempfile.TemporaryFile() as root:
        report(f"Building from Debian {recipe.suite}", 0, 0)
        _bootstrap(recipe, root)
        changes = [f"ENV PATH={_PATH}", f"LABEL {label}"]
        api.import_image_from_data(_upload(root, report), repository, tag, changes)


def _bootstrap(recipe: DebianRecipe, root: IO[bytes]) -> None:
    if not shutil.which("mmdebstrap"):
        raise BuilderMissing(
            "Building from Debian packages needs mmdebstrap, which runs on Linux only. "
            "Install it: sudo apt-get install mmdebstrap debian-archive-keyring."
        )
    mirror = os.environ.get("ONYX_DEBIAN_MIRROR")
    command = [
        *("mmdebstrap", "--variant=essential", f"--include={','.join(recipe.packages)}"),
        *("--dpkgopt=path-exclude=/usr/share/doc/*", recipe.suite, "-"),
        *([mirror] if mirror else []),
    ]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=root, stderr=subprocess.PIPE)
    if done.returncode:
        last_lines = "\n".join(done.stderr.decode(errors="replace").splitlines()[-8:])
        raise Unavailable(f"mmdebstrap failed:\n{last_lines}\nONYX_DEBIAN_MIRROR names a mirror.")


def _upload(root: IO[bytes], report: OnProgress) -> Iterator[bytes]:
    total = root.seek(0, os.SEEK_END)
    root.seek(0)
    while block := root.read(1 << 20):
        report("Importing", root.tell(), total)
        yield block
