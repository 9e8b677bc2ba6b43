"""Inspect's own self-check, and what it leaves out."""

import asyncio

import pytest
from inspect_ai.util import SandboxUserUnsupportedError
from inspect_ai.util._sandbox import self_check
from inspect_ai.util._sandbox.registry import registry_find_sandboxenv

from onyx import BadRequest

NEED_ANOTHER_USER = {"test_exec_as_user", "test_read_file_as_user", "test_write_file_as_user"}


@pytest.fixture(scope="module")
def provider():
    provider = registry_find_sandboxenv("onyx")
    asyncio.run(provider.task_init("checks", None))
    yield provider
    asyncio.run(provider.task_cleanup("checks", None, True))


@pytest.fixture
def sandbox(provider):
    environments = asyncio.run(provider.sample_init("checks", None, {}))
    yield environments["default"]
    asyncio.run(provider.sample_cleanup("checks", None, environments, False))


@pytest.mark.parametrize("name", sorted(set(self_check.__all__) - NEED_ANOTHER_USER))
def test_self_check(sandbox, name):
    asyncio.run(getattr(self_check, name)(sandbox))


@pytest.mark.parametrize("name", sorted(NEED_ANOTHER_USER))
def test_a_check_that_needs_another_user_gets_a_clear_error(sandbox, name):
    with pytest.raises(SandboxUserUnsupportedError, match="not as root"):
        asyncio.run(getattr(self_check, name)(sandbox))


def test_words_arrive_as_written_and_nothing_but_files_lasts(sandbox):
    word = "a\r\n'$(b)'\n```"
    script = ["sh", "-c", 'printf %s "$A$1"', "sh", word]
    assert asyncio.run(sandbox.exec(script, env={"A": word}, cwd="/tmp")).stdout == word * 2
    assert asyncio.run(sandbox.exec(["sh", "-c", "ls -A; echo $A$PWD"])).stdout == "/workspace\n"


@pytest.mark.parametrize("options", [{"cmd": ["no-such"]}, {"cmd": ["true"], "cwd": "no-such"}])
def test_what_is_missing_is_a_failed_result(sandbox, options):
    done = asyncio.run(sandbox.exec(**options))
    assert (done.success, "no-such" in done.stderr) == (False, True)


def test_a_wrong_language_shows_before_any_sample(provider):
    with pytest.raises(BadRequest, match="Did you mean 'node'"):
        asyncio.run(provider.task_init("other", "nod"))
