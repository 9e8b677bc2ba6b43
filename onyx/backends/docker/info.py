"""What an engine says about itself."""

import platform
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from onyx.config.schema import Cap


@dataclass(frozen=True)
class EngineInfo:
    raw: Mapping[str, Any]

    @property
    def is_podman(self) -> bool:
        return "BuildahVersion" in self.raw

    @property
    def name(self) -> str:
        return "Podman" if self.is_podman else "Docker"

    @property
    def is_rootless(self) -> bool:
        return "name=rootless" in self._security

    @property
    def is_local(self) -> bool:
        """Whether it runs on the server's own kernel, and not in a virtual machine or elsewhere."""
        same_kernel = self.raw["KernelVersion"] == platform.release()
        return same_kernel and "Desktop" not in self.raw["OperatingSystem"]  # WSL has one kernel.

    @property
    def must_ask_for_seccomp(self) -> bool:
        """Whether its filter is off unless a container asks, as on Docker Desktop before 4.42."""
        unconfined = "name=seccomp,profile=unconfined" in self._security
        major = self.raw.get("ServerVersion", "").partition(".")[0]
        return unconfined and not self.is_podman and major.isdigit() and int(major) >= 23

    @property
    def missing_caps(self) -> list[Cap]:
        """The caps that it says it cannot enforce. Podman is wrong about these, both ways."""
        says = self.raw.get
        cgroups = says("CgroupDriver") != "none"
        enforced: dict[Cap, object] = {
            "cpus": cgroups and says("CpuCfsQuota"),
            "memory": cgroups and says("MemoryLimit"),
            "swap": cgroups and says("MemoryLimit") and says("SwapLimit"),
            "processes": cgroups and says("PidsLimit"),
            "seccomp": self.must_ask_for_seccomp
            or any("name=seccomp" in each and "unconfined" not in each for each in self._security),
        }
        return [cap for cap, holds in enforced.items() if not holds]

    def is_gvisor(self, runtime: str | None) -> bool:
        runtime = runtime or self.raw["DefaultRuntime"]
        return "runsc" in f"{runtime} {self.raw['Runtimes'].get(runtime)}"

    @property
    def _security(self) -> list[str]:
        return self.raw.get("SecurityOptions") or []
