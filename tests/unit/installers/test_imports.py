import sys

import pytest

from onyx.installer.names import parse
from onyx.model import BadRequest
from tests.support.installers import INSTALLERS

PIP, NPM = INSTALLERS["pip"], INSTALLERS["npm"]


def known(installer, code, script=False):
    return sorted(
        set(installer.imports.found(code, script=script)) & installer.imports.providers.keys()
    )


@pytest.mark.parametrize(
    ("code", "names"),
    [
        ("import os, cv2 as c, yaml.nodes", ["cv2", "yaml"]),
        ("def f():\n    from sklearn.svm import SVC", ["sklearn"]),
        ("try: import ujson\nexcept ImportError: pass; import rich", ["rich", "ujson"]),
        ("from google.protobuf import message", ["google.protobuf"]),
        ("from . import yaml\nfrom .docx import a\nfrom mine import cv2", []),
        ("# import cv2\ns = '''\nimport yaml\n'''\nt = 'a; import rich'", []),
        ("!echo it's\nimport cv2", ["IPython", "cv2"]),
        ("%time x = 7 % 3", ["IPython"]),
        ("x = 7 %y != 1", []),
    ],
)
def test_pythons_imports_are_found_in_code_and_not_in_text(code, names):
    assert known(PIP, code) == names


@pytest.mark.parametrize(
    ("code", "names"),
    [
        ("const d = require('dayjs'), f = require(\"lodash/fp\")", ["dayjs", "lodash"]),
        ("import {\n a } from '@faker-js/faker'\nawait import(`zod`)", ["@faker-js/faker", "zod"]),
        ("import 'reflect-metadata'; export * from 'uuid'", ["reflect-metadata", "uuid"]),
        ("// require('dayjs')\n/* import 'zod' */ s = \"require('uuid')\"", []),
        ("import type { A } from 'zod'; require('./dayjs'); require('node:fs')", []),
    ],
)
def test_nodes_imports_are_found_in_code_and_not_in_text(code, names):
    assert known(NPM, code) == names


def test_a_script_quotes_its_code():
    assert known(PIP, "python3 -c 'import cv2'\npython3 <<E\nimport yaml\nE", True) == [
        "cv2",
        "yaml",
    ]
    assert known(NPM, "node -e \"require('dayjs')\"", True) == ["dayjs"]


@pytest.mark.parametrize(
    ("code", "specs"),
    [
        ("!pip install -q -U a 'b>=1' c[d]  # why", ["a", "b>=1", "c[d]"]),
        ("if x:\n    %pip install a \\\n  b > /dev/null 2>&1", ["a", "b"]),
        ("!{sys.executable} -m pip install a && pip3 install b | tail -1", ["a", "b"]),
        ("!pip install -U pip 'a;os_name<\"z\"'\n!echo 'pip install b'", ['a;os_name<"z"']),
        ("x = (10\n% 3)  # pip install a", []),
        ("s = '''\n!pip install a\n'''\n# !pip install b", []),
        ('# /// script\n# dependencies = [\n#   "a<2",\n# ]\n#\n# ///\n', ["a<2"]),
        ('s = """\n# /// script\n# dependencies = ["a"]\n# ///\n"""', []),
    ],
)
def test_what_the_code_declares(code, specs):
    assert PIP.imports.declared(code) == specs


@pytest.mark.parametrize("code", ["!pip install 'a", "# /// script\n# dependencies = 1\n# ///"])
def test_a_declaration_that_cannot_be_read_is_refused(code):
    with pytest.raises(BadRequest):
        PIP.imports.declared(code)


def test_an_import_name_means_its_package():
    specs = parse(PIP, ["sklearn>=1", "PIL", "bs4==0.0.2", "jwt", "a; python_version < '3.12'"])
    assert list(specs) == ["scikit-learn", "pillow", "bs4", "pyjwt", "a"]
    assert specs["scikit-learn"] == "scikit-learn>=1"
    assert parse(NPM, ["csv-parse/sync"]) == {"csv-parse": "csv-parse"}


@pytest.mark.parametrize("installer", INSTALLERS.values(), ids=INSTALLERS)
def test_the_table_has_many_names_that_mean_themselves(installer):
    assert len(installer.imports.providers) > (300 if installer in (PIP, NPM) else 40)
    for first, *_ in installer.imports.providers.values():
        assert parse(installer, [first]) == {first: installer.imports.usual(first)}


def test_a_standard_module_is_fetched_only_for_a_python_that_has_dropped_it():
    imports = PIP.imports
    assert imports.providers.keys() & sys.stdlib_module_names <= imports.table["dropped"].keys()
    has = {
        v: [n for n in ("imp", "cgi") if imports.is_built_in(n, v)]
        for v in ("3.11", "3.12", "3.14")
    }
    assert has == {"3.11": ["imp", "cgi"], "3.12": ["cgi"], "3.14": []}
    assert parse(PIP, ["pkg_resources"]) == {"setuptools": "setuptools<81"}


@pytest.mark.timeout(60)
@pytest.mark.parametrize("installer", INSTALLERS.values(), ids=INSTALLERS)
@pytest.mark.parametrize(
    "piece", ["'", '"""', "/*", "import ", "from ", " ", "`", "!pip install\n", "# /// script\n"]
)
def test_finding_them_takes_linear_time(installer, piece):
    code = piece * (2**20 // len(piece))
    found = {*known(installer, code), *known(installer, code, True)}
    assert (found - {"IPython"}, installer.imports.declared(code)) == (set(), [])


@pytest.mark.parametrize(
    ("installer", "code", "names"),
    [
        (
            "cargo",
            "use rand::Rng;\n#[tokio::main] fn f() { serde_json::json!(1); }",
            ["rand", "serde_json", "tokio"],
        ),
        (
            "cargo",
            'use std::num; mod log {} // use rand;\nfn f() { num::a(); log::b("hex::c") }',
            [],
        ),
        (
            "go",
            'import (\n\t"fmt"\n\ta "github.com/stretchr/testify/assert"\n)',
            ["github.com/stretchr/testify"],
        ),
        ("go", 'import "github.com/google/uuid/v9"\n// import "gopkg.in/yaml.v3"', []),
        ("maven", "import static org.junit.jupiter.api.Assertions.*;", ["org.junit.jupiter"]),
        ("maven", "import org.junit.Test; /* import org.json.*; */", ["org.junit"]),
    ],
)
def test_the_compiled_languages_imports(installer, code, names):
    assert known(INSTALLERS[installer], code) == names
