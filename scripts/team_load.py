"""A team's load on a hosted server, which is restarted halfway. Fails on a lost or leaked file.

Each caller uploads a file, has a run turn it into another, downloads that, and adds to a session,
over and over with no pause.
"""

import argparse
import asyncio
import hashlib
import json
import os
import random
import socket
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx2
import psutil

from scripts.bench import header, row

_REVERSE = "open('out.bin', 'wb').write(open('in.bin', 'rb').read()[::-1])"
_ADD_TO_SESSION = "import glob; open('{name}', 'w').close(); print(*sorted(glob.glob('caller*')))"
_MOST_GROWTH_MB = 10


class Server:
    def __init__(self, folder: Path, callers: list[str], backend: str) -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.address = f"127.0.0.1:{probe.getsockname()[1]}"
        (folder / "tokens.toml").write_text("".join(f'{it} = "{it}"\n' for it in callers))
        config = f"[http]\ntokens = '{folder}/tokens.toml'\n[engine]\nbackend = '{backend}'"
        (folder / "images.toml").write_text(config)
        self._folder = folder

    async def start(self) -> None:
        own = dict.fromkeys(["ONYX_CONFIG_DIR", "ONYX_STATE_DIR"], str(self._folder))
        with (self._folder / "log").open("a") as log:
            command = sys.executable, "-m", "onyx", "--http", self.address
            self._process = await asyncio.create_subprocess_exec(
                *command, env=os.environ | own, stderr=log
            )

    async def stop(self) -> None:
        self._process.terminate()
        await self._process.wait()

    def megabytes(self) -> float:
        return psutil.Process(self._process.pid).memory_info().rss / 1e6

    def cpu_seconds(self) -> float:
        return sum(psutil.Process(self._process.pid).cpu_times()[:2])


class Caller:
    def __init__(self, name: str, address: str, times: dict[str, list[float]]) -> None:
        self._name, self._times, self._random = name, times, random.Random(name)
        headers = {
            "Authorization": f"Bearer {name}",
            "Accept": "application/json, text/event-stream",
        }
        self._client = httpx2.AsyncClient(
            base_url=f"http://{address}", headers=headers, timeout=200, trust_env=False
        )
        self._links: dict[str, bytes] = {}
        """The digest of what each is to give."""
        self._in_session: list[str] = []

    async def work(self, until: float, other: str) -> None:
        while time.monotonic() < until:
            name = f"{self._name}-{len(self._in_session):04}"
            content = self._random.randbytes(self._random.randrange(10**5, 2 * 10**6))
            stored = await self._send("an upload", "PUT", f"/files/{name}", content=content)
            self._links[stored.json()["url"]] = hashlib.sha256(content).digest()
            ran = await self._call("a run on it", _REVERSE, files={"in.bin": {"path": name}})
            self._links[link := ran["files"][0]["url"]] = hashlib.sha256(content[::-1]).digest()
            await self._download(link)
            ran = await self._call(
                "a call in a session", _ADD_TO_SESSION.format(name=name), session="work"
            )
            self._in_session.append(name)
            self._links[ran["files"][0]["url"]] = hashlib.sha256().digest()
            self._expect(ran["stdout"].split(), self._in_session)
            self._expect((await self._send("", "GET", f"/files/{other}-0000")).status_code, 404)

    async def check(self) -> int:
        """Sees that it has all its files and no others, and gives their number."""
        listed = (await self._send("", "GET", "/files")).json()["files"]
        self._expect(len(listed), len(self._links))
        for link in self._links:
            await self._download(link, "")
        await self._client.aclose()
        return len(listed)

    async def _download(self, link: str, step: str = "a download") -> None:
        content = (await self._send(step, "GET", link)).content
        self._expect(hashlib.sha256(content).digest(), self._links[link])

    async def _call(self, step: str, code: str, **more: object) -> Any:
        params = {"name": "run_code", "arguments": {"language": "python", "code": code, **more}}
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        while True:
            answer = await self._send(step, "POST", "/mcp", json=message)
            result = json.loads(answer.text.rpartition("\ndata: ")[2])["result"]
            if not (result.get("isError") and "Call again" in result["content"][0]["text"]):
                break
            self._times["a call that was told to call again"].append(0)
        self._expect(result.get("structuredContent", {}).get("status") or result, "ok")
        return result["structuredContent"]

    async def _send(self, step: str, method: str, url: str, **more: Any) -> httpx2.Response:
        """Sends it again while the server is away."""
        for _ in range(300):
            began = time.monotonic()
            with suppress(httpx2.TransportError):
                if (answer := await self._client.request(method, url, **more)).status_code != 503:
                    self._times[step].append(time.monotonic() - began)
                    return answer
            await asyncio.sleep(1)
        raise RuntimeError("The server did not come back.")

    def _expect(self, seen: object, wanted: object) -> None:
        if seen != wanted:
            raise RuntimeError(f"{self._name} got {seen!r} instead of {wanted!r}")


async def watch(server: Server, seconds: float) -> None:
    """Prints its memory as the time passes, and fails if that grows in the second half."""
    samples, began = [], time.monotonic()
    while time.monotonic() - began < seconds:
        await asyncio.sleep(1)
        samples.append(server.megabytes())
    fifth = len(samples) // 5
    medians = [statistics.median(samples[n * fifth : (n + 1) * fifth]) for n in range(5)]
    print(
        f"Resident MB in each fifth: {', '.join(f'{each:.0f}' for each in medians)}, and at most "
        f"{max(samples):.0f}. The server used {server.cpu_seconds() / seconds:.2f} of a core."
    )
    if medians[-1] - medians[2] > _MOST_GROWTH_MB:
        raise RuntimeError("The server's memory is growing.")


async def main(options: argparse.Namespace, folder: Path) -> None:
    names = [f"caller{number:02}" for number in range(options.callers)]
    server, times = Server(folder, names, options.backend), defaultdict[str, list[float]](list)
    callers = [Caller(name, server.address, times) for name in names]

    async def restart_halfway() -> None:
        await watch(server, options.seconds / 2)
        await server.stop()
        await server.start()
        await watch(server, until - time.monotonic())

    await server.start()
    try:
        until = time.monotonic() + options.seconds
        working = (each.work(until, names[n - 1]) for n, each in enumerate(callers))
        await asyncio.gather(restart_halfway(), *working)
        print(f"All {sum([await each.check() for each in callers]):,} files are whole.")
    finally:
        await server.stop()
    header("step", "times", "median, ms", "p95, ms")
    for step in filter(None, times):
        ordered = sorted(times[step])
        median, p95 = (ordered[int(share * len(ordered))] for share in (0.5, 0.95))
        row(step, f"{len(ordered):,}", f"{1000 * median:.0f}", f"{1000 * p95:.0f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--callers", type=int, default=20)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--backend", default="docker")
    with tempfile.TemporaryDirectory() as temporary:
        asyncio.run(main(parser.parse_args(), Path(temporary)))
