"""Onyx as a subprocess, driven over stdio with nothing between the test and the wire."""

import itertools
import json
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from concurrent.futures import Future
from pathlib import Path

import docker
import jsonschema
import psutil

ROOT = Path(__file__).parents[2]
ONYX = [sys.executable, "-m", "onyx"]


def eventually(condition, within=30):
    """The condition's first true value."""
    deadline = time.monotonic() + within
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {within} s"
        time.sleep(0.05)
    return value


def onyx(*args, env=(), stdin="", **options):
    command = [*ONYX, *map(str, args)]
    environment = {**os.environ, **dict(env)}
    return subprocess.run(
        command, input=stdin, capture_output=True, text=True, env=environment, **options
    )


def without_burst(config):
    """Spares the many servers of a test run the sandboxes that each would start unasked."""
    if "burst" in config:
        return config
    return (
        config.replace("[pool]", "[pool]\nburst = 0")
        if "[pool]" in config
        else f"{config}\n[pool]\nburst = 0"
    )


class Reply:
    """A tool result. The structured fields are its attributes."""

    def __init__(self, raw):
        self.raw = raw
        self.error = raw.get("isError", False)
        self.text = raw["content"][0]["text"]
        self.images = [block for block in raw["content"] if block["type"] == "image"]
        vars(self).update(raw.get("structuredContent") or {})

    def __getattr__(self, name):
        raise AttributeError(f"no {name} in: {self.text}")

    def __repr__(self):
        return f"Reply({self.text[:2000]!r})"


class Process:
    """A process that runs Onyx, as the engine sees it."""

    def __init__(self, pid, env):
        self.pid, self.env = pid, env

    def containers(self, engine=None):
        """Every container of this process, in whatever state."""
        api = (engine or docker.from_env(environment=self.env)).api
        try:
            return api.containers(all=True, filters={"label": f"onyx.pid={self.pid}"})
        finally:
            api.close()

    def running(self, command, engine):
        """The id of the container in which a process has this in its command line."""
        columns = "args" if "BuildahVersion" in engine.info() else None  # Podman would run `ps`.

        def search():
            for container in self.containers(engine):
                try:
                    if command in str(engine.api.top(container["Id"], columns)["Processes"]):
                        return container["Id"]
                except docker.errors.APIError:
                    continue
            return None

        return eventually(search)


class Server(Process):
    def __init__(self, directory, config="", env=(), flags=(), command=ONYX, cwd=None, entry=None):
        """With a client's `entry`, it is started just as that says, in a bare environment."""
        directory.mkdir(parents=True, exist_ok=True)
        if config or not (directory / "images.toml").exists():
            (directory / "images.toml").write_text(without_burst(config), "utf-8")
        self._state = tempfile.TemporaryDirectory()  # So that no other test's sessions come back.
        own = {"ONYX_CONFIG_DIR": str(directory), "ONYX_STATE_DIR": self._state.name}
        self.env = {**os.environ, **own, **dict(env)}
        if entry:
            command = [entry["command"], *entry["args"]]
            self.env = {"ONYX_STATE_DIR": self._state.name, **dict(env), **entry.get("env", {})}
        self.progress = []
        self._ids, self._pending, self._writing = itertools.count(1), {}, threading.Lock()
        self._log = (directory / f"server-{uuid.uuid4().hex}.log").open("ab")
        self.process = subprocess.Popen(
            [*command, *(["serve"] * (entry is None)), *map(str, flags)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=self.env,
            cwd=cwd,
        )
        threading.Thread(target=self._listen, daemon=True).start()
        client = {"name": "tests", "version": "1"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        self.request("initialize", hello).result(60)
        self.notify("notifications/initialized")
        self.tools = self.request("tools/list", {}).result(10)["tools"]
        self.pid = self.process.pid
        if sys.platform == "win32":  # A virtual environment's python.exe starts the real one.
            self.pid = next(iter(psutil.Process(self.pid).children()), self).pid
        self._validator = jsonschema.Draft202012Validator(self.tools[0].get("outputSchema", {}))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if sys.platform == "win32":  # There `terminate` would give it no time to clean up.
            self.process.stdin.close()
        else:
            self.process.terminate()
        try:
            self.process.wait(10)
        finally:
            self.process.kill()
            self._log.close()
            self._state.cleanup()

    def run(self, language, code, **arguments):
        return self.call({"language": language, "code": code, **arguments})

    def call(self, arguments):
        """Calls again while a download goes on, as a model would."""
        for _ in range(6):
            call = self.request("tools/call", {"name": "run_code", "arguments": arguments})
            if not ((reply := self.reply(call)).error and "still downloading" in reply.text):
                break
        return reply

    def begin(self, language, code, **arguments):
        arguments = {"language": language, "code": code, **arguments}
        return self.request("tools/call", {"name": "run_code", "arguments": arguments})

    def reply(self, call, within=200):
        reply = Reply(call.result(within))
        if not reply.error:
            self._validator.validate(reply.raw.get("structuredContent"))
        assert len(json.dumps(reply.raw, ensure_ascii=False).encode()) < 1_000_000
        return reply

    def finish(self, reply):
        """Follows a job to its end, by the call that each of its results gives."""
        while getattr(reply, "status", None) == "running":
            reply = self.call(json.loads(re.search("{.*}", reply.hint)[0]))
        return reply

    def cancel(self, call):
        self.notify("notifications/cancelled", {"requestId": call.id})

    def request(self, method, params):
        call = Future()
        call.id = next(self._ids)
        self._pending[call.id] = call
        params = {**params, "_meta": {"progressToken": call.id}}
        self._write({"id": call.id, "method": method, "params": params})
        return call

    def notify(self, method, params=None):
        self._write({"method": method, "params": params or {}})

    @property
    def log(self):
        return Path(self._log.name).read_text("utf-8", "replace")

    def _write(self, message):
        with self._writing:
            self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
            self.process.stdin.flush()

    def _listen(self):
        try:
            for line in self.process.stdout:
                message = json.loads(line)  # Anything else on stdout fails every pending call.
                if message.get("method") == "notifications/progress":
                    self.progress.append(message["params"].get("message"))
                elif "result" in message:
                    self._pending.pop(message["id"]).set_result(message["result"])
                elif "error" in message:
                    self._pending.pop(message["id"]).set_exception(RuntimeError(message["error"]))
        finally:
            for call in list(self._pending.values()):
                call.set_exception(RuntimeError(f"the server went away: {self.log[-3000:]}"))
