"""Prints the names of the prepared images, to push or load: image_names.py [LANGUAGE...]"""

import sys

from onyx.cli.common import chosen, load_registry
from onyx.images.recipe import prepared_name

for language in chosen(load_registry(), sys.argv[1:]):
    print(prepared_name(language))
