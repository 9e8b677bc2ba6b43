"""The host's side of steps.sh: the command for an installer's step, and the sandbox for it."""

from onyx.installer import Installer
from onyx.languages.language import Language
from onyx.model import SandboxSpec
from onyx.util.scripts import read_script
from onyx.util.units import GIB

SECONDS = 600

_STEPS = read_script(__package__, "steps.sh")


def step(installer: Installer, name: str, *words: str) -> list[str]:
    """The command for a step of an installer's script."""
    start = f'{_STEPS}\neval "$1"; shift; {name} "$@"'  # So errors give the script's own lines.
    return ["sh", "-c", start, installer.scripts[0], installer.files[0].decode(), *words]


def sandbox_for(language: Language, largest: int) -> SandboxSpec:
    room = 2 * largest  # A tool holds both a download and its contents.
    limits = {"cpus": 2, "processes": 256, "open_files": 4096}
    return language.plain_sandbox(disk=room, memory=room + 2 * GIB, **limits)
