"""The Makefile's set-up script, on a real Debian with no Docker and no root: a sandbox."""

import pytest

from tests.support.server import ROOT


def set_up_engine(server, state, answer="", language="bash"):
    files = {
        "setup.sh": (ROOT / "scripts/setup.sh").read_text(),
        ".venv/bin/python": f"#!/bin/sh\necho {state}",
        "bin/sudo": '#!/bin/sh\necho "$@" >>asked; exit 1',
        "bin/apt-get": "#!/bin/sh\nexit 1",
    }
    code = "PATH=$PWD/bin:$PATH sh setup.sh engine"
    return server.run(language, code, files=files, stdin=answer)


def test_an_engine_that_answers_is_left_alone(server):
    assert set_up_engine(server, "up").text == "Ran successfully."


@pytest.mark.parametrize("answer", ["", "n\n"])
def test_sudo_is_not_used_without_a_yes(server, answer):
    reply = set_up_engine(server, "down", answer)
    assert (reply.exit_code, reply.files) == (1, [])
    assert "About to install Docker" in reply.stderr
    assert "Nothing was changed" in reply.stderr


def test_after_a_yes_docker_is_installed_through_sudo(server):
    [asked] = set_up_engine(server, "down", "y\n").files
    assert "apt-get install" in asked["text"]
    assert "docker.io" in asked["text"]


def test_elsewhere_it_says_what_to_install(serve, busybox):
    table = f'[languages.ash]\nimage = "{busybox()}"\nsource = "x"\nrun = ["sh", "x"]'
    reply = set_up_engine(serve(table), "down", language="ash")
    assert (reply.exit_code, reply.files) == (1, [])
    assert reply.stderr.startswith("onyx: Install and start Docker")
