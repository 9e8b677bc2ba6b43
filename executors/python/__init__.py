from collections.abc import Collection

from onyx import Executor

from ..c import NATIVE_PRODUCTS
from .preload import OTHERS, USUAL, preloads_for

_GONE_SINCE_3_11 = [
    "No module named '(lib2to3|nis|ossaudiodev|spwd|tkinter.tix)'",
    "name '__annotations__' is not defined",
    "There is no current event loop in thread 'MainThread'",
    "'ast'.* '(Num|Str|Bytes|NameConstant|Ellipsis)'",
    "name '(Num|Str|Bytes|NameConstant)' from 'ast'",
    "(attribute|name) '(assert(Not|Almost)?Equals|assert_|assert(Raises)?Regexp(Matches)?)'",
    "(attribute|name) '(makeSuite|SafeConfigParser|readfp|ImpImporter)'",
    "(attribute|name) '(find_loader|get_loader|find_module)'",
    "module '(ssl|asyncio)' has no attribute '(wrap_socket|.*_child_watcher)'",
    "module '(sqlite3|locale)' has no attribute '(version|format)'",
    r"in rand(range|int)\n(.*\n){1,2}TypeError: 'float'",
]


class WithPython(Executor):
    """What Python shares with Bash, whose scripts have the same python3, packages and plots."""

    support = "../python/support"
    installer = "pip"
    env = {
        "PYTHONUNBUFFERED": "1",
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTHONPATH": "/onyx/support/site:/onyx/packages",
        "MPLBACKEND": "agg",
    }
    products = (*NATIVE_PRODUCTS, "*.egg-info/")
    leftovers = {
        "caches": ".venv .tox .nox __pycache__ .pytest_cache .mypy_cache .ruff_cache .hypothesis",
        "builds": "*.pyc .coverage uv.lock poetry.lock pdm.lock",
        "reports": "htmlcov",
        "manifests": "pyproject.toml setup.py",
        "markers": "pyvenv.cfg",
        "scratch": r"pytest-of-\w+/|(pip-[a-z-]+|matplotlib)-\w{8}/"
        r"|(.*/)?(__pycache__|joblib|[^/]*\.egg-info)/|.*/(?=[^/]*\.dist-info/METADATA)"
        r"|.*/(?=user/registrymodifications\.xcu)",
    }
    hints = {
        "requires the [Kk]aleido|Kaleido requires": "Plotly cannot make a picture here. Use "
        "`show()` for HTML, or matplotlib.",
        "while fetching topojson": "Plotly cannot download a map's outlines here. Use `show()` "
        "for HTML, which does so when it is opened.",
        "Failed loading language": "`tesseract --list-langs` shows its languages. The operator "
        'adds one with `system = ["tesseract-ocr-ita"]` under [languages.python] in images.toml.',
        r"(pdf|xe|lua)latex'? not found|docx2pdf is not implemented"
        "|No module named '(docx2pdf|comtypes|win32com)'": "There is no LaTeX and no Microsoft "
        "Office. Write a .docx or .pptx, and run `soffice --headless --convert-to pdf` on it.",
        r"content type is '[\w./-]+\.template\.main": "The library opens no template. First run "
        "`soffice --headless --convert-to pptx` on it, or the same with docx.",
        r"UsageError: Line magic function `%%": "A magic with %% has to be the code's first line.",
    }
    symptoms = {
        "no_stdin": "EOFError",
        "no_variable": "NameError: name",
        "no_thread": r"Errno 11] Resource temporarily unavailable|can't start new thread",
        "no_command": r"in _execute_child\n(?:.*\n){1,2}FileNotFoundError: .*'([\w.+/-]{1,100})'",
        "no_folder": r"non-existent directory: '([^'\n]{1,300})'",
        "no_file": r"(?:No such file or directory:|Package not found at) '([^'\n]{1,300})'"
        "|FileNotFoundError",
        "writing": r"""[,(] ?(?:mode ?= ?)?['"][wax][bt+]*['"]|Writer\(|FileCreateError"""
        r"|\b(?:save\w*|write_\w+|to_[a-z]+|mkdir|touch)\(",
        "reading": r"\b(?:read|load)_?\w*\(|\bimread\(",
        "traceback": r"Traceback \(most recent call last\)",
        "stops_at_link": r"\A(?=[\s\S]*?tarfile)[\s\S]*?\.add\(",
        "documents": r"(?i:pandoc|tesseract|graphviz|ffmpeg|kaleido|chromium)|pdf2image|pydub"
        r"|\b(write|to)_image|\.(mp[34]|webm|od[stp])\b|\b(odf|pydot|neato|pdfto\w+|lowriter)\b",
        "plain_word": r"(?<!which\(.)\bdot\b(?![\s\S]{0,200}?-(T[a-z]|V\b))",
    }
    for_documents = {
        "description": "soffice, pandoc, tesseract, dot, ffmpeg. Look at each document you make: "
        "convert it to PDF, then pdftoppm -png",
        "draw": "rsvg-convert --background-color=white --zoom=2 --keep-aspect-ratio --width=1600 "
        "--height=1600",
        "recalculate": "soffice --headless --convert-to {kind} --outdir {folder}",
    }
    suggest_on = {"3.11": _GONE_SINCE_3_11}


class Python(WithPython):
    name = "python"
    aliases = ("py", "python3")
    description = "a last bare expression is `value`; matplotlib figures come back"
    source = "main.py"
    launcher = ("python3", "/onyx/support/launcher.py")
    run = ("run", "main.py")
    run_in_session = ("run_session", "main.py")
    case_command = (*launcher, "--cases", "main.py")
    forks_for_cases = True
    takes_functions = True
    preloadable = {"usual": USUAL, "others": OTHERS}
    self_test = "print(6 * 7)"

    def preloads_for(
        self, code: str, files: Collection[str], offered: Collection[str], spare: Collection[str]
    ) -> list[set[str]]:
        return preloads_for(code, files, offered, spare)
