"""The thin layer that Onyx adds to a toolchain image, and the names of the results."""

import hashlib

from onyx.archive import File, pack
from onyx.languages.language import Language
from onyx.scripts import read_script

PREPARED, BASE = "localhost/onyx", "localhost/onyx-base"
LANGUAGE_LABEL = "onyx.language"

_DOCKERFILE = f"""\
ARG base
FROM $base
USER 0
COPY prepare.sh /opt/onyx/
RUN ["sh", "-e", "/opt/onyx/prepare.sh"]
COPY support /opt/onyx/support
RUN ["sh", "-c", "cd /opt/onyx/support && [ ! -f prepare.sh ] || sh -e prepare.sh"]
ARG language
LABEL {LANGUAGE_LABEL}=$language
"""


def build_context(language: Language) -> bytes:
    prepares = "prepare.sh" in language.support
    return pack(
        {
            "Dockerfile": File(_DOCKERFILE.encode()),
            "prepare.sh": File(read_script(__package__, "prepare.sh").encode()),
            "support/.keep": File(),
            **{f"support/{path}": file for path, file in language.support.items() if prepares},
        }
    )


def prepared_name(language: Language) -> str:
    """Follows from the configured image and the recipe, never from where the image came from."""
    digest = hashlib.sha256(language.image.encode() + build_context(language)).hexdigest()
    return f"{PREPARED}/{language.name}:{digest[:12]}"


def base_name(language: Language) -> str:
    return f"{BASE}/{language.name}:latest"
