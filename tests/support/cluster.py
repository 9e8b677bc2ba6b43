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


def apply(kind, metadata, spec, api="v1"):
    manifest = json.dumps({"apiVersion": api, "kind": kind, "metadata": metadata, "spec": spec})
    subprocess.run(["kubectl", "apply", "-f-"], input=manifest.encode(), check=True)


def lend_volume(namespace, claim, folder):
    """Binds the claim to a folder of this host's, unless the cluster makes volumes itself."""
    if kubectl("get", "storageclass", "-o", "name"):
        return None
    (folder / claim).mkdir()
    any_node = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "Exists"}]}
    spec = {
        "accessModes": ["ReadWriteOnce"],
        "capacity": {"storage": "1Ti"},
        "claimRef": {"namespace": namespace, "name": claim},
        "local": {"path": str(folder / claim)},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [any_node]}},
    }
    apply("PersistentVolume", {"name": f"{namespace}-{claim}"}, spec)
    # A change has the claim looked at now, instead of in some seconds.
    kubectl("-n", namespace, "annotate", f"pvc/{claim}", "lent=yes")
    kubectl("-n", namespace, "wait", "--for=jsonpath={.status.phase}=Bound", f"pvc/{claim}")
    return f"{namespace}-{claim}"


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
    volumes = [
        lend_volume(name, claim, folder) for claim in ("onyx-packages", "onyx-packages-index")
    ]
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

    def new_cache():
        """Makes the claims for a package cache of a test's own, and gives its name."""
        cache = f"cache-{uuid.uuid4().hex[:8]}"
        for claim in cache, f"{cache}-index":
            spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "8Gi"}}}
            apply("PersistentVolumeClaim", {"name": claim, "namespace": name}, spec)
            volumes.append(lend_volume(name, claim, folder))
        return cache

    yield SimpleNamespace(name=name, env=env, pods=pods, overlay=folder, new_cache=new_cache)
    kubectl("delete", "namespace", name, "--wait=false")
    for volume in filter(None, volumes):
        kubectl("delete", "persistentvolume", volume, "--wait=false")
