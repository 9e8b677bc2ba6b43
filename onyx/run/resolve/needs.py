"""The packages that a call needs: those that it names, and the well-known ones that it imports."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import NamedTuple

from onyx.config.schema import Settings
from onyx.installer import names
from onyx.installer.project import Order
from onyx.languages.catalog import Catalog
from onyx.languages.language import Language
from onyx.model import BadRequest, File
from onyx.run.request import Request
from onyx.util.units import KIB, MIB, within
from onyx.util.words import short_list

_FOLDER = re.compile(r"\s*(?:-e )?(\.(?:/(?!\.\.?(?:/|\[|$))[^/\[\n]+)*)/?(\[[\w., -]{0,200}])?\s*")
_MOST_FOLDERS, _MOST_DECLARED = 10, 1000
_READ_OF_A_SCRIPT, _KEPT_OF_SCRIPTS = 64 * KIB, 20_000


class Folder(NamedTuple):
    """A folder of the workspace, whose manifests say what is needed."""

    extras: str = ""
    """In square brackets, as they were written."""
    over: frozenset[str] = frozenset()
    """The packages that were named before it was. Its own versions of those win."""


@dataclass(frozen=True)
class Needs:
    """What a call asks for, with the earlier calls of its session. It is false if that is none."""

    named: Mapping[str, str] = field(default_factory=dict)
    """Beside the packages that the language always has."""
    folders: Mapping[str, Folder] = field(default_factory=dict)
    """By a name such as "." or "./backend"."""
    orders: tuple[Order, ...] = ()
    """What the folders declare, once they have been read."""
    scripts: str = ""
    has_program: bool = False
    """What is to use the packages: these shell scripts, and code that Onyx itself runs."""
    is_isolated: bool = False
    """Whether the scripts make an environment that lacks the image's own packages."""

    def __bool__(self) -> bool:
        return bool(self.named or self.folders)

    @property
    def specs(self) -> dict[str, str]:
        """By name, what `packages` would have to ask for the same."""
        return {**{name: name + each.extras for name, each in self.folders.items()}, **self.named}

    @property
    def declared(self) -> dict[str, str]:
        return {n: order.versioned.get(n, n) for order in self.orders for n in sorted(order.names)}

    def then(self, later: "Needs") -> "Needs":
        """These, and over them a later call's."""
        folders = {
            n: f._replace(over=f.over.difference(later.named)) for n, f in self.folders.items()
        }
        over = frozenset(self.named).difference(later.named)
        folders |= {name: each._replace(over=over) for name, each in later.folders.items()}
        scripts = "\n".join(filter(None, [self.scripts[-_KEPT_OF_SCRIPTS:], later.scripts]))
        has_program = self.has_program or later.has_program
        return Needs({**self.named, **later.named}, folders, self.orders, scripts, has_program)

    def with_implied(self, implied: Mapping[str, str]) -> "Needs":
        return replace(self, named={**implied, **self.named})


def needs_of(request: Request, language: Language, catalog: Catalog, earlier: Needs) -> Needs:
    """Those in `packages`, over those that the code declares, over those of earlier calls."""
    folders, specs = dict[str, Folder](), []
    for spec in request.packages or ():
        if match := _FOLDER.fullmatch(spec[:1000]):
            name = match[1].strip()
            folders[name] = Folder(folders.get(name, Folder()).extras + (match[2] or ""))
        else:
            specs.append(spec)
    if len(folders) > _MOST_FOLDERS:
        raise BadRequest(f"`packages` has {len(folders)} folders; the limit is {_MOST_FOLDERS}.")
    if not (installer := language.installer):
        if not specs:
            return Needs()
        able = ", ".join(each.name for each in catalog if each.installer)
        raise BadRequest(
            f"{language.name} takes no `packages`; only these do: {able}. "
            "Pass a library's source in `files` instead."
        )
    if not request.shell and language.executor.source.endswith(installer.imports.suffixes):
        specs[:0] = installer.imports.declared(request.code)[:_MOST_DECLARED]
    # A name that images.toml lists is there already, in the version that the operator chose.
    wanted = names.parse(installer, specs)
    wanted = {name: spec for name, spec in wanted.items() if spec not in language.packages}
    check_permitted(wanted, language, catalog.settings)
    is_script = request.shell or language.runs_scripts
    script = request.code[:_READ_OF_A_SCRIPT] if is_script else ""
    needs = earlier.then(Needs(wanted, folders, scripts=script, has_program=not is_script))
    isolates = needs and re.search(installer.project.isolating, needs.scripts)
    return replace(needs, is_isolated=bool(isolates))


def check_permitted(packages: Mapping[str, str], language: Language, settings: Settings) -> None:
    """Raises if one would have to be fetched, and the operator has ruled that out."""
    lacking = language.lacking(packages).items()
    fetched = [name for name, spec in lacking if spec != language.packages.get(name)]
    if fetched and not settings.packages.enabled:
        specs = short_list([packages[name] for name in fetched])
        raise BadRequest(
            f"`packages` is switched off, and {language.name} does not come with {specs}. "
            "The operator turns it on with `enabled` under [packages] in images.toml."
        )
    for name in fetched:
        if not may_fetch(name, language, settings):
            raise BadRequest(
                f"The operator does not allow the package {name!r}, "
                f"only: {short_list(settings.packages.allow or (), 50) or 'none'}."
            )


def may_fetch(name: str, language: Language, settings: Settings) -> bool:
    installer, allowed = language.installer, settings.packages.allow
    if not (installer and settings.packages.enabled):
        return False
    return allowed is None or names.matches(installer, name, allowed)


def imports_of(code: str, files: Mapping[str, File], language: Language, shell: bool) -> set[str]:
    """The well-known names that the code and its source files import."""
    assert language.installer
    imports = language.installer.imports
    sources = {path: file for path, file in files.items() if path.endswith(imports.suffixes)}
    script = shell or not language.executor.source.endswith(imports.suffixes)
    found = set(imports.found(code, script=script))
    for file in within(sources, MIB).values():
        found |= set(imports.found(file.read().decode("utf-8-sig", "replace"), script=False))
    known = (name for name in found if name in imports.providers)
    return {name for name in known if not imports.is_built_in(name, language.version_name)}


def implied_packages(
    imported: Collection[str],
    named: Collection[str],
    paths: Collection[str],
    language: Language,
    settings: Settings,
) -> dict[str, str]:
    """A package for each import that neither a named one nor a file among `paths` provides."""
    assert language.installer
    imports, listing, implied = language.installer.imports, "\n/".join(["", *paths]), {}
    for name in sorted(imported):
        providers = imports.providers[name]
        allowed = [each for each in providers if may_fetch(each, language, settings)]
        is_own = re.search(imports.own_files(name), listing, re.MULTILINE)
        if allowed and not is_own and not any(each in named for each in providers):
            implied[allowed[0]] = imports.usual(allowed[0], name)
    return dict(islice(implied.items(), names.MOST_PACKAGES))
