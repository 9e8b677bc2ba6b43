"""Saves a run's files on the host, in a new folder, without holding them in memory."""

import re
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import chain, count
from pathlib import Path

from onyx.sandbox.sandbox import Sandbox
from onyx.sandbox.survey import Entry, deliver
from onyx.words import some

# What would mean a folder, a drive, a stream or a device on some host.
_DEVICES = r"con|conin\$|conout\$|prn|aux|nul|com[\d¹²³]|lpt[\d¹²³]"
_UNSAFE = re.compile(
    rf'[\\:*?"<>|\x00-\x1f]|[. ]$|^(?=({_DEVICES}) *(\.|$))|^(?=(\.git|git~1)$)', re.IGNORECASE
)
_SHORT_NAME = 40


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
        if entry.size <= room and (target := create_in(folder, name)):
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


def create_in(folder: Path, name: str) -> Path | None:
    """Makes a new, empty file in the folder, as near to this relative path as the host allows.

    A path that is too long, or whose folder's name a file has taken, gives way to a short name.
    """
    parts = name.split("/")
    for path in parts, [parts[-1][-_SHORT_NAME:]]:
        with suppress(OSError, ValueError):
            return _create_numbered(folder.joinpath(*(_UNSAFE.sub("_", part) for part in path)))
    return None


def _create_numbered(wanted: Path) -> Path:
    """Two names can be one on the host: by letter case, or once they have been made safe."""
    wanted.parent.mkdir(parents=True, exist_ok=True)
    numbered = (wanted.with_name(f"{wanted.stem} ({n}){wanted.suffix}") for n in count(2))
    free = next(path for path in chain([wanted], numbered) if not path.exists())
    free.touch(exist_ok=False)
    return free
