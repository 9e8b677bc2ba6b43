"""Lays the user's images.toml over the bundled one, and says exactly what is wrong with it."""

import json
import os
import re
import tomllib
from collections.abc import Set
from pathlib import Path
from typing import Any, TypeVar

from platformdirs import user_config_path, user_state_path
from pydantic import ValidationError

from onyx.config.language import LanguageSettings
from onyx.config.schema import BACKSLASHES, Settings, Table, expand_home
from onyx.model import ConfigError
from onyx.util.units import show_size
from onyx.util.words import suggest

Tables = dict[str, Any]
T = TypeVar("T", bound=Table)

_IMAGE_KEYS = {"image", "image_of", "dockerfile"}
_TOOLCHAIN_KEYS = {*_IMAGE_KEYS, "debian", "extras", "tools"}
_LENT_KEYS = {*_TOOLCHAIN_KEYS, "versions", "system"}


class Config:
    def __init__(self, directory: Path, flags: Tables, defaults: Tables) -> None:
        """`flags` win over either file's settings, and `defaults` over the bundled ones alone."""
        self.path = directory / "images.toml"
        bundled = overlay(read_toml(bundled_dir() / "images.toml"), defaults)
        own = read_toml(self.path) if self.path.exists() else {}
        self.settings = validated(Settings, overlay(overlay(bundled, own), flags), self.path)
        if self.settings.limits.wait:
            bundled, own = _for_jobs(bundled), _for_jobs(own)
            longest = overlay(bundled, own)["limits"]["max_timeout"]
            bundled["kubernetes"]["deadline"] += longest  # A pod has to outlast its job,
        if self.settings.sessions.most:
            bundled["kubernetes"]["deadline"] += self.settings.sessions.idle  # and its session.
        self.settings = validated(Settings, overlay(overlay(bundled, own), flags), self.path)
        self._limits = self.settings.limits.model_dump(exclude={"wait"})
        self._bundled_languages: dict[str, Tables] = {}
        for name, table in bundled["languages"].items():  # `like` starts from an earlier table.
            like = self._bundled_languages.get(table.get("like"), {})
            self._bundled_languages[name] = like | _only(table, table.keys() - {"like"})
        self.own_limits: set[str] = set(own.get("limits", ()))
        self.own_languages: dict[str, Tables] = own.get("languages", {})

    def language(self, name: str, defaults: Tables | None = None) -> LanguageSettings:
        """The user's table, over `defaults` or else the bundled one, over the overall limits."""
        settings = self._validate(name, self._table(name, defaults))
        if not (lender := settings.image_of):
            return settings
        tables = {each: self._table(each) for each in self.settings.languages}
        lenders = [each for each in tables if not tables[each].get("image_of")]
        if lender not in lenders:
            raise ConfigError(
                f"{self.path}: languages.{name}.image_of: {lender!r} is not a table with an "
                f"image of its own.{suggest(lender, lenders)}"
            )
        lent = self._validate(lender, _only(tables[lender], _LENT_KEYS))
        joined = {
            "versions": lent.versions | settings.versions,
            "system": lent.system + settings.system,
            "tools": lent.tools + settings.tools,
        }
        return settings.model_copy(update=lent.toolchain | joined)

    def _table(self, name: str, defaults: Tables | None = None) -> Tables:
        under = self._bundled_languages.get(name, {}) if defaults is None else defaults
        own = self.own_languages.get(name, {})
        table = self._combined(under, own)
        if isinstance(versions := table.get("versions"), dict):
            table["versions"] = versions | {
                version: self._combined(_at(under, version), _at(own, version))
                for version in versions
                if isinstance(versions[version], dict)
            }
        return table

    def _combined(self, under: Tables, own: Tables) -> Tables:
        """An image that the user chose gets no bundled extras, nor another image's recipe."""
        if any(own[key] != under.get(key) for key in own.keys() & _IMAGE_KEYS):
            under = _only(under, under.keys() - _TOOLCHAIN_KEYS)
        table = overlay(under, own)
        if isinstance(dockerfile := table.get("dockerfile"), str):
            table["dockerfile"] = self.path.parent / expand_home(Path(dockerfile))
        return table

    def _validate(self, name: str, table: Tables) -> LanguageSettings:
        table = overlay({"limits": self._limits}, table)
        return validated(LanguageSettings, table, self.path, "languages", name)


