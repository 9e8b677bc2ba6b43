"""Hands matplotlib's figures to the host. Until matplotlib is imported it does nothing."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any


class Watcher:
    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in ("matplotlib.figure", "matplotlib.pyplot"):
            return None
        from importlib.machinery import PathFinder

        import onyx_figures

        spec: Any = PathFinder.find_spec(name, path)
        load = spec.loader.exec_module

        def load_and_adapt(module: ModuleType) -> None:
            load(module)
            onyx_figures.ADAPTERS[name](module)

        spec.loader.exec_module = load_and_adapt
        return spec  # type: ignore[no-any-return]


sys.meta_path.insert(0, Watcher)
