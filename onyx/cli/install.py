"""onyx install and onyx uninstall"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from onyx.cli.clients import Client, Name, clients
from onyx.cli.clients.config_file import ConfigFile, Entry, snippet
from onyx.cli.clients.flags import flags_for
from onyx.cli.clients.lasting import lasting_python
from onyx.cli.common import say
from onyx.cli.pull import get_first_image
from onyx.config.load import config_dir
from onyx.model import ConfigError

# A client starts its servers with a bare environment, so these have to be written down.
_VARIABLES = (
    *("DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_CONFIG", "DOCKER_CERT_PATH", "DOCKER_TLS_VERIFY"),
    *("CONTAINER_HOST", "ONYX_IMAGE_SOURCE", "ONYX_DEBIAN_MIRROR"),
)


def install(
    client: Annotated[Name | None, typer.Argument(help="The client to set up.")] = None,
    only_print: Annotated[
        bool, typer.Option("--print", help="Print the entry, and change no client's file.")
    ] = False,
    folder: Annotated[
        list[Path] | None, typer.Option(help="A folder whose files the model may copy in.")
    ] = None,
    pull: Annotated[bool, typer.Option(help="Check the engine, and get Python's image.")] = True,
) -> None:
    """Add Onyx to a client's configuration. With no client, print the entry."""
    folders = [Path(os.path.normpath(each.expanduser().absolute())) for each in folder or ()]
    known = clients(sys.platform)
    chosen = known[client or Name.CLAUDE_DESKTOP]
    if only_print or not client:
        _print_entry(chosen, folders)
    if not client:
        found = ", ".join(name for name, each in known.items() if each.is_present)
        say(f"Found: {found or 'no client'}. `onyx install CLIENT` sets up: {', '.join(known)}.")
    elif not only_print:
        _add(chosen, folders)
        if pull:
            get_first_image()
        print(f"Quit and reopen {chosen.title}.")


def uninstall(client: Annotated[Name, typer.Argument(help="The client to take it from.")]) -> None:
    """Take Onyx out of a client's configuration. Your files and the images stay."""
    file = ConfigFile(clients(sys.platform)[client])
    if file.entry is None:
        print(f"Onyx is not in {file.path}.")
    else:
        print(f"Took Onyx out of {file.path}, and kept the old file as {file.save(None)}.")


def _add(client: Client, folders: list[Path]) -> None:
    with _offering_the_entry(client, folders):
        file = ConfigFile(client)
    flags = flags_for(_flags_of(file.entry) if file.entry else None, folders)
    entry = _entry(client, file.entry, flags.words)
    flags.make_folders()
    if entry == file.entry:
        print(f"Onyx is already in {file.path}.")
    else:
        with _offering_the_entry(client, folders):
            backup = file.save(entry)
        kept = f" The old file is kept as {backup}." if backup else ""
        print(f"Added Onyx to {file.path}.{kept}")
    if lacking := [flag for flag in client.flags if flag not in entry["args"]]:
        say(f"{client.title} shows the whole result only with {' '.join(lacking)} in the entry.")
    print(flags.advice, flush=True)


@contextmanager
def _offering_the_entry(client: Client, folders: list[Path]) -> Iterator[None]:
    try:
        yield
    except ConfigError as error:
        _print_entry(client, folders)
        raise ConfigError(
            f"{error} It was left as it is. Mend it and try again, or paste in the entry above."
        ) from None


def _print_entry(client: Client, folders: list[Path]) -> None:
    print(snippet(client, _entry(client, None, flags_for(None, folders, lenient=True).words)))


def _flags_of(entry: Entry) -> list[str]:
    args: list[str] = entry.get("args") or []
    return args[args.index("serve") + 1 :] if "serve" in args else []


def _entry(client: Client, old: Entry | None, flags: list[str]) -> Entry:
    """The command for this installation. What the user has added to an entry is kept."""
    # -P keeps the client's working directory, which may hold anything, off the module path.
    args = ["-P", "-m", "onyx", "serve", *flags, *(() if old else client.flags)]
    entry = {**(old or client.fields), "command": str(lasting_python()), "args": args}
    env = {name: os.environ[name] for name in _VARIABLES if os.environ.get(name)}
    if os.environ.get("ONYX_CONFIG_DIR") or os.environ.get("XDG_CONFIG_HOME"):
        env["ONYX_CONFIG_DIR"] = str(config_dir())
    return entry | {"env": (entry.get("env") or {}) | env} if env else entry
