"""What several commands share."""

import sys
from collections.abc import Callable, Iterable
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from onyx.config.load import Tables
from onyx.languages.catalog import Catalog
from onyx.languages.language import Language

Languages = Annotated[
    list[str] | None,
    typer.Argument(help="Such as python or python@3.11. Every default, if none is named."),
]
OutputDir = Annotated[Path | None, typer.Option(help="Save each run's files in a folder here.")]

ONE_CALL: Tables = {"pool": {"size": 0}}
"""The settings for a command that ends after its work, and so has no use for spare sandboxes."""


def say(message: str) -> None:
    print(f"onyx: {message}", file=sys.stderr)


def file_flags(roots: Iterable[Path] | None, output_dir: Path | None) -> Tables:
    """--project-root and --output-dir, as the settings that they stand for."""
    flags = {
        "project_roots": [root.expanduser().absolute() for root in roots or ()],
        "output_dir": output_dir and output_dir.expanduser().absolute(),
    }
    return {"files": {key: value for key, value in flags.items() if value}}


def load_catalog(
    flags: Tables | None = None,
    report: Callable[[str], object] = lambda problem: say(f"skipped {problem}"),
) -> Catalog:
    """Reads the configuration, and reports each language that it has to skip."""
    with redirect_stdout(sys.stderr):  # An executor's stray print would corrupt the output.
        catalog = Catalog(flags=flags)
    for problem in catalog.problems:
        report(problem)
    return catalog


def chosen(catalog: Catalog, names: Iterable[str] | None) -> list[Language]:
    """The languages named, as in `python` or `python@3.11`, or else every default."""
    parts = (name.partition("@") for name in names or ())
    return [catalog.find(name).at(version) for name, _, version in parts] or list(catalog)
