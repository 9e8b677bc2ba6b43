"""Adapts a few modules as they are imported. Until then it does nothing."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any


def send_figures(module: ModuleType) -> None:
    import onyx_figures

    onyx_figures.ADAPTERS[module.__name__](module)


def fork_by_default(context: Any) -> None:
    """As before Python 3.14, so that workers need no `__main__` guard and see a session's names."""
    context._default_context._default_context = context._concrete_contexts["fork"]


ADAPTERS: dict[str, Callable[[ModuleType], None]] = {
    "matplotlib.figure": send_figures,
    "matplotlib.pyplot": send_figures,
    "multiprocessing.context": fork_by_default,
}


class Watcher:
    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in ADAPTERS:
            return None
        from importlib.machinery import PathFinder

        spec: Any = PathFinder.find_spec(name, path)
        load = spec.loader.exec_module

        def load_and_adapt(module: ModuleType) -> None:
            load(module)
            ADAPTERS[name](module)

        spec.loader.exec_module = load_and_adapt
        return spec  # type: ignore[no-any-return]


sys.meta_path.insert(0, Watcher)
