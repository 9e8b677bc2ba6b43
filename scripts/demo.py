"""Runs one program in each language through a real MCP client: demo.py [LANGUAGE...]"""

import asyncio
import sys
import time

from onyx.cli.common import chosen, load_catalog
from scripts.client import onyx_client


async def main() -> int:
    failures = 0
    async with onyx_client() as client:
        for language in chosen(load_catalog(), sys.argv[1:]):
            if not (code := language.executor.self_test):
                continue
            began = time.monotonic()
            arguments = {"language": language.name, "code": code}
            reply = await client.call_tool("run_code", arguments, raise_on_error=False)
            text = "".join(block.text for block in reply.content if block.type == "text")
            print(f"--- {language.name} ({time.monotonic() - began:.2f} s)\n{code}\n=> {text}\n")
            failures += (reply.structured_content or {}).get("stdout") != "42\n"
    print(f"{failures} failed." if failures else "Next: .venv/bin/onyx install claude-desktop")
    return failures


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
