"""Leaves the host one picture for each state of a figure that is shown or saved."""

from __future__ import annotations

import contextlib
import functools
import glob
import os
import shutil
import time
from collections.abc import Callable
from typing import Any

FIGURES = "/onyx/out/figure-"
MOST = 21  # One more than the host shows, so that it can say that there were more.


def slot(figure: Any) -> tuple[str | None, bool]:
    """Where the figure's picture belongs, and whether one is there already."""
    path = getattr(figure, "_onyx_picture", "")
    if not figure.stale and os.path.exists(path):
        return path, True
    count = len(glob.glob(f"{FIGURES}*"))
    figure._onyx_picture = f"{FIGURES}{count + 1:02}-{time.time_ns() % 10**6:06}.png"
    return (figure._onyx_picture if count < MOST else None), False


def adapt_figure(module: Any) -> None:
    save = module.Figure.savefig

    def show(figure: Any, warn: bool = True) -> None:
        path, there = slot(figure)
        if path and not there:
            with contextlib.suppress(OSError):
                save(figure, path, bbox_inches="tight")
        figure.stale = False  # Any later change sets it again.

    @functools.wraps(save)
    def savefig(figure: Any, fname: Any, *args: Any, **options: Any) -> None:
        path, there = slot(figure)
        save(figure, fname, *args, **options)
        name = str(os.fspath(fname)) if isinstance(fname, (str, os.PathLike)) else ""
        with contextlib.suppress(OSError):
            if path and name.lower().endswith((".png", ".jpg", ".jpeg")):
                shutil.copyfile(name, path)  # The host knows a file and its copy for one picture.
            elif path and not there and options.get("format") not in ("raw", "rgba"):
                save(figure, path, bbox_inches="tight")
        figure.stale = False

    module.Figure.show, module.Figure.savefig = show, savefig


def adapt_pyplot(pyplot: Any) -> None:
    @functools.wraps(pyplot.show)
    def show(*_: Any, block: bool | None = None) -> None:
        managers = pyplot._pylab_helpers.Gcf.get_all_fig_managers()
        for manager in sorted(managers, key=lambda manager: manager.num):
            manager.canvas.figure.show()
        if block is not False:  # A window would have been closed by the time this returns.
            pyplot.close("all")

    pyplot.show = show


ADAPTERS: dict[str, Callable[[Any], None]] = {
    "matplotlib.figure": adapt_figure,
    "matplotlib.pyplot": adapt_pyplot,
}
