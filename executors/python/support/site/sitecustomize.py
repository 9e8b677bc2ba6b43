"""Adapts a few modules as they are imported. Until then it does nothing."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any


def fork_by_default(context: Any) -> None:
    """As before Python 3.14, so that workers need no `__main__` guard and see a session's names."""
    context._default_context._default_context = context._concrete_contexts["fork"]


# Each module, and the module and function that adapt it.
ADAPTERS = {
    "multiprocessing.context": (__name__, "fork_by_default"),
    "matplotlib": ("onyx_fonts", "adapt_matplotlib"),
    "matplotlib.font_manager": ("onyx_fonts", "adapt_font_manager"),
    "matplotlib.figure": ("onyx_figures", "adapt_figure"),
    "matplotlib.pyplot": ("onyx_figures", "adapt_pyplot"),
    "matplotlib._mathtext": ("onyx_fonts", "adapt_mathtext"),
    "nest_asyncio": ("onyx_display", "adapt_nest_asyncio"),
    "IPython.display": ("onyx_display", "adapt_ipython"),
    "pandas.core.config_init": ("onyx_display", "adapt_pandas"),
    "PIL.Image": ("onyx_display", "adapt_pillow"),
    "plotly.io._renderers": ("onyx_display", "adapt_plotly"),
    "tqdm.notebook": ("onyx_display", "adapt_tqdm"),
}


def adapt(module: ModuleType) -> None:
    owner, function = ADAPTERS[module.__name__]
    try:
        getattr(__import__(owner), function)(module)
    except (AttributeError, ImportError):
        return  # It is a version that is made otherwise, or the program's own file of that name.


class Watcher:
    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in ADAPTERS:
            return None
        from importlib.machinery import PathFinder

        spec: Any = PathFinder.find_spec(name, path)
        if not (spec and spec.loader):
            return None
        load = spec.loader.exec_module

        def load_and_adapt(module: ModuleType) -> None:
            load(module)
            adapt(module)

        spec.loader.exec_module = load_and_adapt
        return spec  # type: ignore[no-any-return]


sys.meta_path.insert(0, Watcher)

PACKAGES = "/onyx/packages"
if PACKAGES in sys.path:
    import os
    import site

    if sys.prefix != sys.base_prefix and os.path.exists(f"{PACKAGES}/.project"):
        sys.path.remove(PACKAGES)  # A project's virtual environment has what was installed in it.
    elif site.USER_SITE in sys.path:  # What a script has installed comes first.
        sys.path.remove(site.USER_SITE)
        sys.path.insert(sys.path.index(PACKAGES), site.USER_SITE)
