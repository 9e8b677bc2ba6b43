"""Gives matplotlib its list of fonts ready made, and a font for every script."""

from __future__ import annotations

import contextlib
import glob
import logging
import os
import shutil
import sys
from typing import Any

PREPARED = "/opt/onyx/matplotlib"
FALLBACKS = ("DejaVuSans.ttf", "wqy-microhei.ttc", "NotoSansCJK-Regular.ttc", "FreeSerif.ttf")
CJK = range(0x2E80, 0x10000)


def adapt_matplotlib(matplotlib: Any) -> None:
    """Copies the list, since matplotlib reads it only from a folder that it can write."""
    if matplotlib.__file__.startswith(("/onyx/packages/", "/packages/")):
        return  # A pinned version has its own fonts.
    for prepared in glob.glob(f"{PREPARED}/fontlist-*.json"):
        place = os.path.join(matplotlib.get_cachedir(), os.path.basename(prepared))
        if not os.path.exists(place):
            with contextlib.suppress(OSError):
                shutil.copyfile(prepared, place)


def adapt_font_manager(module: Any) -> None:
    """Puts the fallbacks after whichever fonts a program asks for, as a browser does."""
    find = module.FontManager._find_fonts_by_props
    fallbacks = fallback_paths(module)

    def find_with_fallbacks(*args: Any, **options: Any) -> list[Any]:
        found = find(*args, **options)
        return [*found, *(path for path in fallbacks if path not in found)]

    module.FontManager._find_fonts_by_props = find_with_fallbacks
    # A font such as SimHei would be reported as missing for every label, though all are drawn.
    logging.getLogger(module.__name__).addFilter(lambda record: "findfont:" not in str(record.msg))


def adapt_mathtext(module: Any) -> None:
    """Does the same for a label that has a formula in it, which has fonts of its own."""
    get_glyph, manager = module.UnicodeFonts._get_glyph, sys.modules["matplotlib.font_manager"]

    def get_glyph_with_fallbacks(fonts: Any, name: str, kind: str, symbol: str, *rest: Any) -> Any:
        if len(symbol) == 1 and ord(symbol) in CJK:
            for font in map(manager.get_font, fallback_paths(manager)):
                if font.get_char_index(ord(symbol)):
                    return font, ord(symbol), False
        return get_glyph(fonts, name, kind, symbol, *rest)

    module.UnicodeFonts._get_glyph = get_glyph_with_fallbacks


def fallback_paths(font_manager: Any) -> list[str]:
    files = {os.path.basename(font.fname): font.fname for font in font_manager.fontManager.ttflist}
    return [files[name] for name in FALLBACKS if name in files]
