"""The base's own Deployment. It needs .ci/cluster, which can take an image from this host."""

import json
import re
import subprocess
from contextlib import contextmanager

import pytest
import requests

from tests.support.cluster import kubectl, lend_volume
from tests.support.server import ROOT
from tests.support.web import ONE, TWO, bearer, post, reply_of

IMAGE = "localhost/onyx/server:latest"


@pytest.fixture
def here(namespace, server_base, tmp_path):
    """kubectl in the namespace, once that has a server."""
    if "/open" not in kubectl("get", "runtimeclass", "-o", "name"):
        pytest.skip("Only .ci/cluster can be given the server's image.")
    build = ["-f", "deploy/Dockerfile", "--build-arg", f"BASE={server_base}", "-t", IMAGE, "."]
    subprocess.run(["docker", "build", "--quiet", *build], cwd=ROOT, check=True)
    subprocess.run([ROOT / ".ci/cluster", "load", IMAGE], check=True)

    def here(*args):
        return kubectl("-n", namespace.name, *args)

    volume = lend_volume(namespace.name, "onyx-state", tmp_path)
    keys = f'--from-literal=tokens=one = "{ONE}"', f"--from-literal=token={TWO}"
    here("create", "secret", "generic", "onyx", *keys)
    # That cluster routes no Service, so the pod is given the API server's own address.
    [api] = json.loads(kubectl("get", "endpointslice", "-o", "json"))["items"]
    host, port = api["endpoints"][0]["addresses"][0], api["ports"][0]["port"]
    address = f"KUBERNETES_SERVICE_HOST={host}", f"KUBERNETES_SERVICE_PORT={port}"
    here("set", "env", "deployment/onyx", *address)
    change = {"spec": {"replicas": 1, "template": {"spec": {"runtimeClassName": "open"}}}}
    here("patch", "deployment/onyx", "--patch", json.dumps(change))
    yield here
    here("scale", "deployment/onyx", "--replicas=0")
    kubectl("delete", "persistentvolume", volume, "--wait=false")


@contextmanager
def reached(here, namespace):
    """The server's address on this host."""
    here("rollout", "status", "deployment/onyx", "--timeout=120s")
    command = ["kubectl", "-n", namespace.name, "port-forward", "deployment/onyx", ":8000"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as forward:
        try:
            yield "http://" + re.search(r"127\S+", forward.stdout.readline())[0]
        finally:
            forward.terminate()


@pytest.mark.slow
def test_files_links_and_sessions_outlast_the_servers_pod(here, namespace):
    with reached(here, namespace) as first:
        requests.put(f"{first}/files/in.txt", b"abc", headers=bearer(ONE), timeout=20)
        code, files = "open('out.txt', 'w').write(open('a').read() * 2)", {"a": {"path": "in.txt"}}
        [made] = reply_of(post(first, bearer(ONE), code=code, files=files, session="s")).files
        of_another = requests.get(f"{first}/files/in.txt", headers=bearer(TWO), timeout=20)
        assert of_another.status_code == 404  # The secret's other key is a caller of its own.
    here("rollout", "restart", "deployment/onyx")
    with reached(here, namespace) as second:
        assert requests.get(made["url"].replace(first, second), timeout=20).content == b"abcabc"
        again = post(second, bearer(ONE), code="open('out.txt').read()", session="s")
        assert reply_of(again).value == "'abcabc'"
