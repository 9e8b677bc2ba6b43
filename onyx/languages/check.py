"""Says what is wrong with an executor or an installer, before any call can meet it."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from pathspec import GitIgnoreSpec

from onyx.executor import FOR_DOCUMENTS, LEFTOVERS, SYMPTOMS, Executor
from onyx.installer import INSTALLER_SYMPTOMS, Installer
from onyx.model import ConfigError
from onyx.util.words import suggest

_NAME = re.compile(r"[a-z0-9]+([._-][a-z0-9]+)*")
# A subclass's own constant, such as `prelude`, is no misspelling of one of these.
_LIKE_HELPERS = {
    *("preloadable", "products", "hints", "suggest_on"),
    *("leftovers", "symptoms", "for_documents"),
}


def check(definition: Executor | Installer, origin: Path) -> None:
    if isinstance(definition, Executor):
        faults = _executors_faults(definition, origin)
    else:
        faults = _installers_faults(definition, origin)
    for fault in faults:
        raise ConfigError(f"{origin}: {fault}")


def _executors_faults(own: Executor, origin: Path) -> Iterator[str]:
    yield from _faults_of_form(own, Executor, ("name", "source", "run"))
    yield from _unknown_keys("symptoms", own.symptoms, SYMPTOMS)
    yield from _unknown_keys("leftovers", own.leftovers, LEFTOVERS)
    yield from _unknown_keys("for_documents", own.for_documents, FOR_DOCUMENTS)
    scratch = f"(?:{own.leftovers.get('scratch', '')})"  # It is joined with the other languages'.
    yield from _bad_patterns([*own.hints, *own.symptoms.values(), scratch])
    try:
        GitIgnoreSpec.from_lines(own.products)
    except (ValueError, re.error) as error:
        yield f"`products` has a pattern that .gitignore could not have: {error}."
    if own.source.startswith("/") or ".." in own.source.split("/"):
        yield "`source` must be a path inside the workspace."
    if own.support and not (origin.parent / own.support).is_dir():
        yield f"the `support` folder {origin.parent / own.support} does not exist."


def _installers_faults(own: Installer, origin: Path) -> Iterator[str]:
    yield from _faults_of_form(own, Installer, ("name", "urls", "requirement", "scripts"))
    yield from _unknown_keys("symptoms", own.symptoms, INSTALLER_SYMPTOMS)
    yield from _bad_patterns([own.requirement, *own.symptoms.values()])
    if not re.compile(own.requirement).groups:
        yield "`requirement` needs a group, in round brackets, for the package's name."
    if not all(re.fullmatch(r"https?://[^/\s]+/(\S*/)?", url) for url in own.urls):
        yield 'each of `urls` must end with a slash, as "https://example.com/" does.'
    if type(own).variables is Installer.variables:
        yield "the method `variables` is missing."
    if not _is_dict_of_text(own.variables("http://gate", "/authority.pem")):
        yield "`variables` must return a dict of strings."
    for path in (origin.parent / name for name in own.scripts):
        if not path.is_file():
            yield f"the script {path} does not exist."
    if not own.has_step("fetch"):
        yield f"{own.scripts[0]} does not define the function `fetch`."


def _faults_of_form(own: Executor | Installer, base: type, needed: Iterable[str]) -> Iterator[str]:
    """Holds its attributes to the annotations of its base class."""
    kinds = base.__annotations__
    for key, value in vars(type(own)).items():
        is_known = key.startswith("_") or key in kinds or hasattr(base, key) or callable(value)
        if not is_known and (hint := suggest(key, kinds.keys() - (_LIKE_HELPERS - {f"{key}s"}))):
            yield f"`{key}` means nothing to Onyx.{hint}"
    yield from (f"`{key}` is missing." for key in needed if not getattr(own, key, None))
    for key, kind in kinds.items():
        value = getattr(own, key)
        if kind is str and not isinstance(value, str):
            yield f"`{key}` must be a string."
        elif kind == Sequence[str] and not (isinstance(value, tuple | list) and _are_text(value)):
            yield f'`{key}` must be a tuple of strings, such as ("one",) or ("one", "two").'
        elif kind == Mapping[str, str] and not _is_dict_of_text(value):
            yield f"`{key}` must be a dict of strings."
    if not _NAME.fullmatch(own.name):
        yield f"the name {own.name!r} must be lower-case letters and digits, with . _ or -."


def _are_text(values: Iterable[object]) -> bool:
    return all(isinstance(each, str) for each in values)


def _is_dict_of_text(value: object) -> bool:
    return isinstance(value, dict) and _are_text([*value, *value.values()])


def _unknown_keys(name: str, keys: Iterable[str], known: Collection[str]) -> Iterator[str]:
    for key in (each for each in keys if each not in known):
        yield f"`{name}` has no key {key!r}. The keys are: {', '.join(known)}."


def _bad_patterns(patterns: Iterable[str]) -> Iterator[str]:
    for pattern in patterns:
        try:
            re.compile(pattern)
        except re.error as error:
            yield f"{pattern!r} is not a regular expression: {error}."
