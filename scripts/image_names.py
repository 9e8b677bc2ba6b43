"""Prints the names of images, to push or load: image_names.py [--base] [LANGUAGE...]

They are the prepared images, or with --base the plain toolchains.
"""

import sys

from onyx.backends.recipe import base_name, prepared_name
from onyx.cli.common import chosen, load_catalog

name_of = base_name if "--base" in sys.argv else prepared_name
for language in chosen(load_catalog(), [each for each in sys.argv[1:] if each != "--base"]):
    print(name_of(language.image))
