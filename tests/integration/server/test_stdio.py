import asyncio
import json
import sys

import pytest
from fastmcp import Client
from fastmcp.client.transports import StdioTransport


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_a_real_client_on_each_protocol(server, mode, tmp_path):
    (tmp_path / ".env").write_bytes(b"\xff\xfe not UTF-8")

    async def talk():
        command = ["-m", "onyx"]
        transport = StdioTransport(
            sys.executable, command, server.env, str(tmp_path), keep_alive=False
        )
        async with Client(transport, mode=mode) as client:
            good = await client.call_tool("run_code", {"language": "py", "code": "print(1); 2"})
            bad = await client.call_tool("run_code", {"code": "1"}, raise_on_error=False)
            return client.protocol_version, await client.list_tools(), good, bad

    version, [tool], good, bad = asyncio.run(talk())
    assert (version >= "2026") == (mode == "auto")
    assert (tool.name, tool.annotations.open_world_hint) == ("run_code", False)
    assert good.content[0].text == "Ran successfully.\n[stdout]\n1\n[value]\n2"
    assert (good.structured_content["stdout"], good.structured_content["value"]) == ("1\n", "2")
    assert bad.is_error


def test_the_description_is_small_and_names_the_languages(server, catalog):
    [tool] = server.tools
    assert len(tool["description"]) < 2000
    assert len((tool["description"] + json.dumps(tool["inputSchema"])).encode()) < 4000
    assert tool["inputSchema"]["required"] == ["language", "code"]
    assert tool["inputSchema"]["properties"]["language"]["enum"] == [each.name for each in catalog]
    assert "gcc 14 or 12" in tool["description"]


def test_logs_have_an_id_for_each_run_and_none_of_the_call(serve):
    server = serve()
    server.run("python", "print('hunter2')", stdin="hunter2", args=["hunter2"])
    server.run("c", "hunter2")
    server.run("python", "hunter2", timeout="hunter2")
    runs = [line for line in map(json.loads, server.log.splitlines()) if line["event"] == "run"]
    assert [run["status"] for run in runs] == ["ok", "compile_error"]
    assert runs[0]["run"] != runs[1]["run"]
    assert "hunter2" not in server.log


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"language": None}, "`language` is required"),
        ({"language": "javscript"}, "Did you mean 'javascript'"),
        ({"code": "```\n```"}, "`code` is empty"),
        ({"code": ["1"]}, "`code` takes text"),
        ({"code": "#" * (2**20 + 1)}, "the limit is 1 MiB"),
        ({"stdin": "é" * (2**24 + 1)}, "the limit is 32 MiB"),
        ({"args": "a b"}, "list of strings"),
        ({"args": ["\0"]}, "NUL"),
        ({"args": ["a" * 200_000]}, "the limit is 100 KiB"),
        ({"timeout": 0}, "above 0"),
        ({"timeout": "NaN"}, "above 0"),
        ({"timeout": "soon"}, "above 0"),
        ({"timeuot": 1}, "Did you mean 'timeout'"),
    ],
    ids=range(13),
)
def test_a_bad_request_is_refused_with_its_cause(server, arguments, cause):
    reply = server.call({"language": "python", "code": "1", **arguments})
    assert reply.error
    assert cause in reply.text
    assert reply.text.endswith("Your code did not run.")


def test_arguments_as_clients_mangle_them(server):
    reply = server.run("bash", 'cat; echo " $@"', stdin=5, args='[1, true, "x"]', timeout="null")
    assert reply.stdout == "5 1 true x\n"
