"""LangChain's own conformance suite, and what it leaves out."""

import pytest
from langchain_tests.integration_tests import SandboxIntegrationTests

from onyx.adapters.deepagents import OnyxSandbox

# These contradict deepagents' own BaseSandbox, whatever runs its commands.
CONTRADICTED = {
    "test_write_existing_file_fails",
    "test_glob",
    "test_glob_basic_pattern",
    "test_glob_hidden_files_explicitly",
    "test_glob_with_character_class",
    "test_glob_with_directories",
    "test_glob_with_question_mark",
}


@pytest.fixture(scope="module")
def backend():
    with OnyxSandbox() as backend:
        yield backend


class TestConformance(SandboxIntegrationTests):
    @pytest.fixture(scope="class")
    def sandbox(self, backend):
        return backend

    @pytest.fixture(autouse=True)
    def expect_contradictions(self, request):
        if request.node.name in CONTRADICTED:
            request.node.add_marker(pytest.mark.xfail(strict=True, raises=AssertionError))


def test_a_command_arrives_as_written_and_finds_no_script_of_onyxs(backend):
    done = backend.execute("ls -A; printf 'a\r\n'; echo b >&2; echo c; exit 3")
    assert (done.output, done.exit_code) == ("a\r\nb\nc\n", 3)


def test_a_timeout_keeps_the_output_and_the_sandbox(backend):
    done = backend.execute("echo 42 >/tmp/kept; echo before; sleep 30", timeout=1)
    assert (done.output.startswith("before\n\nTimed out"), done.exit_code) == (True, 124)
    assert backend.download_files(["/tmp/kept"])[0].content == b"42\n"


def test_the_root_cannot_be_written(backend):
    assert backend.upload_files([("/app/a.py", b"")])[0].error == "permission_denied"
