"""Onyx as a subprocess that serves HTTP on loopback."""

import json
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import requests

from tests.support.server import ONYX, Process, Reply, eventually, without_burst

ONE, TWO = "secret-of-one", "secret-of-two"


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def post(url, headers, language="python", code="6 * 7", *, stream=False, chunked=False, **more):
    """A call on the older protocol."""
    arguments = {"language": language, "code": code, **more}
    params = {"name": "run_code", "arguments": arguments}
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    kinds = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
    body = json.dumps(message).encode()
    data = iter([body]) if chunked else body
    return requests.post(f"{url}/mcp", data, headers=kinds | headers, stream=stream, timeout=60)


def reply_of(response):
    assert response.status_code == 200, response.text
    return Reply(
        json.loads(re.findall(rb"^data: (.*)", response.content, re.MULTILINE)[-1])["result"]
    )


class Web(Process):
    def __init__(self, directory, config, env, flags):
        directory.mkdir(exist_ok=True)
        (directory / "images.toml").write_text(without_burst(config))
        own = {"ONYX_CONFIG_DIR": str(directory), "ONYX_STATE_DIR": str(directory / "state")}
        self.env = {**os.environ, "ONYX_TOKEN": "", "ONYX_TOKENS": "", **own, **env}
        self._log, self._threads = directory / "log", ThreadPoolExecutor(16)
        with self._log.open("w") as log:
            command = [*ONYX, "--http", "127.0.0.1:0", *map(str, flags)]
            self.process = subprocess.Popen(command, env=self.env, stderr=log)
        self.pid = self.process.pid
        port = eventually(lambda: re.search(r'"port": (\d+)', self.log))[1]
        self.url = f"http://127.0.0.1:{port}"

    @property
    def log(self):
        return self._log.read_text()

    def get(self, path, **headers):
        return requests.get(self.url + path, headers=headers, timeout=20)

    def file(self, method, name, token=ONE, **more):
        return requests.request(
            method, f"{self.url}/files/{quote(name)}", headers=bearer(token), timeout=60, **more
        )

    def names(self, token=ONE):
        listing = self.get("/files", Accept="application/json", **bearer(token)).json()
        return [each["name"] for each in listing["files"]]

    def status(self, headers):
        return post(self.url, headers).status_code

    def run(self, token, *args, **more):
        return reply_of(post(self.url, bearer(token), *args, **more))

    def begin(self, *args, **more):
        return self._threads.submit(self.run, *args, **more)

    def close(self):
        self.process.kill()
        self.process.wait()
