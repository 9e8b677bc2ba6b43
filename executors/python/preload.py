"""Which slow imports can be done before a program arrives, without its being able to tell."""

import ast
import re
import warnings
from collections.abc import Collection, Iterator

USUAL = ("numpy", "pandas", "matplotlib.pyplot")
OTHERS = (
    *("scipy.stats", "scipy.optimize", "scipy.signal", "sklearn", "statsmodels.api", "seaborn"),
    *("plotly.express", "sympy", "networkx", "openpyxl", "docx", "pptx", "pdfplumber"),
)

# What could change how a library is imported, or could tell that it has been.
_MODULES = {"builtins", "dotenv", "gc", "gevent", "importlib", "mock", "tracemalloc"}
_MEMBERS = {
    *("environ", "environb", "putenv", "unsetenv", "chdir", "meta_path", "set_start_method"),
    *("getrusage", "setrlimit", "memory_info", "MonkeyPatch", "mock", "DEBUG"),
}
_OF_SYS = {"path", "flags", "modules", "*"}
_BUILT_IN = {"exec", "eval", "__import__", "__builtins__"}
_FILES = re.compile(r"\.(pyc?|so|mplstyle)\b|matplotlibrc")

_HARMLESS_MAGIC = re.compile(r"(?m)^(?:%matplotlib|%config|[%!]pip install) .*")
_LARGEST = 100_000  # Parsing holds up the server.
_NAME = "<onyx preload>"
warnings.filterwarnings("ignore", module=_NAME)  # The program's own run will give them.


def preloads_for(
    code: str, files: Collection[str], offered: Collection[str], spare: Collection[str]
) -> list[set[str]]:
    if any(map(_FILES.search, files)) or len(code) > _LARGEST:
        return []
    if not any(module.partition(".")[0] in code for module in offered):
        return []
    try:
        nodes = list(ast.walk(ast.parse(_HARMLESS_MAGIC.sub("", code), _NAME)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []  # It has other magics, or is too new for the server's own Python.
    imported = {name for node in nodes for name in _imported_by(node)}
    aliases = (node for node in nodes if isinstance(node, ast.alias) and node.name == "sys")
    names_of_sys = {"sys", *(each.asname or "sys" for each in aliases)}
    unused = {node.value for node in nodes if isinstance(node, ast.Expr)}  # Such as docstrings.
    used = (node for node in nodes if not (isinstance(node, ast.Constant) and node in unused))
    if any(_could_tell(node, names_of_sys) for node in used):
        return []
    own = imported.intersection(offered)
    # With more loaded than it imports, a program might find a submodule there.
    more = set(spare) - own
    if own.isdisjoint(spare) or any(module.partition(".")[0] in imported for module in more):
        return [own]
    return [own | more, set(spare)]


def _imported_by(node: ast.AST) -> Iterator[str]:
    """Each module, and the packages that it is in."""
    if isinstance(node, ast.Import | ast.ImportFrom):
        package = [node.module or ""] if isinstance(node, ast.ImportFrom) else []
        for alias in node.names:
            parts = ".".join([*package, alias.name]).split(".")
            yield from (".".join(parts[:length]) for length in range(1, len(parts) + 1))


def _could_tell(node: ast.AST, names_of_sys: set[str]) -> bool:
    match node:
        case ast.Import() | ast.ImportFrom():
            return any(map(_is_telling_import, _imported_by(node)))
        case ast.Attribute(ast.Name(of) | ast.Attribute(attr=of), member) if of in names_of_sys:
            return member in _OF_SYS or member in _MEMBERS
        case ast.Attribute(attr=member):
            return member in _MEMBERS
        case ast.Name(name):
            return name in _BUILT_IN
        case ast.Constant(str(text)):
            return bool(_FILES.search(text)) or text == "DEBUG"
        case ast.Call(function, arguments, keywords):
            first = [*arguments, *(each.value for each in keywords)][:1]
            return _is_telling_call(function, [getattr(each, "value", None) for each in first])
    return False


def _is_telling_import(name: str) -> bool:
    package, _, last = name.rpartition(".")
    return name in (*_MODULES, "os.*") or last in (_OF_SYS if package == "sys" else _MEMBERS)


def _is_telling_call(function: ast.expr, first: list[object]) -> bool:
    """Whether it picks another backend for matplotlib, or makes errors of warnings."""
    match function:
        case ast.Attribute(ast.Attribute(attr="style") | ast.Name("style"), "use"):
            return False
        case ast.Attribute(attr=name) | ast.Name(name) if name in ("use", "switch_backend"):
            return first not in (["agg"], ["Agg"], ["AGG"])
        case ast.Attribute(attr=name) | ast.Name(name) if "filter" in name:
            return first == ["error"]
    return False
