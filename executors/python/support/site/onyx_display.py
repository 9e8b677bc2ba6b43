"""`display`, and what libraries would do in a window, a browser or a notebook."""

from __future__ import annotations

import io
import itertools
import os
import sys
from importlib import import_module
from typing import Any

from onyx_figures import leave_picture

WORKSPACE = "/workspace"
RENDERER = "/usr/bin/rsvg-convert"  # Without it, the host would make nothing of an SVG.


def display(*values: Any, **_: object) -> None:
    for value in values:
        if not show(value):
            print(as_text(value))


def show(value: Any) -> bool:
    """Sends the value to the host if it is a picture, and says whether it is one."""
    kinds = {f"{kind.__module__}.{kind.__name__}" for kind in type(value).__mro__}
    if "matplotlib.figure.Figure" in kinds or "PIL.Image.Image" in kinds:
        value.show()
    elif "plotly.basedatatypes.BaseFigure" in kinds:
        save_plotly(value)
    elif "IPython.core.display.Image" in kinds and value.data:
        leave_picture(value.data)
    elif os.path.exists(RENDERER) and (drawing := as_svg(value)):
        leave_picture(drawing.encode(), "svg")
    else:
        return False
    return True


def as_svg(value: Any) -> str | None:
    """The drawing that a notebook would show for the value, as for a Graphviz graph."""
    if hasattr(type(value), "_repr_svg_"):
        drawing = value._repr_svg_()
    elif hasattr(type(value), "_repr_image_svg_xml"):
        drawing = value._repr_image_svg_xml()
    else:
        return None
    return drawing if isinstance(drawing, str) else None


def show_last(value: Any) -> None:
    """Shows a program's last value if it is a picture. A failure to is not the program's."""
    try:
        show(value)
    except Exception as error:
        print(f"The last value cannot be shown: {error}", file=sys.stderr)


def as_text(value: Any) -> str:
    """The repr, unless that would hide the table or the text that a notebook shows."""
    if type(value).__module__ == "pandas.io.formats.style":
        return str(value.to_string(delimiter="  "))
    if type(value).__module__ == "IPython.core.display" and getattr(value, "data", None):
        return str(value.data)
    return repr(value)


def save_plotly(figure: Any, *_: object, **__: object) -> None:
    """Writes a page that has plotly.js in it, and so opens offline."""
    paths = (f"{WORKSPACE}/plotly-{number}.html" for number in itertools.count(1))
    import_module("plotly.io").write_html(
        figure, next(itertools.filterfalse(os.path.exists, paths))
    )


def adapt_plotly(renderers: Any) -> None:
    renderers.show = save_plotly


def adapt_pillow(module: Any) -> None:
    def show_image(image: Any, title: str | None = None) -> None:
        content = io.BytesIO()
        try:
            image.save(content, "PNG")
        except OSError:  # PNG has no such mode.
            image.convert("RGBA").save(content, "PNG")
        leave_picture(content.getvalue())

    module.Image.show = show_image


def adapt_ipython(module: Any) -> None:
    module.display = display


def adapt_tqdm(notebook: Any) -> None:
    """There are no widgets, so the notebook's bar is the terminal's."""
    notebook.tqdm, notebook.trange = sys.modules["tqdm"].tqdm, sys.modules["tqdm"].trange


def adapt_nest_asyncio(module: Any) -> None:
    """Its patch breaks the asyncio of Python 3.14, and is needed only inside a running loop."""
    apply = module.apply
    module.apply = lambda loop=None: module.asyncio._get_running_loop() and apply(loop)


def adapt_pandas(_: object) -> None:
    set_option = sys.modules["pandas._config"].set_option
    set_option("display.max_columns", None)
    set_option("display.width", 1000)
