"""A namespace made from the kustomize base, and a KUBECONFIG with no more than its RBAC."""

import json
import os
import subprocess
import uuid
from types import SimpleNamespace

import pytest

from tests.support.server import ROOT


def kubectl(*args):
    return subprocess.check_output(["kubectl", *map(str, args)], text=True)


@pytest.fixture(scope="session")
def namespace(tmp_path_factory):
    folder, name = tmp_path_factory.mktemp("overlay"), f"onyx-test-{uuid.uuid4().hex[:8]}"
    overlay = {
        "namespace": name,
        "resources": [os.path.relpath(ROOT / "deploy/kubernetes", folder)],
        "replicas": [{"name": "onyx", "count": 0}],  # The servers under test run on this host.
    }
    (folder / "kustomization.yaml").write_text(json.dumps(overlay))
    kubectl("apply", "--warnings-as-errors", "-k", folder)
    kubectl("-n", name, "wait", "--for=create", "serviceaccount/default")
    kubectl("-n", name, "wait", "--for=jsonpath={.status.used.pods}=0", "quota/onyx")
    config = json.loads(kubectl("config", "view", "--minify", "--flatten", "-o", "json"))
    config["users"][0]["user"] = {"token": kubectl("-n", name, "create", "token", "onyx").strip()}
    config["contexts"][0]["context"]["namespace"] = name
    (folder / "config").write_text(json.dumps(config))

    def pods(server):
        selector = f"onyx.pid={server.process.pid}"
        return json.loads(kubectl("-n", name, "get", "pods", "-l", selector, "-o", "json"))["items"]

    env = {"KUBECONFIG": str(folder / "config"), "DOCKER_HOST": "unix:///absent"}
    yield SimpleNamespace(name=name, env=env, pods=pods, overlay=folder)
    kubectl("delete", "namespace", name, "--wait=false")
