"""Every language that this installation knows, by name and by alias."""

from collections.abc import Iterator
from pathlib import Path, PurePath

from onyx.config.load import load_settings
from onyx.config.paths import bundled_dir, config_dir
from onyx.config.schema import LanguageSettings
from onyx.errors import BadRequest, ConfigError, suggest
from onyx.executor import Executor
from onyx.languages.discover import executors_in
from onyx.languages.language import Language


class Registry:
    def __init__(self, directory: Path | None = None) -> None:
        self.directory = directory or config_dir()
        self.settings = load_settings(self.directory)
        self.problems: list[str] = []
        """Why a language was skipped. The others work regardless."""
        self._languages: dict[str, Language] = {}
        for root in bundled_dir(), self.directory:
            for path in sorted((root / "executors").glob("[!_.]*.py")):
                try:
                    for executor in executors_in(path):
                        self._add(executor, path)
                except ConfigError as error:
                    self.problems.append(str(error))
        try:
            self.warm = [self.find(name) for name in self.settings.pool.warm]
        except BadRequest as error:
            raise ConfigError(f"{self.directory / 'images.toml'}: pool.warm: {error}") from None

    def __iter__(self) -> Iterator[Language]:
        return iter(self._languages.values())

    def find(self, name: str) -> Language:
        spellings = {alias.lower(): each for each in self for alias in each.executor.aliases}
        spellings |= self._languages
        wanted = name.strip().lower()
        if wanted in spellings:
            return spellings[wanted]
        raise BadRequest(
            f"Unknown language {name[:100]!r}.{suggest(wanted, spellings)} "
            f"The languages are: {', '.join(self._languages)}."
        )

    def for_file(self, path: PurePath) -> Language:
        suffix = path.suffix.lower()
        for language in self:
            executor = language.executor
            if suffix and suffix in (PurePath(executor.source).suffix, *executor.companions):
                return language
        try:
            return self.find(suffix.removeprefix("."))
        except BadRequest:
            raise BadRequest(
                f"No language goes with the name {path.name!r}. Name one with --language."
            ) from None

    def _add(self, executor: Executor, origin: Path) -> None:
        self._languages[executor.name] = Language(executor, self._settings(executor.name), origin)

    def _settings(self, name: str) -> LanguageSettings:
        own = self.settings.languages.get(name)
        if own and own.image_of:
            lender = self.settings.languages[own.image_of]
            own = own.model_copy(update={"image": lender.image, "debian": lender.debian})
        if not own or not own.image:
            raise ConfigError(
                f"{self.directory / 'images.toml'}: {name} has no image. "
                f'Add [languages.{name}] with image = "...".'
            )
        return own
