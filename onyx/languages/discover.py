"""Loads executors and installers: the bundled ones, a distribution's and the user's own."""

import inspect
import sys
import traceback
from importlib import import_module
from importlib.metadata import EntryPoint
from pathlib import Path
from types import ModuleType

from onyx.config.load import bundled_dir
from onyx.executor import Executor
from onyx.installer import Installer
from onyx.languages.check import check
from onyx.model import ConfigError

Definitions = list[tuple[Executor | Installer, Path]]
"""Each with the file that it is in."""

_BUNDLED = "onyx_bundled"


def bundled_module(name: str) -> ModuleType:
    """Imports from beside the bundled images.toml, which is not on Python's path."""
    if _BUNDLED not in sys.modules:
        package = ModuleType(_BUNDLED)
        package.__path__ = [str(bundled_dir())]
        sys.modules.setdefault(_BUNDLED, package)
    return import_module(f"{_BUNDLED}.{name}")


def bundled(folder: str) -> Definitions:
    """The tests check these, so that a server need not at every start."""
    paths = sorted(bundled_dir().glob(f"{folder}/*/__init__.py"))
    modules = {path: bundled_module(f"{folder}.{path.parent.name}") for path in paths}
    return [(kind(), path) for path in paths for kind in _named_kinds(modules[path])]


def defined_in(path: Path) -> Definitions:
    module = ModuleType(f"onyx_executor_{path.stem}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    try:
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
        found = list(map(_made, _named_kinds(module)))
    except ConfigError:
        raise
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if frame.filename == str(path)]
        raise ConfigError(f"{path}{''.join(lines[-1:])}: {type(error).__name__}: {error}") from None
    if not found:
        raise ConfigError(f"{path}: it defines no Executor subclass with a `name`.")
    return found


def offered_by(entry: EntryPoint, base: type[Executor | Installer]) -> Definitions:
    """What an installed distribution offers, and any installer that stands beside that."""
    try:
        if not (isinstance(kind := entry.load(), type) and issubclass(kind, base)):
            raise TypeError(f"it is not a subclass of onyx.{base.__name__}")
        beside = _named_kinds(sys.modules[kind.__module__])
        installers = (each for each in beside if issubclass(each, Installer))
        return list(map(_made, dict.fromkeys([*installers, kind])))
    except ConfigError:
        raise
    except (Exception, SystemExit) as error:
        raise ConfigError(f"entry point {entry.value}: {type(error).__name__}: {error}") from None


def _named_kinds(module: ModuleType) -> list[type[Executor | Installer]]:
    """Those that it defines itself. One with no name is only a base for others."""
    classes = (each for each in vars(module).values() if isinstance(each, type))
    kinds = (each for each in classes if issubclass(each, Executor | Installer))
    return [kind for kind in kinds if kind.__module__ == module.__name__ and hasattr(kind, "name")]


def _made(kind: type[Executor | Installer]) -> tuple[Executor | Installer, Path]:
    definition, origin = kind(), Path(inspect.getfile(kind))
    check(definition, origin)
    return definition, origin
