"""Patterns that meet what a model or a program wrote. A quadratic one would take hours here."""

import pytest

from onyx.installer.project import commands_in
from onyx.run.request import unwrap
from onyx.run.result.ending import Ending
from onyx.run.result.hints import best_hint
from tests.support.plans import plan_for

SIZE = 2**21
STARTS = [
    "",
    "package ",
    "fatal error: ",
    "ReferenceError: ",
    "memory allocation of ",
    "fork",
    "No module named '",
]

pytestmark = pytest.mark.timeout(60)


@pytest.mark.parametrize("language", ["python", "node", "java", "cpp", "rust", "go"])
def test_hints(catalog, language):
    plan = plan_for(catalog, language)
    for start in STARTS:
        for errors in start + "1" * SIZE, f"{start}1" * (SIZE // 16):
            assert not best_hint(Ending(plan, "runtime_error", errors), catalog)


@pytest.mark.parametrize("code", ["~" * SIZE + "`", "`" * SIZE + "a`"], ids=["tildes", "ticks"])
def test_fences(code):
    assert unwrap(code) == code


@pytest.mark.parametrize("piece", ["/*", '"', '"""\\', "public ", "\n", '"\\'])
def test_javas_class_name(catalog, piece):
    assert catalog.find("java").executor.source_for(piece * (SIZE // 8)) == "Main.java"


@pytest.mark.parametrize("piece", [";=", ";a=", "\n", "(", "do a=b ;=", "; "])
def test_the_commands_of_a_script(piece):
    assert commands_in(piece * (SIZE // 16) + "\nuv") >= {"uv"}
