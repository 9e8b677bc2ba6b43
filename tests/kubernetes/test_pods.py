import asyncio
import json
from contextlib import closing, suppress
from pathlib import Path

import psutil
import pytest

from onyx import Onyx
from onyx.api.service import backend_for
from onyx.backends.kubernetes.proof import COMMAND, process_cap
from onyx.languages.catalog import Catalog
from tests.support.cluster import apply, kubectl
from tests.support.containers import HOLD, SIGNAL, sacrifice
from tests.support.server import eventually, onyx
from tests.support.web import Web

WARM = '[pool]\nwarm = ["python"]\n'


@pytest.fixture
def start(serve, namespace):
    return lambda config="", env=(): serve(
        config, env=namespace.env | dict(env), flags=["--backend", "kubernetes"]
    )


def spare(namespace, server):
    def is_spare(pod):
        is_probe = pod["spec"]["containers"][0]["command"][0] == "python3"
        return pod["status"]["phase"] == "Running" and not is_probe

    def settled():
        pods = namespace.pods(server)
        return [*map(is_spare, pods)] == [True] and pods[0]

    return eventually(settled, 40)


def name(pod):
    return pod["metadata"]["name"]


def begin(server, namespace, pod, code):
    """Returns the call once its program runs in this pod."""
    call = server.begin("python", f"open('/tmp/begun', 'w').close()\n{code}", timeout=100)
    wait = "until [ -e /tmp/begun ]; do sleep 0.05; done"
    kubectl("-n", namespace.name, "exec", name(pod), "--", "timeout", 30, "sh", "-c", wait)
    return call


def test_a_pod_is_locked_down_and_serves_once(start, namespace):
    server = start(WARM)
    first = spare(namespace, server)
    assert first["spec"]["activeDeadlineSeconds"] == 3600 + 14400  # With a session's idle time.
    assert '"process_cap": ' in server.log
    code = """
import os
status = dict(line.split(":\\t", 1) for line in open("/proc/self/status"))
print(os.getuid(), *(status[key].strip().lstrip("0") or 0 for key in ("CapBnd", "NoNewPrivs", "Seccomp")))
print(os.statvfs("/").f_flag & os.ST_RDONLY, os.path.exists("/var/run/secrets"))
print([line.split()[1] for line in open("/proc/mounts") if line[0] == "/" and os.access(line.split()[1], os.W_OK)])
"""  # noqa: E501
    assert server.run("python", code).stdout == "1000 0 1 2\n1 False\n[]\n"
    eventually(lambda: name(first) not in map(name, namespace.pods(server)))
    assert server.run("python", "git init -q && git status", shell=True).status == "ok"


def test_replicas_leave_each_other_alone_and_a_dead_ones_pods_end(start, namespace):
    first = start(WARM)
    pod = spare(namespace, first)
    second = start(WARM)
    spare(namespace, second)
    assert name(spare(namespace, first)) == name(pod)
    second.process.terminate()
    assert second.process.wait(10) == 0
    assert (namespace.pods(second), len(namespace.pods(first))) == ([], 1)

    begin(first, namespace, pod, "import os\nwhile True: os.kill(1, 19)")
    first.process.kill()
    eventually(lambda: namespace.pods(first)[0]["status"]["phase"] != "Running", 15)
    start()
    eventually(lambda: not namespace.pods(first), 40)


def test_a_pod_deleted_mid_run_is_an_unknown_outcome(start, namespace):
    server = start(WARM)
    pod = spare(namespace, server)
    call = begin(server, namespace, pod, "import time; time.sleep(77)")
    kubectl("-n", namespace.name, "delete", "pod", name(pod), "--wait=false")
    assert "outcome is unknown" in server.reply(call, within=20).text


