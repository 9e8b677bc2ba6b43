import pytest

from onyx.backends.docker.caps import check_failure, check_limits
from onyx.backends.docker.info import EngineInfo
from onyx.model import Unavailable

PODMAN = EngineInfo({"BuildahVersion": "1"})
V1 = (
    "memory.limit_in_bytes=2147483648 memory.memsw.limit_in_bytes=2147483648 pids.max=128 "
    "cpu.cfs_quota_us=100000 seccomp=2"
)
V2 = "memory.max=2147483648 memory.swap.max=0 pids.max=128 cpu.max=100000 seccomp=2"


@pytest.mark.parametrize(
    ("line", "cap"),
    [
        (V2.replace("memory.max=2147483648", "memory.max=max"), "memory"),
        (V2.replace("swap.max=0", "swap.max=4096"), "swap"),
        (V2.replace("pids.max=128", "pids.max=2048"), "processes"),
        (V2.replace("cpu.max=100000", ""), "cpus"),
        (V2.replace("seccomp=2", "seccomp=0"), "seccomp"),
        (V1.replace("us=100000", "us=-1"), "cpus"),
        (V1.replace("memsw.limit_in_bytes=2", "memsw.limit_in_bytes=3"), "swap"),
    ],
    ids=range(7),
)
def test_a_cap_that_a_container_does_not_see_is_refused_unless_waived(catalog, line, cap):
    spec, engine = catalog.find("bash").sandbox.container, catalog.settings.engine
    with pytest.raises(Unavailable, match=f"Podman engine cannot enforce: {cap}\\."):
        check_limits(line, spec, PODMAN, engine)
    check_limits(line, spec, PODMAN, engine.model_copy(update={"waive": (cap,)}))


def test_a_missing_controller_is_named_as_its_cap(catalog):
    said = "crun: the requested cgroup controller `cpu` is not available"
    with pytest.raises(Unavailable, match="cannot enforce: cpus"):
        check_failure(said, PODMAN, catalog.settings.engine)


@pytest.mark.parametrize(("version", "asks"), [("20.10.24", False), ("23.0.1", True)])
def test_seccomp_is_asked_for_only_where_the_engine_has_a_built_in_profile(version, asks):
    options = ["name=seccomp,profile=unconfined"]
    engine = EngineInfo({"ServerVersion": version, "SecurityOptions": options})
    assert engine.must_ask_for_seccomp == asks
    assert ("seccomp" in engine.missing_caps) != asks