def _at(table: Tables, version: str) -> Tables:
    """A version's table, over the extras that its language gives every version."""
    return overlay(_only(table, {"extras"}), table.get("versions", {}).get(version, {}))


def _only(table: Tables, keys: Set[str]) -> Tables:
    return {key: value for key, value in table.items() if key in keys}


def _for_jobs(tables: Tables) -> Tables:
    """Puts each `max_job` in the place of the `max_timeout` beside it.

    A `max_timeout` that has none beside it stays, and so caps jobs too.
    """
    inner = {key: _for_jobs(each) for key, each in tables.items() if isinstance(each, dict)}
    longest = {"max_timeout": tables["max_job"]} if "max_job" in tables else {}
    return tables | inner | longest


def bundled_dir() -> Path:
    """Holds images.toml, executors/ and installers/. In a checkout, it is the repository's top."""
    package = Path(__file__).parents[1]
    return package / "_bundled" if (package / "_bundled").is_dir() else package.parent


def config_dir() -> Path:
    if chosen := os.environ.get("ONYX_CONFIG_DIR"):
        return Path(chosen).expanduser().absolute()
    return user_config_path("onyx", appauthor=False, roaming=True)


def state_dir() -> Path:
    if chosen := os.environ.get("ONYX_STATE_DIR"):
        return Path(chosen).expanduser().absolute()
    return user_state_path("onyx", appauthor=False)


def overlay(under: Tables, over: Tables) -> Tables:
    merged = under | over
    for key in under.keys() & over.keys():
        if isinstance(under[key], dict) and isinstance(over[key], dict):
            merged[key] = overlay(under[key], over[key])
    return merged


def read_text(path: Path) -> str:
    """Reads a file that a person saved: UTF-8, perhaps with a byte-order mark, or UTF-16."""
    try:
        data = path.read_bytes()
        return data.decode(json.detect_encoding(data))
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        raise ConfigError(f"{path}: byte {error.start} is not UTF-8. Save it as UTF-8.") from None


def validated(model: type[T], data: object, path: Path, *table: str) -> T:
    """Checks what was read from `path`, perhaps under a table, and raises for the first fault."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise ConfigError(f"{path}: {_first_fault(error, *table)}") from None


def _first_fault(error: ValidationError, *table: str) -> str:
    """The key at fault and what is wrong with it, in a sentence."""
    fault = error.errors()[0]
    key = ".".join(str(part) for part in (*table, *fault["loc"]))
    message = fault["msg"].removeprefix("Value error, ")
    if fault["type"] in ("literal_error", "enum"):
        choices = re.findall(r"'(.*?)'", fault["ctx"]["expected"])
        message += f", not {fault['input']!r}.{suggest(str(fault['input']), choices)}"
    elif fault["type"] == "greater_than_equal" and key.endswith("memory"):
        message = f"must be at least {show_size(fault['ctx']['ge'])}. Is the unit missing?"
    elif fault["type"] == "tuple_type":
        message = "must be a list in square brackets"
    elif fault["type"] in ("model_type", "dict_type"):
        message = "must be a table"
    message = message if message.endswith((".", "?")) else f"{message}."
    return f"{key}: {message}" if key else message


def read_toml(path: Path) -> Tables:
    return parse_toml(read_text(path), str(path))


def parse_toml(text: str, source: str) -> Tables:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        escape = re.search("[Ee]scape|hex value", str(error))
        advice = f" {BACKSLASHES}" if escape else ""
        raise ConfigError(f"{source}: {error}.{advice}") from None


def read_json(path: Path) -> Any:
    """Reads JSON in which null is as good as absent, since Go writes an empty list so."""

    def without_nulls(fields: Tables) -> Tables:
        return {key: value for key, value in fields.items() if value is not None}

    try:
        return json.loads(read_text(path), object_hook=without_nulls)
    except ValueError as error:
        raise ConfigError(f"{path}: {error}.") from None