def test_a_pod_that_the_memory_cap_ends_whole_is_out_of_memory(start, namespace):
    """On cgroup v2 the kubelet sees to that. On a node that is this host, the test does."""
    server = start(WARM)
    pod = spare(namespace, server)
    call = begin(server, namespace, pod, f"import os; os.system({f'{HOLD}; tail /dev/zero'!r})")
    for process in psutil.process_iter(["cmdline"]):
        with suppress(OSError):
            is_driver = process.info["cmdline"] == ["/onyx/sh", "/onyx/driver"]
            if is_driver and Path(f"/proc/{process.pid}/root/tmp/begun").exists():
                sacrifice(process.pid)
    release = f"(sleep 1; touch {SIGNAL}) >/dev/null 2>&1 &"  # The pod may not outlive an answer.
    kubectl("-n", namespace.name, "exec", name(pod), "--", "sh", "-c", release)
    assert server.reply(call, within=60).status == "out_of_memory"


def test_a_cluster_that_does_not_cut_the_network_is_refused(start, namespace):
    # .ci/cluster ignores policies: there it is the runtime class `open` that lets pods talk.
    ours = "/open" in kubectl("get", "runtimeclass", "-o", "name")
    kubectl("-n", namespace.name, "delete", "networkpolicy", "--all")
    try:
        reply = start('[kubernetes]\nruntime_class = "open"' * ours).run("python", "print('ran')")
    finally:
        kubectl("apply", "-k", namespace.overlay)
    assert reply.error
    assert "could reach another pod" in reply.text


@pytest.mark.parametrize("full", ["quota", "nodes"])
def test_idle_sessions_give_way_in_a_full_cluster(start, namespace, full):
    """Three pods fit in the quota, or on each node."""
    nodes = json.loads(kubectl("get", "nodes", "-ojson"))["items"]
    cpus = int(nodes[0]["status"]["capacity"]["cpu"]) * (0.28 if full == "nodes" else 0.2)
    server = start(f"[limits]\ncpus = {cpus}\n[kubernetes]\ncpu_request = {cpus}")
    if full == "quota":
        spec = {"hard": {"pods": "3"}, "scopes": ["Terminating"]}
        apply("ResourceQuota", {"name": "small", "namespace": namespace.name}, spec)
    try:
        for number in range(3 * len(nodes) + 1):
            assert not server.run(
                "python", "x = open('a', 'w').write('b')", session=f"s{number}"
            ).error
        for other in number, number - 1, number - 2:  # No spare has taken the place of one.
            assert server.run("python", "x", session=f"s{other}").value == "1"
        first = server.run("python", "open('a').read(), 'x' in globals()", session="s0")
    finally:
        kubectl("-n", namespace.name, "delete", "quota", "small", "--ignore-not-found")
    assert first.value == "('b', False)"
    assert "the cluster was full" in first.warnings[0]


def test_a_pod_that_no_quota_would_take_ends_no_session(start):
    server = start('[languages.bash]\nlimits.memory = "999GiB"')
    server.run("python", "x = 1", session="s")
    assert "exceeded quota" in server.run("bash", "true").text
    assert server.run("python", "x", session="s").value == "1"


