"""The tool's input schema, and arguments in the forms that clients send instead."""

import json
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import Any

from pydantic import StrictStr
from pydantic.dataclasses import dataclass
from pydantic.json_schema import GenerateJsonSchema

from onyx.model import BadRequest
from onyx.run.request import CLOSED, Flag, Request, about
from onyx.run.request.parse import adapter_for, validated

Schema = dict[str, Any]

_SAID = ("type", "description", "items", "properties")
_MAY_BE_NULL = ("session", "project", "job", "version")  # Other text may really say "null".


@dataclass(frozen=True, config=CLOSED)
class Return:
    """The arguments with which a call comes back to a run that has become a job."""

    job: StrictStr | None = about('From a running result: waits again. `code` may be "".')
    stop: Flag | None = about("With `job`: ends that run")


class _NotNull(GenerateJsonSchema):
    """An argument that may be left out need not be offered as null too."""

    def nullable_schema(self, schema: Any) -> Schema:
        return self.generate_inner(schema["schema"])


@cache
def properties_of(model: type) -> dict[str, Schema]:
    whole = adapter_for(model).json_schema(schema_generator=_NotNull)

    def brief(schema: Schema) -> Schema:
        """Each byte is paid for in every conversation, so limits and titles are left out."""
        if name := schema.get("$ref", "").rpartition("/")[2]:
            schema = {key: whole["$defs"][name][key] for key in ("type", "properties")}
        said = {key: schema[key] for key in _SAID if key in schema}
        if "items" in said:
            said["items"] = brief(said["items"])
        if "properties" in said:
            said["properties"] = {key: brief(each) for key, each in said["properties"].items()}
        return said

    return dict(brief(whole)["properties"])


def normalize(arguments: Mapping[str, object]) -> dict[str, object]:
    """Undoes what clients do to values. Whatever is still wrong, `parse_request` names."""
    given = {
        k: v for k, v in arguments.items() if k not in _MAY_BE_NULL or v not in ("null", "[]", [])
    }
    if given.pop("functions", None):
        raise BadRequest("There is no argument 'functions'. Only Onyx's Python library has it.")
    properties = properties_of(Request) | properties_of(Return)
    return {name: _plain(value, properties.get(name, {})) for name, value in given.items()}


def split_job(
    arguments: Mapping[str, object], *, offered: bool
) -> tuple[Return, dict[str, object]]:
    """The job that a call names, if any, and its other arguments."""
    rest = dict(arguments)
    back = validated(
        Return, {name: rest.pop(name, None) or None for name in properties_of(Return)}, []
    )
    if (back.job or back.stop) and not offered:
        raise BadRequest(
            "`job` and `stop` are switched off. The operator turns them on with --wait, "
            "or `wait` under [limits] in images.toml."
        )
    if back.stop and not (back.job or "").strip():
        raise BadRequest("`stop` needs the `job` that a running result gave.")
    return back, rest


def _plain(value: object, schema: Schema) -> object:
    """Some clients parse whatever text looks like JSON, and others send JSON as text."""
    if schema.get("type") == "string":
        return json.dumps(value) if isinstance(value, int | float) else value
    if schema and isinstance(value, str):
        with suppress(ValueError, RecursionError):
            value = json.loads(value or "null")
    if isinstance(value, list) and "items" in schema:
        return [_plain(each, schema["items"]) for each in value]
    if isinstance(value, dict) and "properties" in schema:
        return {key: _plain(each, schema["properties"].get(key, {})) for key, each in value.items()}
    return value
