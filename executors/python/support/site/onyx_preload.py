"""Imports slow libraries before the code arrives, and leaves no other trace."""

from __future__ import annotations

import contextlib
import gc
import io
import sys
from importlib import import_module


def preload(modules: list[str]) -> None:
    for name in modules:
        with contextlib.suppress(Exception):  # The program will meet the same error.
            import_module(name)
    if "matplotlib.pyplot" in sys.modules:
        with contextlib.suppress(Exception):
            draw_once()
    gc.collect()


def draw_once() -> None:
    """Loads the renderer and the font. pyplot never learns of this figure."""
    figure = import_module("matplotlib.figure").Figure()
    axes = figure.add_subplot(title="0123456789")
    axes.bar(["a"], [1], label="a")
    axes.legend()
    figure.tight_layout()
    import_module("matplotlib.backends.backend_agg").FigureCanvasAgg(figure).print_png(io.BytesIO())
    if "pandas" in sys.modules:
        import_module("pandas.plotting._matplotlib")
