"""The benchmark's rows for packages. They use the public registries, or the host's way to them."""

import asyncio
import json
import os
import subprocess
import tempfile
import threading
import time
import uuid
import zipfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, NamedTuple

from fastmcp import Client

from onyx.backends.recipe import extended_name
from onyx.languages.catalog import Catalog
from scripts.client import onyx_client, peak_memory, server_process
from scripts.real_work import by_turns


class Work(NamedTuple):
    language: str
    files: dict[str, str]
    bare: str
    """Gets what Onyx gets ready."""
    test: str


_NODE = {"express": "4.21.2", "jest": "29.7.0", "typescript": "5.6.3"}
_CRATES = 'serde = { version = "1", features = ["derive"] }\nserde_json = "1"\nregex = "1"'
WORK = {
    "pip": Work(
        "python",
        {"requirements.txt": "django==5.2\nsqlalchemy==2.0.40\nrich==14.0.0\nhttpx==0.28.1"},
        "pip install --user --break-system-packages -r requirements.txt",
        "python -c 'import django'",
    ),
    "npm": Work(
        "node",
        {
            "package.json": json.dumps({"dependencies": _NODE, "scripts": {"test": "jest"}}),
            "a.test.js": "test('a', () => { require('express') })",
        },
        "npm install --no-audit",
        "npm test",
    ),
    "Cargo": Work(
        "rust",
        {
            "Cargo.toml": f'[package]\nname = "a"\nedition = "2021"\n[dependencies]\n{_CRATES}',
            "src/lib.rs": "#[test] fn a() { serde_json::json!(1); }",
        },
        "CARGO_INCREMENTAL=0 CARGO_PROFILE_DEV_DEBUG=0 cargo test --no-run",
        "cargo test --lib",
    ),
}


@asynccontextmanager
async def with_an_empty_cache(settings: str = "") -> AsyncIterator[Client[Any]]:
    volume = f"onyx-bench-{uuid.uuid4().hex[:8]}"
    with tempfile.TemporaryDirectory() as folder:
        config = f'[pool]\nburst = 0\n[packages]\nvolume = "{volume}"\n{settings}'
        await asyncio.to_thread(Path(folder, "images.toml").write_text, config)
        try:
            async with onyx_client(ONYX_CONFIG_DIR=folder) as client:
                await timed(client, language="bash", code="true")
                yield client
        finally:
            remove = ["docker", "volume", "rm", "--force", volume, f"{volume}-index"]
            await asyncio.to_thread(subprocess.run, remove, capture_output=True)


async def timed(client: Client[Any], **arguments: object) -> float:
    began = time.perf_counter()
    reply = await client.call_tool_mcp("run_code", arguments)
    while "call again in" in str(reply.content):  # The download goes on.
        reply = await client.call_tool_mcp("run_code", arguments)
    if (reply.structured_content or {}).get("status") != "ok":
        raise SystemExit(f"{arguments} failed: {reply.content}")
    return 1000 * (time.perf_counter() - began)


async def in_project(client: Client[Any], work: Work, code: str) -> float:
    call = {"language": work.language, "files": work.files, "packages": ["."], "shell": True}
    return await timed(client, code=code, **call)


async def first_fetch(work: Work) -> float:
    async with with_an_empty_cache() as client:
        return await in_project(client, work, "true")


async def bare_tool(work: Work) -> float:
    """The tool's own time, in the same toolchain, with the host's network and certificates."""
    bundle = os.environ.get("SSL_CERT_FILE", "/etc/ssl/certs/ca-certificates.crt")
    trusting = [
        f"-e{name}=/ca.pem" for name in ("PIP_CERT", "NODE_EXTRA_CA_CERTS", "CARGO_HTTP_CAINFO")
    ]
    writes = (
        f"mkdir -p $(dirname {path}); cat >{path} <<'END'\n{text}\nEND\n"
        for path, text in work.files.items()
    )
    script = f"{''.join(writes)}TIMEFORMAT=%R; time {{ {work.bare}; }} &>/dev/null"
    options = "--rm --network=host --cpus=2 --tmpfs=/tmp:exec --workdir=/tmp/w -eHOME=/tmp".split()  # noqa: SIM905
    image = extended_name(Catalog().find(work.language).image)
    command = [
        "docker",
        "run",
        *options,
        f"-v{bundle}:/ca.pem:ro",
        *trusting,
        image,
        "bash",
        "-c",
        script,
    ]
    done = await asyncio.to_thread(subprocess.run, command, capture_output=True, check=True)
    return 1000 * float(done.stderr)


async def rows(rounds: int) -> AsyncIterator[tuple[str, float, float, float]]:
    """For each tool: a first call, the bare tool, and a later fresh call that runs the tests."""
    for name, work in WORK.items():
        first, bare = await by_turns(
            rounds, 1, partial(first_fetch, work), partial(bare_tool, work)
        )
        async with with_an_empty_cache() as client:
            await in_project(client, work, work.test)
            [later] = await by_turns(rounds, 2, partial(in_project, client, work, work.test))
        yield name, first, bare, later


async def named_calls(rounds: int, pause: float) -> list[float]:
    """A Python call with a cached set, and one with none."""
    async with with_an_empty_cache() as client:
        plain = partial(timed, client, language="python", code="1")
        await (cached := partial(plain, packages=["inflection"]))()
        return await by_turns(rounds, pause, cached, plain)


async def growth_for_a_large_set() -> float:
    """The megabytes that fetching 500 MB, and playing them back, add to the server's peak."""
    with tempfile.TemporaryDirectory() as folder:
        await asyncio.to_thread(_publish_large_wheel, Path(folder))
        handler = partial(_QuietHandler, directory=folder)
        with ThreadingHTTPServer(("127.0.0.1", 0), handler) as index:
            threading.Thread(target=index.serve_forever, daemon=True).start()
            settings = (
                f'pip_index = "http://127.0.0.1:{index.server_port}"\n[limits]\ndisk = "1GiB"'
            )
            async with with_an_empty_cache(settings) as client:
                before = peak_memory(server := server_process())
                code = "pip download --no-cache-dir --dest=/tmp/.large large"
                await timed(client, language="bash", code=code, packages=["large"])
                return peak_memory(server) - before


class _QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_: Any) -> None:
        return


def _publish_large_wheel(index: Path) -> None:
    (index / "large").mkdir()
    with zipfile.ZipFile(index / "large/large-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("large.bin", bytes(500 * 10**6))
        wheel.writestr(
            "large-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: large\nVersion: 1"
        )
        wheel.writestr("large-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        wheel.writestr("large-1.dist-info/RECORD", "")
