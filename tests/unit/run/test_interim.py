"""Which code waits for the programs for documents, while those are still being downloaded."""

import asyncio

import pytest

from onyx.run.resolve import Earlier, Resolver


@pytest.mark.parametrize(
    ("code", "waits"),
    [
        ("dot = -A @ b  # The dot product.", False),
        ("figure.add_hline(1, line_dash='dot')", False),
        ("!dot -Tpng a.gv -o a.png", True),
        ("os.system('dot a.gv -Tsvg')", True),
        ("subprocess.run([\n    'dot',\n    '-Tpng',\n])", True),
        ("print('dot product', shutil.which('ls'))", False),
        ("shutil.which('dot')", True),
        ("!soffice --version", True),
    ],
)
def test_only_code_that_means_one_of_them_waits(catalog, code, waits):
    chosen = Resolver(catalog, None).at_hand(catalog.find("python"), code, Earlier(is_interim=True))
    assert asyncio.run(chosen).is_interim != waits
