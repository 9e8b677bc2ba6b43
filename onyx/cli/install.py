"""onyx install"""

import json
import os
import shutil
import sys
import tempfile
from enum import StrEnum
from itertools import count
from pathlib import Path
from typing import Annotated, Any

import typer

from onyx.cli.entry_flags import flags_for
from onyx.config.load import config_dir, read_text
from onyx.model import ConfigError

# A client starts its servers with a bare environment, so these have to be written down.
_ENGINE_VARIABLES = (
    "DOCKER_HOST",
    "DOCKER_CONTEXT",
    "DOCKER_CONFIG",
    "DOCKER_CERT_PATH",
    "DOCKER_TLS_VERIFY",
    "CONTAINER_HOST",
)


class Client(StrEnum):
    CLAUDE_DESKTOP = "claude-desktop"


def install(
    client: Annotated[Client | None, typer.Argument(help="The client to set up.")] = None,
    only_print: Annotated[
        bool, typer.Option("--print", help="Print the entry, for any client, and write nothing.")
    ] = False,
    folder: Annotated[
        list[Path] | None, typer.Option(help="A folder whose files the model may copy in.")
    ] = None,
) -> None:
    """Add Onyx to a client's configuration."""
    folders = [Path(os.path.normpath(each.expanduser().absolute())) for each in folder or ()]
    if only_print or not client:
        flags = flags_for(None, folders, lenient=True).words
        print(json.dumps({"mcpServers": {"onyx": _entry({}, flags)}}, indent=2))
        return
    path = claude_desktop_config(sys.platform).resolve()  # A linked file stays linked.
    config = _read(path)
    servers = config["mcpServers"]
    old = servers.get("onyx") or {}
    chosen = flags_for(_flags_of(old) if old else None, folders)
    entry = _entry(old, chosen.words)
    chosen.make_folders()
    if old == entry:
        print(f"Onyx is already in {path}.")
        return
    servers["onyx"] = entry
    try:
        if path.exists():
            print(f"Kept a copy of the old file as {_back_up(path)}.")
        _replace(path, json.dumps(config, indent=2, ensure_ascii=False) + "\n")
    except OSError as error:
        raise ConfigError(f"Could not write {path}: {error.strerror}.") from None
    print(f"Added Onyx to {path}. Quit and reopen Claude Desktop.")
    print(chosen.advice)


def claude_desktop_config(platform: str) -> Path:
    home = Path.home()
    if platform == "darwin":
        folder = home / "Library/Application Support/Claude"
    elif platform == "win32":
        # The Store build reads a private copy of AppData.
        local = Path(os.environ.get("LOCALAPPDATA") or home / "AppData/Local")
        roaming = Path(os.environ.get("APPDATA") or home / "AppData/Roaming")
        folder = next(local.glob("Packages/Claude_*/LocalCache/Roaming/Claude"), roaming / "Claude")
    else:
        folder = Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config") / "Claude"
    return folder / "claude_desktop_config.json"


def _flags_of(entry: dict[str, Any]) -> list[str]:
    args: list[str] = entry.get("args") or []
    return args[args.index("serve") + 1 :] if "serve" in args else []


def _entry(old: dict[str, Any], flags: list[str]) -> dict[str, Any]:
    """The command for this installation. Variables that the user added are kept."""
    # -P keeps the client's working directory, which may hold anything, off the module path.
    args = ["-P", "-m", "onyx", "serve"]
    entry = old | {"command": str(Path(sys.executable).absolute()), "args": args + flags}
    env = {name: os.environ[name] for name in _ENGINE_VARIABLES if os.environ.get(name)}
    if os.environ.get("ONYX_CONFIG_DIR") or os.environ.get("XDG_CONFIG_HOME"):
        env["ONYX_CONFIG_DIR"] = str(config_dir())
    if env:
        entry["env"] = (old.get("env") or {}) | env
    return entry


def _read(path: Path) -> dict[str, Any]:
    text = read_text(path) if path.exists() else ""
    try:
        config = json.loads(text.strip() or "{}")
        if not isinstance(config, dict):
            raise ValueError("it is not a JSON object")
        servers = config.setdefault("mcpServers", {})
        if not isinstance(servers, dict) or not isinstance(servers.get("onyx", {}), dict):
            raise ValueError("mcpServers is not an object of objects")
    except ValueError as error:
        raise ConfigError(
            f"{path} cannot be read ({error}), so it was left as it is. Mend it and try again, "
            "or paste in what `onyx install --print` shows."
        ) from None
    return config


def _back_up(path: Path) -> Path:
    names = (path.with_name(f"{path.name}.bak{number or ''}") for number in count())
    backup = next(name for name in names if not name.exists())
    shutil.copy2(path, backup)
    return backup


def _replace(path: Path, text: str) -> None:
    """Writes the file atomically, so that it is always the old one or the new one, whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=path.name)
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8", errors="backslashreplace") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)
