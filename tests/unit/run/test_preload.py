import pytest

from onyx.languages.catalog import Catalog
from onyx.run.resolve.preload import preloaded_for
from tests.support.plans import plan_for

USUAL = ("numpy", "pandas", "matplotlib.pyplot")


def loaded(catalog, code, **more):
    return [spec.launcher[2:] for spec in preloaded_for(plan_for(catalog, code=code, **more))][:1]


@pytest.mark.parametrize(
    ("code", "more", "modules"),
    [
        ("import pandas", {"files": {"a.csv": ""}}, USUAL),
        ("import matplotlib\nmatplotlib.use('Agg')\nfrom matplotlib import pyplot", {}, USUAL),
        ("import numpy, seaborn\nplt.style.use('ggplot')", {}, (*USUAL, "seaborn")),
        ("import numpy", {"session": "s"}, ("numpy",)),
        ("import numpy, matplotlib", {}, ("numpy",)),
        ("'Is a.py.'\nimport pandas  # mock data\nprint('environmental')", {}, USUAL),
        ("import numpy\ngc, modules, DEBUG = 1, 2, True\nmock_data = 1", {}, USUAL),
        ("%matplotlib inline\nimport pandas", {}, USUAL),
        ("from scipy import (\n  stats,\n)", {}, ("scipy.stats",)),
        ("from sympy import *", {}, ("sympy",)),
    ],
)
def test_a_program_gets_what_it_imports(catalog, code, more, modules):
    assert loaded(catalog, code, **more) == [modules]


@pytest.mark.parametrize(
    ("code", "more"),
    [
        ("print('import pandas')", {}),
        ("import os\nos.environ['OMP_NUM_THREADS'] = '2'\nimport numpy", {}),
        ("from os import environ as e\nimport numpy", {}),
        ("import sys as s, numpy\nprint(s.modules)", {}),
        ("import os, numpy\nos.sys.path.pop()", {}),
        ("import os\nos.system('echo a >matplotlibrc; ls')\nimport numpy", {}),
        ("from sys import path\nimport numpy", {}),
        ("from unittest import mock\nimport numpy", {}),
        ("import warnings\nwarnings.simplefilter(action='error')\nimport numpy", {}),
        ("%env OMP_NUM_THREADS=2\nimport numpy", {}),
        ("import numpy\n" + "-" * 90_000 + "1", {}),
        ("import matplotlib as m\nm.use('svg')\nimport matplotlib.pyplot", {}),
        ("open('pandas.py', 'w')\nimport pandas", {}),
        ("import pandas", {"files": {"pandas.py": ""}}),
        ("import pandas", {"files": {"matplotlibrc": ""}}),
        ("import pandas", {"packages": ["numpy==2.3.*"]}),
        ("import numpy", {"cases": [{}]}),
        ("import numpy", {"version": "3.11"}),
    ],
    ids=lambda value: str(value)[:40],
)
def test_one_that_could_tell_the_difference_runs_cold(catalog, code, more):
    assert loaded(catalog, code, **more) == []


def test_a_users_list_replaces_that_list_alone(put, tmp_path):
    put({"images.toml": '[languages.python]\npreload.others = ["lxml"]'})
    found = [loaded(Catalog(tmp_path), f"import {name}") for name in ("lxml", "sympy", "numpy")]
    assert found == [[("lxml",)], [], [USUAL]]
