"""LangChain's own conformance suite, and what it leaves out."""

import re

import pytest
from deepagents import create_deep_agent
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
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


def test_an_agent_keeps_long_output_in_a_file_and_out_of_its_context(backend):
    class Scripted(GenericFakeChatModel):
        def bind_tools(self, *_, **__):
            return self

    call = {"name": "execute", "args": {"command": "seq 200000"}, "id": "long"}
    model = Scripted(messages=iter([AIMessage("", tool_calls=[call]), AIMessage("Done.")]))
    state = create_deep_agent(model, backend=backend).invoke({"messages": ["Count."]})
    said = state["messages"][-2].text
    assert len(said) < 10_000
    path = re.search(r"/large_tool_results/[\w-]+", said)[0]
    assert backend.execute(f"grep -c 123456 {path}").output == "1\n"
