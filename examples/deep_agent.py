"""A LangChain deep agent whose files and commands are in Onyx. It needs the `deepagents` extra."""

from typing import Any, Self

from deepagents import create_deep_agent
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage

from onyx.adapters.deepagents import OnyxSandbox


class Scripted(GenericFakeChatModel):
    """Give `create_deep_agent` a real model in place of this one."""

    def bind_tools(self, *_: Any, **__: Any) -> Self:
        return self


def calling(tool: str, **arguments: str) -> AIMessage:
    return AIMessage("", tool_calls=[{"name": tool, "args": arguments, "id": tool}])


replies = [
    calling("write_file", file_path="/workspace/answer.py", content="print(6 * 7)"),
    calling("execute", command="python3 answer.py >answer.txt"),
    AIMessage("The answer is in answer.txt."),
]

with OnyxSandbox() as sandbox:
    agent = create_deep_agent(Scripted(messages=iter(replies)), backend=sandbox)
    agent.invoke({"messages": [{"role": "user", "content": "Work out 6 times 7 with a program."}]})
    print(sandbox.execute("cat answer.txt").output, end="")
