"""Saves a run's files on the host, in a new folder, without holding them in memory."""

import re
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from onyx.sandbox.sandbox import Sandbox
from onyx.sandbox.survey import Entry, deliver
from onyx.words import some

# What would mean a folder, a drive, a stream or a device on some host.
_UNSAFE = re.compile(
    r'[\\:*?"<>|\x00-\x1f]|[. ]$|^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$))|^(?=\.git$)',
    re.IGNORECASE,
)


async def save(
    sandbox: Sandbox, files: Mapping[str, Entry], root: Path, warn: Callable[[str], None]
) -> dict[str, str]:
    """Where each file went. In all they take no more room than the workspace has."""
    limits = sandbox.language.limits
    room, targets = limits.disk, dict[str, Path]()
    try:
        folder = _new_folder(root)
    except OSError as error:
        warn(f"Nothing was saved in {root}: {error.strerror}.")
        return {}
    for name, entry in list(files.items())[: limits.files]:
        if entry.size <= room and (target := _create(folder, name)):
            targets[entry.path] = target
            room -= entry.size

    def append(entry: Entry, data: bytes) -> None:
        try:
            with targets[entry.path].open("ab") as file:
                file.write(data)
        except OSError:
            return  # The size check below finds it.

    wanted = [entry for entry in files.values() if entry.path in targets]
    whole = {entry.path for entry in await deliver(sandbox, wanted, append)}
    saved = {}
    for name, entry in files.items():
        if target := targets.get(entry.path):
            if entry.path in whole and target.stat().st_size == entry.size:
                saved[name] = str(target)
            else:
                target.unlink()
    if unsaved := [name for name in files if name not in saved]:
        warn(f"Too large, too many or unwritable, so not saved: {some(unsaved)}.")
    return saved


def _new_folder(root: Path) -> Path:
    root.mkdir(parents=True, exist_ok=True)
    return Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=root))


def _create(folder: Path, name: str) -> Path | None:
    target = folder.joinpath(*(_UNSAFE.sub("_", part) for part in name.split("/")))
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        target.touch(exist_ok=False)
    except (OSError, UnicodeError):
        return None
    return target
