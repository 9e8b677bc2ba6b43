"""What is known about a language is its executor's or its installer's, and not the core's."""

import re

from onyx.languages.catalog import Catalog
from tests.support.server import ROOT

CORE = ("installer", "languages", "packages", "run", "server", "workspace")
# These are also plain words, suffixes of files, or names of the languages themselves.
PLAIN = {"go", "make", "dot", "column", "node", "python", "java", "cc", "xz"}


def test_the_core_names_no_languages_tool(catalog):
    tools = {tool for each in catalog for tool in each.settings.tools}
    tools |= {tool for each in catalog for tool in each.settings.extras.documents.tools}
    tools |= {tool for each in catalog if each.installer for tool in each.installer.commands}
    sources = [path for layer in CORE for path in (ROOT / "onyx" / layer).rglob("*.py")]
    named = {
        (path.name, word)
        for path in sources
        for word in re.findall(r"[\w+-]+", path.read_text("utf-8"))
        if word in tools - PLAIN
    }
    assert named == set()


def test_an_added_language_draws_if_its_image_has_the_program(tmp_path):
    (tmp_path / "executors").mkdir()
    (tmp_path / "executors/ink.py").write_text(
        "from onyx import Executor\nclass Ink(Executor):\n"
        "    name, image, source, run = 'ink', 'ink:1', 'a.sh', ('sh', 'a.sh')\n"
        "    for_documents = {'draw': 'inkscape -o -'}"
    )
    slim = "[languages.python]\nextras.documents.enabled = false\n"
    (tmp_path / "images.toml").write_text(slim)
    assert Catalog(tmp_path).able_to("draw") is None
    (tmp_path / "images.toml").write_text(slim + "[languages.ink]\ntools = ['inkscape']")
    own = Catalog(tmp_path)
    assert (own.able_to("draw").name, own.able_to("recalculate")) == ("ink", None)
