"""What the library says when no code can run. None of this reaches an engine."""

import os
from pathlib import Path

import pytest

from onyx import BadRequest, Onyx, Unavailable
from tests.support.platforms import posix_only


@pytest.fixture
def onyx(put, tmp_path, monkeypatch):
    put({"images.toml": '[limits]\ninput = "1k"', "large": bytes(1025)})
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent.sock")
    with Onyx(tmp_path) as onyx:
        yield onyx


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"timout": 1}, "Did you mean 'timeout'?"),
        ({"timeout": "1"}, "number of seconds"),
        ({"args": "ab"}, "list of strings"),
        ({"args": [1]}, "takes text, not int"),
        ({"files": {"a": Path("absent")}}, "absent in `files` cannot be read"),
        ({"files": {"a": Path()}}, "cannot be read"),
        ({"files": {"a": Path("large")}}, "over the limit of 1 KiB"),
        ({"files": {"a": Path("a\0b")}}, "cannot be read"),
        ({"session": 0}, "takes text, not int"),
        ({"files": {1: "a"}}, "maps each relative path"),
        ({"project": Path("large")}, "not a directory"),
    ],
)
def test_a_wrong_argument_is_named(onyx, options, said):
    with pytest.raises(BadRequest, match=said):
        onyx.run("python", "1", **options)


@posix_only
def test_without_an_engine_it_is_unavailable(onyx):
    with pytest.raises(Unavailable, match="Docker is not running"):
        onyx.run("python", "1")


def test_a_closed_instance_says_so(onyx):
    onyx.close()
    with pytest.raises(Unavailable, match="has been closed"):
        onyx.run("python", "1")


@posix_only
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_is_told_to_make_its_own(onyx):
    if not (child := os.fork()):
        try:
            onyx.run("python", "1")
        except Unavailable as error:
            os._exit(0 if "before a fork" in str(error) else 1)
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.parametrize(
    ("text", "said"),
    [(None, "not a directory"), ("[limit]", "unknown key"), ('[pool]\nwarm = ["x"]', "pool.warm")],
)
def test_a_broken_configuration_is_refused_at_once(put, tmp_path, text, said):
    put({"config/images.toml": text} if text else {})
    with pytest.raises(Unavailable, match=said):
        Onyx(tmp_path / "config")
