"""Every language that this installation knows, by name and by alias."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib.metadata import entry_points
from pathlib import Path, PurePath

from onyx.config.language import LanguageSettings
from onyx.config.load import Config, Tables, bundled_dir, config_dir
from onyx.executor import Executor
from onyx.languages.discover import check, executor_at, executors_in
from onyx.languages.language import Language
from onyx.languages.sandbox_folder import language_in
from onyx.model import BadRequest, ConfigError
from onyx.util.words import suggest

_DECLARED = {"source", "compile", "run", "aliases", "description", "self_test"}
_BUNDLED_LATER = ("typescript", "go")


class Catalog:
    """Loads the bundled, installed and user's own languages, then tables. A later one wins."""

    def __init__(
        self,
        directory: Path | None = None,
        flags: Tables | None = None,
        defaults: Tables | None = None,
    ) -> None:
        self.directory = directory or config_dir()
        self._config = Config(self.directory, flags or {}, defaults or {})
        self.settings = self._config.settings
        self._languages: dict[str, Language] = {}
        self._skipped: dict[str, list[str]] = {}

        self._add_files(bundled_dir())
        for entry in entry_points(group="onyx.executors"):
            with self._skipping(entry.name):
                self._add(*executor_at(entry))
        self._add_files(self.directory)
        for path in sorted(self.directory.glob("sandboxes/*/config.json")):
            with self._skipping(path.parent.name):
                self._admit(language_in(path, self._config))
        for name in self._config.own_languages:
            if name not in self._languages and name not in self._skipped:
                with self._skipping(name):
                    self._add_table(name)
        self._make_way_for_own()

    def __iter__(self) -> Iterator[Language]:
        return iter(self._languages.values())

    @property
    def problems(self) -> list[str]:
        """Why a language was skipped. The others work regardless."""
        return list(dict.fromkeys(each for causes in self._skipped.values() for each in causes))

    @property
    def warm(self) -> list[Language]:
        """The languages in `pool.warm`, but for those that were skipped."""
        names = [name for name in self.settings.pool.warm if name not in self._skipped]
        try:
            return list(map(self.find, names))
        except BadRequest as error:
            raise ConfigError(f"{self._config.path}: pool.warm: {error}") from None

    def find(self, name: str) -> Language:
        own_last = sorted(self, key=lambda each: not each.is_bundled)
        spellings = {alias.lower(): each for each in own_last for alias in each.executor.aliases}
        spellings |= self._languages
        wanted = name.strip().lower()
        if wanted in spellings:
            return spellings[wanted]
        if wanted in self._skipped:
            raise BadRequest(f"{wanted} is set up wrongly: {self._skipped[wanted][-1]}")
        raise BadRequest(
            f"Unknown language {name[:100]!r}.{suggest(wanted, spellings)} "
            f"The languages are: {', '.join(self._languages)}."
        )

    def for_file(self, path: PurePath) -> Language:
        suffix = path.suffix.lower()
        by_source = (each for each in self if suffix == PurePath(each.executor.source).suffix)
        by_companion = (each for each in self if suffix in each.executor.companions)
        try:
            found = next(by_source, None) or next(by_companion, None)
            return found if suffix and found else self.find(suffix.removeprefix("."))
        except BadRequest:
            raise BadRequest(
                f"No language goes with the name {path.name!r}. Name one with --language."
            ) from None

    @contextmanager
    def _skipping(self, name: str) -> Iterator[None]:
        try:
            yield
        except ConfigError as error:
            self._skipped.setdefault(name, []).append(str(error))

    def _add_files(self, root: Path) -> None:
        for path in sorted(root.glob("executors/[!_.]*.py")):
            with self._skipping(path.stem):
                for executor in executors_in(path):
                    with self._skipping(executor.name):
                        self._add(executor, path)

    def _add(self, executor: Executor, origin: Path) -> None:
        self._languages.pop(executor.name, None)
        defaults = {"image": executor.image} if executor.image else None
        self._admit(Language(executor, self._config.language(executor.name, defaults), origin))

    def _make_way_for_own(self) -> None:
        """Puts the languages that were bundled later after the user's, who keep their suffixes.

        One whose name the user has given to another language, as an alias, is left out.
        """
        for name in _BUNDLED_LATER:
            if (later := self._languages.get(name)) and later.is_bundled:
                del self._languages[name]
                if name not in (alias.lower() for each in self for alias in each.executor.aliases):
                    self._languages[name] = later

    def _add_table(self, name: str) -> None:
        settings = self._config.language(name)
        if not settings.run:
            meant = next((each.name for each in self if name in each.executor.aliases), name)
            raise ConfigError(
                f"{self._config.path}: languages.{name}: there is no such executor or sandbox, and "
                f"the table has no `source` and `run`.{suggest(meant, self._languages)}"
            )
        executor = Executor()
        executor.name = name
        self._admit(Language(executor, settings, self._config.path))

    def _admit(self, language: Language) -> None:
        settings, where = language.settings, f"{self._config.path}: languages.{language.name}"
        language = replace(language, executor=_declared(language.executor, settings))
        if settings.run:
            language = replace(language, origin=self._config.path)
            check(language.executor, language.origin)
        if not (settings.image or settings.dockerfile):
            raise ConfigError(f'{where}: it has no image. Add image = "..." or dockerfile = "...".')
        if settings.packages and not language.installer:
            raise ConfigError(f"{where}.packages: this language takes no packages.")
        for mount in settings.mounts:
            if mount.target == "/tmp" or f"{mount.target}/".startswith(f"{language.workdir}/"):
                raise ConfigError(f"{where}.mounts: {mount.target} would cover writable space.")
        try:
            for each in language, *language.versions.values():
                _ = each.packages, each.image
        except BadRequest as error:
            raise ConfigError(f"{where}.packages: {error}") from None
        except OSError as error:
            raise ConfigError(f"{error.filename}: {error.strerror}.") from None
        self._languages[language.name] = language


def _declared(executor: Executor, settings: LanguageSettings) -> Executor:
    """The executor with what its table says. A table that has commands stands alone."""
    result = Executor() if settings.run else copy.copy(executor)
    result.name = executor.name
    vars(result).update(settings.model_dump(include=_DECLARED, exclude_none=True))
    return result
