"""PyPI's packages, through pip, uv, Poetry, tox and their like."""

import re
from collections.abc import Mapping
from pathlib import Path

from packaging.utils import canonicalize_name

from onyx import Installer

from .imports import PythonImports
from .project import TOOLS, PythonProject
from .site import FILES, PyPI

_CONDITION = r"(?:===?|~=|!=|<=?|>=?)[\w.*+!-]+"
_MARKER = r""" ?; ?\(*[a-z_]+(?:[=<>~!]+| in | not in )[\w .'"=<>~!()-]+"""


class Pip(Installer):
    name, example = "pip", "numpy==2.2"
    urls = ("https://pypi.org/simple/", "https://pypi.org/pypi/", FILES)
    requirement = (
        rf"([a-z0-9][\w.-]*)(?:\[[\w.,-]+\])?(?:{_CONDITION}(?:,{_CONDITION})*)?(?:{_MARKER})?"
    )
    commands = ("pip", "pip3", "uvx", *TOOLS)
    symptoms = {
        "progress": r"(?:Collecting|Installing collected|Downloading|Building wheel for) [\w.-]+",
        "error": r"ERROR|error|\s+(\w+Error|Exception): |\s*(\u00d7|\u2570|Caused by)",
        "unknown": "No matching distribution|not found in the package registry",
        "wrong_hash": "NOT MATCH THE HASHES|(?i:hash (mismatch|for ))",
        "by_url": r"\w ?@ (?!file)[\w+]+://|not also hosted",
        "no_import": r"No module named '([\w.]{1,100})'",
        "no_package": r"No matching distribution found for ([\w.\[\]=<>!~*,-]{1,100})"
        r"|Missing optional dependency '([\w.-]{1,100})'|`Import ([\w.-]{1,100})` failed",
        "not_installed": "Failed to (?:fetch|download)",
    }
    site, project = PyPI(urls, "pip_index"), PythonProject()
    imports = PythonImports(Path(__file__).with_name("imports.toml"), canonicalize_name)

    def variables(self, gate: str, authority: str) -> Mapping[str, str]:
        """Poetry and uv have no variable of their own for a proxy."""
        trusting = ("PIP_CERT", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE")
        waiting = ("PIP_TIMEOUT", "UV_HTTP_TIMEOUT", "POETRY_REQUESTS_TIMEOUT")
        proxy = {"HTTPS_PROXY": gate, "NO_PROXY": "localhost,127.0.0.1,::1"}
        return proxy | dict.fromkeys(trusting, authority) | dict.fromkeys(waiting, "600")

    def canonical(self, name: str) -> str:
        return canonicalize_name(name)

    def tidy(self, spec: str) -> str:
        return re.sub(r" ?([=<>~!,]) ?", r"\1", spec.strip())
