import json

import pytest

from onyx.languages.catalog import Catalog
from onyx.languages.check import check
from onyx.languages.discover import bundled
from onyx.model import ConfigError

EXECUTOR = "from onyx import Executor\nclass A(Executor):\n    name = 'a'\n    image = 'a'\n"
WHOLE = EXECUTOR + "    source, run = 'a', ('a',)\n"
INSTALLER = """from onyx import Installer
class A(Installer):
    name, urls, requirement, scripts = 'a', ('https://a.invalid/',), '(a)', ('a.py',)
    def variables(self, gate, authority): return {}
    steps = '''
fetch() { :; }'''
"""


@pytest.mark.parametrize(
    ("path", "text", "said"),
    [
        ("executors/a.py", "def", "SyntaxError"),
        ("executors/a.py", "\nraise SystemExit(1)", "line 2: SystemExit"),
        ("executors/a.py", "", "no Executor subclass"),
        ("executors/a.py", EXECUTOR + "    sorce = 'a'", "Did you mean 'source'?"),
        ("executors/a.py", EXECUTOR + "    source = 'a'\n    run = ('a')", "tuple of strings"),
        ("executors/a.py", WHOLE + "    products = '*.o'", "`products` must be a tuple"),
        ("executors/a.py", WHOLE + "    hints = {'(': 'a'}", "not a regular expression"),
        ("executors/a.py", WHOLE + "    symptoms = {'no_net': 'a'}", "no key 'no_net'"),
        ("executors/a.py", WHOLE + "    installer = 'gem'", "must be one of cargo"),
        ("executors/a.py", INSTALLER + "    urls = ('https://a.invalid',)", "end with a slash"),
        ("executors/a.py", INSTALLER + "    requirement = 'a'", "needs a group"),
        ("executors/a.py", INSTALLER + "    scripts = ('b.sh',)", "b.sh does not exist"),
        ("executors/a.py", INSTALLER + "    del variables", "`variables` is missing"),
        ("executors/a.py", INSTALLER + "    variables = lambda *_: None", "a dict of strings"),
        ("executors/a.py", INSTALLER.replace("fetch", "get"), "the function `fetch`"),
        ("executors/a.py", WHOLE + "    product = ('a',)", "Did you mean 'products'?"),
        ("executors/a.py", WHOLE + "    leftovers = {'scratch': '(?i)a'}", "not a regular"),
        ("sandboxes/a/config.json", "{", "line 1"),
        ("sandboxes/a/config.json", '{"security": {"readonly": 1}, "id": "a", "entrypoint": "a", "command": ["a"]}', "Did you mean 'readOnly'?"),  # noqa: E501
        ("images.toml", "[languages.js]", "Did you mean 'node'?"),
        ("images.toml", "[languages.pyhton]", "Did you mean 'python'?"),
    ],
    ids=range(21),
)  # fmt: skip
def test_a_broken_language_is_reported_and_the_rest_work(put, tmp_path, catalog, path, text, said):
    put({path: text})
    broken = Catalog(tmp_path)
    [problem] = broken.problems
    assert said in problem
    assert str(tmp_path / path) in problem
    assert [each.name for each in broken] == [each.name for each in catalog]


@pytest.mark.parametrize("folder", ["executors", "installers"])
def test_the_bundled_ones_pass_the_checks_that_a_users_do(folder):
    assert {check(*each) for each in bundled(folder)} == {None}


def test_an_executor_may_have_constants_of_its_own(put, tmp_path):
    put({"executors/a.py": WHOLE + "    prelude = preload = project = documents = 'a'"})
    assert Catalog(tmp_path).find("a").executor.prelude == "a"


def test_a_sandbox_folder_cannot_exceed_the_operators_limits(put, tmp_path):
    sandbox = {"id": "a", "image": "a", "entrypoint": "a", "command": ["a"], "timeout": 999}
    sandbox["resources"] = {"cpu": 2, "memory": 4096}
    put({"sandboxes/a/config.json": json.dumps(sandbox)})
    put({"images.toml": '[limits]\nmemory = "128m"\nmax_timeout = 10'})
    language = Catalog(tmp_path).find("a")
    limits = language.limits
    assert (limits.cpus, limits.memory, limits.max_timeout) == (2, 2**27, 10)
    assert "memory, timeout" in language.warnings[0]


def test_bash_outlives_a_broken_python_table(put, tmp_path):
    put({"images.toml": "[languages.python]\nlimits = { cpus = 0 }"})
    assert Catalog(tmp_path).find("bash").image.base == "python:3.14-slim-trixie"


def test_an_installer_has_a_key_for_its_mirror_and_may_come_from_an_entry_point(
    put, tmp_path, monkeypatch
):
    put({"images.toml": '[packages]\na_registry = "https://b.invalid"'})
    with pytest.raises(ConfigError, match="unknown key 'a_registry'"):
        Catalog(tmp_path)
    put({"site/a.py": INSTALLER, "executors/a.py": WHOLE + "    installer = 'a'"})
    put({"site/a-1.dist-info/entry_points.txt": "[onyx.installers]\na = a:A"})
    put({"site/a-1.dist-info/METADATA": "Name: a"})
    monkeypatch.syspath_prepend(tmp_path / "site")
    own = Catalog(tmp_path)
    assert own.find("a").installer.site.setup(own.settings.packages).mirrors == [
        "https://b.invalid"
    ]
