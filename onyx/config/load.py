"""Lays the user's images.toml over the bundled one, and says exactly what is wrong with it."""

import codecs
import re
import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from onyx.config.paths import bundled_dir
from onyx.config.schema import Limits, Settings
from onyx.errors import ConfigError, suggest
from onyx.units import show_size

Tables = dict[str, Any]

_IMAGE_KEYS = {"image", "image_of"}


def load_settings(directory: Path) -> Settings:
    path = directory / "images.toml"
    bundled = _read_toml(bundled_dir() / "images.toml")
    own = _read_toml(path) if path.exists() else {}
    _drop_replaced_images(bundled, own)
    tables = overlay(bundled, own)
    _inherit_limits(tables)
    try:
        return Settings.model_validate(tables)
    except ValidationError as error:
        raise ConfigError(f"{path}: {first_fault(error)}") from None


def overlay(under: Tables, over: Tables) -> Tables:
    merged = under | over
    for key in under.keys() & over.keys():
        if isinstance(under[key], dict) and isinstance(over[key], dict):
            merged[key] = overlay(under[key], over[key])
    return merged


def read_text(path: Path) -> str:
    """A file that a person saved: UTF-8, perhaps with a byte-order mark, or UTF-16."""
    try:
        data = path.read_bytes()
        wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        return data.decode("utf-16" if wide else "utf-8-sig")
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        raise ConfigError(f"{path}: byte {error.start} is not UTF-8. Save it as UTF-8.") from None


def first_fault(error: ValidationError) -> str:
    """The key at fault and what is wrong with it, in a sentence."""
    fault = error.errors()[0]
    key = ".".join(str(part) for part in fault["loc"])
    message = fault["msg"].removeprefix("Value error, ")
    if fault["type"] == "literal_error":
        choices = re.findall(r"'(.*?)'", fault["ctx"]["expected"])
        message += f", not {fault['input']!r}.{suggest(str(fault['input']), choices)}"
    elif fault["type"] == "greater_than_equal" and key.endswith("memory"):
        message = f"must be at least {show_size(fault['ctx']['ge'])}. Is the unit missing?"
    elif fault["type"] == "tuple_type":
        message = "must be a list in square brackets"
    elif fault["type"] == "model_type":
        message = "must be a table"
    message = message if message.endswith((".", "?")) else f"{message}."
    return f"{key}: {message}" if key else message


def _read_toml(path: Path) -> Tables:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{path}: {error}.") from None


def _language_tables(tables: Tables) -> dict[str, Tables]:
    """Whatever has the wrong shape is left for validation to name."""
    languages = tables.get("languages")
    if not isinstance(languages, dict):
        return {}
    return {name: table for name, table in languages.items() if isinstance(table, dict)}


def _drop_replaced_images(bundled: Tables, own: Tables) -> None:
    """A bundled Debian recipe stands in for the bundled image, never for one the user chose."""
    for name, table in _language_tables(own).items():
        default = bundled["languages"].get(name, {})
        if any(table[key] != default.get(key) for key in _IMAGE_KEYS & table.keys()):
            for key in (*_IMAGE_KEYS, "debian"):
                default.pop(key, None)


def _inherit_limits(tables: Tables) -> None:
    overall = tables["limits"]
    if isinstance(overall, dict):
        inherited = {key: overall[key] for key in Limits.model_fields}
        for table in _language_tables(tables).values():
            table.update(overlay({"limits": inherited}, table))
