"""The thin layer that Onyx adds to a toolchain image, and the names of the results."""

import hashlib
import json
from functools import cache

from onyx.model import File, ImageSpec, pack
from onyx.util.scripts import read_script

PREPARED, BASE, EXTENDED = "localhost/onyx", "localhost/onyx-base", "localhost/onyx-extras"
LANGUAGE_LABEL, EXTRAS_LABEL = "onyx.language", "onyx.extras"
LACKS_LABEL = "onyx.lacks"
"""Marks an image that works but lacks some of its extras, so that a later pull tries again."""

_DOCKERFILE = f"""\
ARG base
FROM $base
USER 0
COPY prepare.sh links /opt/onyx/
RUN ["sh", "-e", "/opt/onyx/prepare.sh"]
COPY support /opt/onyx/support
RUN ["sh", "-c", "cd /opt/onyx/support && [ ! -f prepare.sh ] || sh -e prepare.sh"]
ARG language
LABEL {LANGUAGE_LABEL}=$language
"""


def build_context(image: ImageSpec) -> bytes:
    files = {
        "Dockerfile": File(_DOCKERFILE.encode()),
        "prepare.sh": File(read_script(__package__, "prepare.sh").encode()),
        "links": File("".join(f"{place} {target}\n" for place, target in image.links).encode()),
        "support/.keep": File(),
    }
    return pack(files | {f"support/{path}": file for path, file in image.setup})


@cache
def prepared_name(image: ImageSpec) -> str:
    """The prepared image's name. It follows from the spec, never from where the base came from."""
    return f"{PREPARED}/{image.name}:{_digest(image, build_context(image))}"


def extended_name(image: ImageSpec) -> str:
    """The toolchain with its extras. Languages that have the same ones share it."""
    return f"{EXTENDED}:{_digest(image)}" if any(image.extras) else base_name(image)


def base_name(image: ImageSpec) -> str:
    return f"{BASE}/{image.name}:{image.version or 'latest'}"


def _digest(image: ImageSpec, more: bytes = b"") -> str:
    contents = json.dumps([image.base, *image.extras])
    return hashlib.sha256(contents.encode() + more).hexdigest()[:12]
