"""An engine that cannot enforce a cap is refused, and the doctor proves each one."""

import pytest

from tests.support.server import onyx


@pytest.mark.parametrize(
    ("cap", "says", "denies"),
    [
        ("memory", b'"MemoryLimit":true', b'"MemoryLimit":null'),
        ("swap", b'"SwapLimit":true', b'"SwapLimit":null'),
        ("processes", b'"PidsLimit":true', b'"PidsLimit":null'),
        ("cpus", b'"CpuCfsQuota":true', b'"CpuCfsQuota":null'),
        ("seccomp", b"name=seccomp", b"name=nothing"),
    ],
)
def test_a_cap_that_cannot_be_enforced_stops_every_run_unless_waived(
    serve, proxy, cap, says, denies
):
    proxy.start().edits[says] = denies
    refusal = serve(env=proxy.env).run("bash", "echo ran")
    assert refusal.error
    assert f"cannot enforce: {cap}" in refusal.text
    assert "did not run" in refusal.text
    waived = serve(f'[engine]\nwaive = ["{cap}", "swap"]', env=proxy.env)
    assert waived.run("bash", "echo ran").stdout == "ran\n"


def test_a_runtime_that_is_not_installed_is_refused(serve):
    reply = serve('[engine]\nruntime = "gvisr"').run("bash", "true")
    assert reply.error
    assert "gvisr" in reply.text


def test_gvisor_is_really_used(serve, second_engine, catalog):
    second_engine.load([catalog.find("bash")])
    server = serve('[engine]\nruntime = "runsc"', env=second_engine.env)
    assert "gVisor" in server.run("bash", "dmesg").stdout
    doctor = onyx("doctor", "bash", env=server.env)
    assert doctor.returncode == 0, doctor.stdout


def test_under_gvisor_only_the_call_that_met_the_memory_cap_is_blamed(
    serve, second_engine, catalog
):
    second_engine.load([catalog.find("python")])
    config = '[engine]\nruntime = "runsc"\n[limits]\nmemory = "256m"\n[pool]\nsize = 0'
    server = serve(config, env=second_engine.env)
    hog = "blocks = []\nwhile True: blocks.append(b'x' * 10**7)"
    assert server.run("python", hog).status == "out_of_memory"
    assert server.run("python", hog, session="s").status == "out_of_memory"
    assert server.run("python", "exit(1)", session="s").status == "runtime_error"


def test_doctor_proves_each_protection():
    doctor = onyx("doctor")
    assert doctor.returncode == 0, doctor.stdout
    rows = {line[:19].strip(): line[20:].split()[0] for line in doctor.stdout.splitlines()}
    assert {"java", "no network", "memory cap", "process cap", "CPU cap"} < rows.keys()
    assert set(rows.values()) == {"ok"}


def test_doctor_sees_a_cap_that_is_missing(proxy, tmp_path):
    proxy.start().edits[b'"PidsLimit":true'] = b'"PidsLimit":null'
    (tmp_path / "images.toml").write_text('[engine]\nwaive = ["processes"]')
    doctor = onyx("doctor", "bash", env={**proxy.env, "ONYX_CONFIG_DIR": str(tmp_path)})
    assert "300 of 300 started under a cap of 100 (waived" in doctor.stdout
