"""Every language that this installation knows, by name and by alias."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib.metadata import entry_points
from pathlib import Path, PurePath

from onyx.config.language import LanguageSettings
from onyx.config.load import Config, Tables, config_dir
from onyx.config.schema import PackageSettings
from onyx.executor import Executor
from onyx.installer import Installer
from onyx.languages.check import check
from onyx.languages.discover import Definitions, bundled, bundled_module, defined_in, offered_by
from onyx.languages.language import Language
from onyx.languages.leftovers import Leftovers
from onyx.languages.sandbox_folder import language_in
from onyx.model import BadRequest, ConfigError, Route
from onyx.util.words import suggest

_DECLARED = {"source", "compile", "run", "aliases", "description", "self_test"}


class Catalog:
    """Loads the bundled, installed and user's own languages, then tables. A later one wins.

    The user's own also wins over a bundled one for an alias, or for a file's suffix.
    """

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

        definitions = self._definitions()
        self._installers = {it.name: it for it, _ in definitions if isinstance(it, Installer)}
        self._check_mirrors()
        executors = [(it, origin) for it, origin in definitions if isinstance(it, Executor)]
        self.leftovers = Leftovers([executor for executor, _ in executors])
        for executor, origin in executors:
            with self._skipping(executor.name):
                self._add(executor, origin)
        for path in sorted(self.directory.glob("sandboxes/*/config.json")):
            with self._skipping(path.parent.name):
                self._admit(language_in(path, self._config))
        for name in self._config.own_languages:
            if name not in self._languages and name not in self._skipped:
                with self._skipping(name):
                    self._add_table(name)
        self._spellings: dict[str, Language] = {}
        for is_bundled in True, False:
            group = [each for each in self._languages.values() if each.is_bundled == is_bundled]
            self._spellings |= {a.lower(): each for each in group for a in each.executor.aliases}
            self._spellings |= {each.name: each for each in group}

    def __iter__(self) -> Iterator[Language]:
        return (each for each in self._languages.values() if self._spellings[each.name] is each)

    @property
    def usual(self) -> str:
        """The name of the language that most calls are in."""
        return str(bundled_module("executors").USUAL)

    def route_for_extras(self) -> Route:
        """How the container that adds to an image reaches its registries."""
        route: Route = bundled_module("installers.extras").route_for_extras(self.settings.packages)
        return route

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
        wanted = name.strip().lower()
        if wanted in self._spellings:
            return self._spellings[wanted]
        if wanted in self._skipped:
            raise BadRequest(f"{wanted} is set up wrongly: {self._skipped[wanted][-1]}")
        raise BadRequest(
            f"Unknown language {name[:100]!r}.{suggest(wanted, self._spellings)} "
            f"The languages are: {', '.join(each.name for each in self)}."
        )

    def able_to(self, job: str) -> Language | None:
        """A language that has the command for one of `FOR_DOCUMENTS`, the usual one if it does."""
        for each in sorted(self, key=lambda each: each.name != self.usual):
            if each.executor.for_documents.get(job, "").partition(" ")[0] in each.tools:
                return each
        return None

    def for_file(self, path: PurePath) -> Language:
        suffix, own_first = path.suffix.lower(), sorted(self, key=lambda each: each.is_bundled)
        by_source = (each for each in own_first if suffix == PurePath(each.executor.source).suffix)
        by_companion = (each for each in own_first if suffix in each.executor.companions)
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

    def _definitions(self) -> Definitions:
        found = bundled("installers") + bundled("executors")
        for group, base in ("onyx.installers", Installer), ("onyx.executors", Executor):
            for entry in entry_points(group=group):
                with self._skipping(entry.name):
                    found += offered_by(entry, base)
        for path in sorted(self.directory.glob("executors/[!_.]*.py")):
            with self._skipping(path.stem):
                found += defined_in(path)
        return found

    def _check_mirrors(self) -> None:
        keys = [*PackageSettings.model_fields, *(it.site.key for it in self._installers.values())]
        keys.remove("mirrors")
        for key in self.settings.packages.mirrors.keys() - keys:
            hint = suggest(key, keys) or f" The keys are: {', '.join(keys)}."
            fault = f"{self._config.path}: packages: unknown key {key!r}.{hint}"
            raise ConfigError(" ".join([fault, *self.problems]))  # Its installer may be broken.

    def _add(self, executor: Executor, origin: Path) -> None:
        self._languages.pop(executor.name, None)
        defaults = {"image": executor.image} if executor.image else None
        self._admit(Language(executor, self._config.language(executor.name, defaults), origin))

    def _add_table(self, name: str) -> None:
        settings = self._config.language(name)
        if not settings.run:
            known = self._languages.values()
            meant = next((each.name for each in known if name in each.executor.aliases), name)
            raise ConfigError(
                f"{self._config.path}: languages.{name}: there is no such executor or sandbox, and "
                f"the table has no `source` and `run`.{suggest(meant, self._languages)}"
            )
        executor = Executor()
        executor.name = name
        self._admit(Language(executor, settings, self._config.path))

    def _admit(self, language: Language) -> None:
        settings, where = language.settings, f"{self._config.path}: languages.{language.name}"
        executor = _declared(language.executor, settings)
        installer = self._installers.get(executor.installer)
        if executor.installer and not installer:
            names = ", ".join(self._installers)
            fault = f"{language.origin}: `installer` must be one of {names}."
            raise ConfigError(" ".join([fault, *self.problems]))  # Its installer may be broken.
        language = replace(
            language, executor=executor, installer=installer, leftovers=self.leftovers
        )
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
