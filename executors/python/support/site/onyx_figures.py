"""Leaves the host one picture for each state of a figure that is shown, saved or left open."""

from __future__ import annotations

import atexit
import contextlib
import functools
import glob
import hashlib
import os
import shutil
import sys
import time
import weakref
from typing import Any

FIGURES = "/onyx/out/figure-"
MOST = 100
"""Drawing each frame of a long animation would use up the run's time."""
MOST_PREVIEWS = 20
"""A saved figure comes back as its file. Only so many are also drawn for the reply."""

seen: weakref.WeakSet[Any] = weakref.WeakSet()
"""The figures that this call has shown or saved."""


def pictures_so_far() -> int:
    return len(glob.glob(f"{FIGURES}*"))


def next_path(kind: str = "png") -> str:
    return f"{FIGURES}{pictures_so_far() + 1:04}-{time.time_ns() % 10**6:06}.{kind}"


def leave_picture(content: bytes, kind: str = "png") -> None:
    with contextlib.suppress(OSError), open(next_path(kind), "wb") as file:
        file.write(content)


def note_as_shown(path: str) -> None:
    """Tells the host that it need not have this file drawn."""
    with open(path, "rb") as file:
        digest = hashlib.md5(file.read(), usedforsecurity=False).hexdigest()
    open(f"/onyx/out/shown-{digest}", "w").close()


def slot(figure: Any) -> tuple[str, bool]:
    """Where the figure's picture belongs, and whether one is there already."""
    seen.add(figure)
    path = getattr(figure, "_onyx_picture", "")
    if not figure.stale and os.path.exists(path):
        return path, True
    figure._onyx_picture = path = next_path()
    return path, False


def open_figures() -> list[Any]:
    helpers = sys.modules.get("matplotlib._pylab_helpers")
    managers = helpers.Gcf.get_all_fig_managers() if helpers else []
    return [each.canvas.figure for each in sorted(managers, key=lambda each: each.num)]


def show_open_figures() -> None:
    """Shows what a call has drawn and neither shown nor saved. The figures stay open."""
    for figure in open_figures():
        is_new = figure.stale or not hasattr(figure, "_onyx_picture")
        is_blank = len(figure.get_children()) < 2  # Its background is one.
        if is_new and not is_blank and figure not in seen:
            try:
                figure.show()
            except Exception as error:  # The program itself never asked for it to be drawn.
                print(f"A figure that was left open cannot be drawn: {error}", file=sys.stderr)
        figure.stale = False
    seen.clear()


def adapt_figure(module: Any) -> None:
    save = module.Figure.savefig

    def show(figure: Any, warn: bool = True) -> None:
        path, there = slot(figure)
        with contextlib.suppress(OSError):
            if not there and pictures_so_far() >= MOST:
                open("/onyx/out/undrawn", "w").close()
            elif not there:
                save(figure, path, bbox_inches="tight")
        figure.stale = False  # Any later change sets it again.

    @functools.wraps(save)
    def savefig(figure: Any, fname: Any, *args: Any, **options: Any) -> None:
        path, there = slot(figure)
        save(figure, fname, *args, **options)
        name = str(os.fspath(fname)) if isinstance(fname, (str, os.PathLike)) else ""
        has_room = there or pictures_so_far() < MOST_PREVIEWS
        with contextlib.suppress(OSError):
            if has_room and name.lower().endswith((".png", ".jpg", ".jpeg")):
                shutil.copyfile(name, path)  # The host knows a file and its copy for one picture.
            elif has_room and not there and options.get("format") not in ("raw", "rgba"):
                save(figure, path, bbox_inches="tight")
            if name.lower().endswith(".svg"):
                note_as_shown(name)
        figure.stale = False

    module.Figure.show, module.Figure.savefig = show, savefig


def adapt_pyplot(pyplot: Any) -> None:
    @functools.wraps(pyplot.show)
    def show(*_: Any, block: bool | None = None) -> None:
        for figure in open_figures():
            figure.show()
        if block is not False:  # A window would have been closed by the time this returns.
            pyplot.close("all")

    pyplot.show = show
    atexit.register(show_open_figures)
    os.register_at_fork(
        after_in_child=lambda: seen.update(open_figures())
    )  # They are the parent's.