def test_the_process_probe_tells_a_cap_from_none(namespace, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", namespace.env["KUBECONFIG"])
    catalog = Catalog(flags={"engine": {"backend": "kubernetes"}})

    async def probe():
        python = catalog.find("python").plain_sandbox().container
        backend = backend_for(catalog)
        try:
            sandbox = await backend.start(python, COMMAND)
            return await process_cap(sandbox, most=20), backend.process_cap
        finally:
            await backend.close()

    below_the_cap, cap = asyncio.run(probe())
    assert below_the_cap is None
    assert cap > 20


def test_what_a_pod_cannot_have_is_refused(start):
    server = start('[languages.c]\ngrant = ["root"]\n[languages.rust]\nimage = "absent"')
    assert "sets grant" in server.run("c", "1").text
    assert "cannot get its image" in server.run("rust", "1").text


def test_with_no_claim_there_are_sessions_but_no_packages(start):
    server = start('[packages]\nvolume = "absent"')
    assert "need the claims" in server.run("python", "1", packages=["a"]).text
    assert server.run("python", "6 * 7", session="a").value == "42"


def test_a_pod_reads_its_own_packages_and_still_has_no_network(start, namespace, index):
    cache, env = namespace.new_cache(), {"PIP_INDEX_URL": f"{index.url}/simple"}
    server = start(f'[packages]\nvolume = "{cache}"', env)
    code = """pip install -q alpha && python -c 'import alpha' && echo imported
ls /packages/held || touch /onyx/packages/alpha.py /packages/new || echo confined"""
    for packages in ["alpha"], ["alpha", "beta"]:  # The second finds the volume in use.
        reply = server.run("python", code, shell=True, packages=packages, session="a")
        assert reply.stdout == "imported\nconfined\n", reply
    for pod in namespace.pods(server):
        assert pod["metadata"]["labels"]["onyx.role"] == "sandbox"


def test_functions_reach_a_pod(namespace, monkeypatch, put, tmp_path):
    put({"images.toml": '[engine]\nbackend = "kubernetes"\n[pool]\nsize = 0'})
    for key, value in {**namespace.env, "ONYX_CONFIG_DIR": str(tmp_path)}.items():
        monkeypatch.setenv(key, value)
    with Onyx() as library:
        assert (
            library.run("python", "twice(21)", functions={"twice": lambda n: 2 * n}).value == "42"
        )


@pytest.mark.parametrize(
    ("volume", "is_shared"),
    [({"emptyDir": {}}, False), ({"persistentVolumeClaim": {"claimName": "onyx-state"}}, True)],
)
def test_replicas_that_do_not_share_their_files_are_refused(namespace, tmp_path, volume, is_shared):
    """The pods never start. A server on this host takes one's name."""
    label = f"replicas-{is_shared}".lower()
    container = {
        "name": "a",
        "image": "absent",
        "volumeMounts": [{"name": "a", "mountPath": str(tmp_path)}],
    }
    deployment = json.loads(kubectl("-n", namespace.name, "get", "deployment/onyx", "-ojson"))
    pod = deployment["spec"]["template"]["spec"]
    pod |= {"containers": [pod["containers"][0] | container], "nodeSelector": {"no": "node"}}
    template = {
        "metadata": {"labels": {"app": label}},
        "spec": pod | {"volumes": [{"name": "a", **volume}]},
    }
    spec = {"replicas": 2, "selector": {"matchLabels": {"app": label}}, "template": template}
    apply("ReplicaSet", {"name": label, "namespace": namespace.name}, spec, "apps/v1")

    def both():
        names = kubectl("-n", namespace.name, "get", "pods", f"-lapp={label}", "-oname").split()
        return len(names) == 2 and [each.removeprefix("pod/") for each in names]

    own, other = eventually(both)
    env = namespace.env | {"HOSTNAME": own, "KUBERNETES_SERVICE_HOST": "set", "ONYX_TOKEN": "a"}
    flags, config = ["--backend", "kubernetes"], ""
    if not is_shared:
        env |= {"ONYX_STATE_DIR": str(tmp_path / "state")}
        refused = onyx("--http", "127.0.0.1:0", *flags, env=env, timeout=60)
        assert (refused.returncode, f"{other} does not share" in refused.stderr) == (1, True)
        config = "[http]\nquota = 0"
    with closing(Web(tmp_path, config, env, flags)) as server:
        assert server.file("PUT", "a", "a", data=b"1").status_code == (201 if is_shared else 404)
        server.process.terminate()
        assert server.process.wait(20) == 0


def test_doctor(namespace, put, tmp_path):
    put({"images.toml": '[engine]\nbackend = "kubernetes"'})
    doctor = onyx("doctor", "python", env={**namespace.env, "ONYX_CONFIG_DIR": str(tmp_path)})
    assert doctor.returncode == 0, doctor.stdout
    assert "self-test passed" in doctor.stdout


def test_a_job_runs_in_a_pod_that_will_outlast_it_and_keeps_its_session(start, namespace):
    server = start("[limits]\nwait = 2\n[pool]\nsize = 0")
    code = "n = 1; print('begun'); import time; time.sleep(99)"
    first = server.run("python", code, session="a", timeout=3600)
    eventually(lambda: server.run("python", "", job=first.job).stdout == "begun\n", 60)
    assert {pod["spec"]["activeDeadlineSeconds"] for pod in namespace.pods(server)} == {21600}
    assert server.finish(server.run("python", "", job=first.job, stop=True)).status == "stopped"
    assert server.finish(server.run("python", "n", session="a", timeout=3600)).value == "1"
