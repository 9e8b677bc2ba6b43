"""Prints the names of images: image_names.py [--base | --official] [LANGUAGE...]

They are the prepared images, to push or load, or with --base those that preparing starts from.
With --official, each line has a configured image, and then the toolchain that was got for it.
"""

import sys

from onyx.backends.recipe import base_name, extended_name, prepared_name
from onyx.cli.common import chosen, load_catalog

names = [each for each in sys.argv[1:] if not each.startswith("--")]
images = [language.image for language in chosen(load_catalog(), names)]
if "--official" in sys.argv:
    lines = list({image.base: f"{image.base} {base_name(image)}" for image in images}.values())
elif "--base" in sys.argv:
    lines = [name(image) for image in images for name in (base_name, extended_name)]
else:
    lines = list(map(prepared_name, images))
print(*dict.fromkeys(lines), sep="\n")
