"""The packages that a call needs: those that it names, and the well-known ones that it imports."""

import re
from collections.abc import Collection, Mapping, Sequence
from itertools import islice

from onyx.config.schema import Settings
from onyx.installers.installer import MOST_PACKAGES
from onyx.languages.catalog import Catalog
from onyx.languages.language import Language
from onyx.model import BadRequest, File
from onyx.util.units import MIB, within
from onyx.util.words import short_list

_MOST_NAMES = 1000
_FOLDER = re.compile(r"\s*(?:-e )?(\.(?:/(?!\.\.?(?:/|\[|$))[^/\[\n]+)*)/?(\[[\w., -]{0,200}])?\s*")
_MOST_FOLDERS = 10


def is_folder(name: str) -> bool:
    """Whether a name in `packages` stands for what a folder of the workspace declares."""
    return name.startswith(".")


def folder_of(name: str) -> str:
    """That folder's path, which ends with a slash unless it is the top."""
    return f"{name}/".removeprefix("./")


def extras_of(spec: str) -> list[str]:
    return re.findall(r"\w[\w.-]*", spec.partition("[")[2])


def named_packages(
    specs: Sequence[str], code: str, language: Language, catalog: Catalog
) -> dict[str, str]:
    """Those in `packages`, over those that the code itself declares. A later one wins."""
    if len(specs) > _MOST_NAMES:
        raise BadRequest(f"`packages` has {len(specs):,} names; the limit is {_MOST_NAMES:,}.")
    folders: dict[str, str] = {}
    for match in filter(None, map(_FOLDER.fullmatch, (spec[:1000] for spec in specs))):
        name = match[1].strip()
        folders[name] = folders.get(name, name) + (match[2] or "")
    if len(folders) > _MOST_FOLDERS:
        raise BadRequest(f"`packages` has {len(folders)} folders; the limit is {_MOST_FOLDERS}.")
    specs = [spec for spec in specs if not _FOLDER.fullmatch(spec[:1000])]
    if not (installer := language.installer):
        if not specs:
            return {}
        able = ", ".join(each.name for each in catalog if each.installer)
        raise BadRequest(
            f"{language.name} takes no `packages`; only these do: {able}. "
            "Pass a library's source in `files` instead."
        )
    declared = (
        installer.declared(code) if language.executor.source.endswith(installer.sources) else []
    )
    # A name that images.toml lists is there already, in the version that the operator chose.
    wanted = installer.parse([*declared[:_MOST_NAMES], *specs])
    wanted = {name: spec for name, spec in wanted.items() if spec not in language.packages}
    check_permitted(wanted, language, catalog.settings)
    return folders | wanted


def check_permitted(packages: Mapping[str, str], language: Language, settings: Settings) -> None:
    """Raises if one would have to be fetched, and the operator has ruled that out."""
    lacking = language.lacking(packages).items()
    names = [name for name, spec in lacking if spec != language.packages.get(name)]
    if names and not settings.offers_packages:
        specs = short_list([packages[name] for name in names])
        raise BadRequest(
            f"`packages` is switched off, and {language.name} does not come with {specs}. "
            "The operator turns it on with `enabled` under [packages] in images.toml, on the "
            "Docker backend."
        )
    for name in names:
        if not may_fetch(name, language, settings):
            raise BadRequest(
                f"The operator does not allow the package {name!r}, "
                f"only: {short_list(settings.packages.allow or (), 50) or 'none'}."
            )


def may_fetch(name: str, language: Language, settings: Settings) -> bool:
    installer, allowed = language.installer, settings.packages.allow
    if not (installer and settings.offers_packages):
        return False
    return allowed is None or installer.matches(name, allowed)


def imports_of(code: str, files: Mapping[str, File], language: Language, shell: bool) -> set[str]:
    """The well-known names that the code and its source files import."""
    installer = language.installer
    assert installer
    sources = {path: file for path, file in files.items() if path.endswith(installer.sources)}
    script = shell or not language.executor.source.endswith(installer.sources)
    names = set(installer.imported(code, script=script))
    for file in within(sources, MIB).values():
        text = file.read().decode("utf-8-sig", "replace")
        names |= set(installer.imported(text, script=False))
    return names & installer.providers.keys() if names else names


def implied_packages(
    imports: Collection[str],
    named: Mapping[str, str],
    paths: Collection[str],
    language: Language,
    settings: Settings,
) -> dict[str, str]:
    """A package for each import that neither a named one nor a file among `paths` provides."""
    installer = language.installer
    assert installer
    listing, implied = "\n".join(f"/{path}" for path in paths), {}
    for name in sorted(imports):
        providers = installer.providers[name]
        allowed = [each for each in providers if may_fetch(each, language, settings)]
        is_own = re.search(installer.own_files(name), listing, re.MULTILINE)
        if allowed and not is_own and named.keys().isdisjoint(providers):
            implied[allowed[0]] = installer.usual(allowed[0])
    return dict(islice(implied.items(), MOST_PACKAGES))
