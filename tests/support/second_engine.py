"""A Docker engine of the tests' own, which has gVisor and may be restarted."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import docker

from onyx.backends.recipe import prepared_name
from tests.support.server import eventually

AS_ROOT = [] if sys.platform == "win32" or os.geteuid() == 0 else ["sudo", "-n"]


class Namespace:
    """A network namespace with nothing in it but loopback."""

    def __init__(self):
        hold = [*AS_ROOT, "unshare", "--net", "sh", "-c", "ip link set lo up; echo $$; exec cat"]
        self._holder = subprocess.Popen(hold, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.pid = int(self._holder.stdout.readline())
        self.enter = [*AS_ROOT, "nsenter", f"--net=/proc/{self.pid}/ns/net"]

    def shell(self, script):
        subprocess.run([*self.enter, "sh", "-ec", script], check=True)

    def close(self):
        self._holder.communicate()


class SecondEngine:
    def __init__(self, **settings):
        """The settings are added to its daemon.json."""
        self.home = Path(tempfile.mkdtemp(prefix="onyx-engine-"))
        self.url = f"unix://{self.home}/docker.sock"
        self.host = Namespace()
        """Its "host": its bridges and firewall rules never touch the real one."""
        self.env = {"DOCKER_HOST": self.url}
        gvisor = {"path": shutil.which("runsc"), "runtimeArgs": ["--network=none"]}
        # With few cores, gVisor's default way to catch system calls is too slow for a whole suite.
        traced = gvisor | {"runtimeArgs": ["--network=none", "--platform=ptrace"]}
        config = {
            "hosts": [self.url],
            "group": str(os.getgid()),
            "data-root": f"{self.home}/data",
            "exec-root": f"{self.home}/run",
            "pidfile": f"{self.home}/pid",
            "containerd-namespace": self.home.name.replace("_", "0"),
            "shutdown-timeout": 1,
            "runtimes": {"runsc": gvisor, "runsc-ptrace": traced},
        }
        (self.home / "daemon.json").write_text(json.dumps(config | settings))

    def start(self):
        command = [*self.host.enter, "dockerd", f"--config-file={self.home}/daemon.json"]
        with (self.home / "log").open("a") as log:
            self._process = subprocess.Popen(command, stdout=log, stderr=log)
        self.client = eventually(self._connect, 60)
        return self

    def stop(self):
        subprocess.run([*AS_ROOT, "kill", (self.home / "pid").read_text()], check=True)
        self._process.wait(60)

    def destroy(self):
        self.stop()
        self.host.close()
        mounts = subprocess.check_output(["findmnt", "-rno", "TARGET"], text=True).split()
        for mount in reversed(mounts):
            if Path(mount).is_relative_to(self.home):
                subprocess.run([*AS_ROOT, "umount", "--lazy", mount], capture_output=True)
        subprocess.run([*AS_ROOT, "rm", "-rf", "--one-file-system", self.home], check=True)

    def load(self, languages, helpers=()):
        names = [*map(prepared_name, [*(each.image for each in languages), *helpers])]
        if missing := [name for name in names if not self.client.images.list(name)]:
            with subprocess.Popen(["docker", "save", *missing], stdout=subprocess.PIPE) as save:
                load = ["docker", "-H", self.url, "load"]
                subprocess.run(load, stdin=save.stdout, check=True, capture_output=True)

    def _connect(self):
        assert self._process.poll() is None, (self.home / "log").read_text()[-2000:]
        with suppress(docker.errors.DockerException):
            return docker.DockerClient(self.url)
        return None
