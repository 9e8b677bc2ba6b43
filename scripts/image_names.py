"""Prints the names of images, to push or load: image_names.py [--base] [LANGUAGE...]

They are the prepared images, or with --base those that preparing starts from.
"""

import sys

from onyx.backends.recipe import base_name, extended_name, prepared_name
from onyx.cli.common import chosen, load_catalog

kinds = (base_name, extended_name) if "--base" in sys.argv else (prepared_name,)
languages = chosen(load_catalog(), [each for each in sys.argv[1:] if each != "--base"])
print(*dict.fromkeys(name(each.image) for each in languages for name in kinds), sep="\n")
