"""A program gives the same results whether or not its libraries were loaded ahead."""

import json
from pathlib import Path

import pytest

from onyx.run.resolve.preload import preloaded_for
from tests.contract.test_cases import test_case as check
from tests.support.plans import plan_for
from tests.support.server import eventually

NOTEBOOK = json.loads((Path(__file__).parents[2] / "cases/notebook.json").read_text("utf-8"))
SEEDED = """
import random, sys
random.seed(1)
import numpy as np, pandas as pd, matplotlib.pyplot as plt
np.random.seed(1)
print(random.random(), np.random.rand(), plt.get_fignums(), plt.get_backend(), sys.argv)
pd.Series([1, 2]).plot()
plt.savefig("a.png")
kept = open("unclosed", "w")
kept.write("flushed at exit")
"""


def await_preloaded(server, engine):
    """Waits until a launcher that was told to load pandas has done so and is at rest."""

    def rests():
        stats = engine.api.stats(server.running("launcher.py numpy", engine), stream=False)
        return stats["cpu_stats"]["cpu_usage"] == stats["precpu_stats"]["cpu_usage"]

    eventually(rests, 60)


@pytest.mark.slow
def test_the_same_either_way(serve, engine):
    server = serve()
    cold = server.run("python", SEEDED)
    await_preloaded(server, engine)
    spare = server.running("launcher.py numpy", engine)
    warm = server.run("python", SEEDED)
    eventually(lambda: spare not in [each["Id"] for each in server.containers()])
    assert (warm.text, warm.images) == (cold.text, cold.images)
    assert "flushed at exit" in warm.text


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_the_notebook_cases_preloaded(serve, engine, catalog):
    """The contract suite runs them cold."""
    server, checked = serve("[pool]\nburst = 1"), 0
    for case in NOTEBOOK:
        if "before" not in case and preloaded_for(plan_for(catalog, **case["arguments"])):
            await_preloaded(server, engine)
            check(server, case)
            checked += 1
    assert checked >= 5
