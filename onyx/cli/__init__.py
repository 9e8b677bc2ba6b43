"""The `onyx` command. Each command imports what it needs, so that none waits for fastmcp."""

import logging
import sys
from importlib.metadata import version
from io import TextIOWrapper

import typer

from onyx.model import OnyxError
from onyx.server.allocator import importing

with importing():
    from onyx.cli import doctor, install, languages, prune, pull, run, serve
    from onyx.util.log import log_to_stderr

app = typer.Typer(
    help="Runs model-written code in throw-away containers. With no command, it serves.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(serve.serve)
app.command(context_settings={"allow_interspersed_args": False})(run.run)
for command in pull.pull, prune.prune, doctor.doctor, languages.languages:
    app.command()(command)
app.command()(install.install)
app.command()(install.uninstall)


def main() -> None:
    if isinstance(sys.stdout, TextIOWrapper):  # Redirected on Windows, it is not UTF-8.
        sys.stdout.reconfigure(errors="backslashreplace")
    args = sys.argv[1:]
    if args == ["--version"]:
        return print(version("onyx-mcp"))
    if not args or (args[0].startswith("-") and args[0] != "--help"):
        args.insert(0, "serve")
    log_to_stderr(logging.WARNING)
    try:
        app(args, prog_name="onyx")
    except OnyxError as error:
        print(f"onyx: {error}", file=sys.stderr)
        sys.exit(1)
