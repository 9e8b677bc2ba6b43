"""What a Python program says that it needs. The host's own parser may be too old for it."""

import re
import shlex
import sys
import tomllib
from collections.abc import Iterator
from itertools import takewhile

from packaging.utils import canonicalize_name

from onyx.installer.imports import Imports
from onyx.model import BadRequest, Extras

_TEXT = re.compile(
    r"""
    (?P<magic> ^[ \t]*+ (?:!(?!=)|%pip\b) (?:\\\n|[^\n])*+ )
    | \#[^\n]*+
    | (?P<long>'''|\"\"\") (?:\\.|(?!(?P=long)).)*+ (?P=long)?
    | (?P<short>['"]) (?:\\.|(?!(?P=short))[^\n])*+ (?P=short)?
    """,
    re.VERBOSE | re.MULTILINE | re.DOTALL,
)
_IMPORT = re.compile(
    r"""(?:^|[;:'"])[ \t]*+(?:from[ \t]++([\w.]++)[ \t]++import\b|import[ \t]++([\w., \t]++))""",
    re.MULTILINE,
)
_MAGIC = re.compile(r"^[ \t]*+%%?[a-z]|=[ \t]*+[!%][a-z]", re.MULTILINE)
_FILE_CELL = re.compile(r"(?:\s*+#[^\n]*+)*+\s*+%%(?:write)?file\b")
_COMMAND = re.compile(r"""(?:'[^']*+'|"[^"]*+"|>&|[^&;])++""")
_INSTALL = re.compile(r"\s*+[!%]?\s*+(?:\S++ -m |uv |sudo )?pip3? ++install\b(.*)", re.DOTALL)
_METADATA = re.compile(
    r"^# /// script[ \t]*+\n((?:#(?! ///)[^\n]*+\n)*+)# ///[ \t]*+$", re.MULTILINE
)
# Words that a new sandbox can do without. Any other option is refused, as in `packages`.
_NEEDLESS = re.compile(
    r"pip|-[qUv]+|--(quiet|upgrade|user|system|force-reinstall|no-(cache-dir|deps|input)"
    r"|prefer-binary|break-system-packages|disable-pip-version-check|no-warn-[a-z-]+"
    r"|root-user-action=\w+)"
)


class PythonImports(Imports):
    suffixes = (".py",)

    def found(self, code: str, *, script: bool) -> Iterator[str]:
        """Each module, and the package that it is in. A notebook's magics take IPython."""
        if not script:
            code = _TEXT.sub(lambda text: "import IPython" if text["magic"] else "_", code)
            yield from ["IPython"] if _MAGIC.search(code) else []
        for module, listed in _IMPORT.findall(code):
            for name in [module] if module else re.findall(r"(?:^|,)[ \t]*+([\w.]+)", listed):
                parts = name.split(".", 2)
                yield from (parts[0], ".".join(parts[:2]))

    def declared(self, code: str) -> list[str]:
        """What its inline metadata lists, and what its `pip install` lines name."""
        if _FILE_CELL.match(code):
            return []
        magics = (text["magic"] or "" for text in _TEXT.finditer(code)) if "install" in code else ()
        commands = (each for line in magics for each in _COMMAND.findall(line.replace("\\\n", " ")))
        installs = filter(None, map(_INSTALL.match, commands))
        return [*_listed(code), *(spec for install in installs for spec in _named(install[1]))]

    def own_files(self, name: str) -> str:
        return rf"/{name.replace('.', '/')}(/.*)?\.py$"

    def is_built_in(self, name: str, version: str) -> bool:
        if name in self.providers:
            minor = int([*re.findall(r"^3\.(\d+)", version), 0][0])
            return bool(minor < self.table["dropped"].get(name, 0))
        # Python names a module with a dot only if the package around it is there.
        return "." in name or name.lstrip("_") in sys.stdlib_module_names

    def in_image(self, extras: Extras) -> set[str]:
        return {canonicalize_name(re.split(r"[^\w.-]", spec)[0]) for spec in extras.wheels}


def _listed(code: str) -> list[str]:
    block = _METADATA.search(code)
    if not block or not any(text.start() == block.start() for text in _TEXT.finditer(code)):
        return []
    try:
        listed = tomllib.loads(re.sub(r"(?m)^# ?", "", block[1])).get("dependencies", [])
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise BadRequest(f"The `# /// script` block is not valid TOML: {error}.") from None
    if not (isinstance(listed, list) and all(isinstance(each, str) for each in listed)):
        raise BadRequest("`dependencies` in the `# /// script` block must be a list of strings.")
    return listed


def _named(arguments: str) -> Iterator[str]:
    try:
        words = shlex.split(arguments[:10_000], comments=True)
    except ValueError as error:
        raise BadRequest(f"A `pip install` line cannot be read: {error}.") from None
    before_redirection = takewhile(lambda word: not re.match(r"[12]?[>|]", word), words)
    return (word for word in before_redirection if not _NEEDLESS.fullmatch(word))
