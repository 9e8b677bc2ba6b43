"""The `onyx` command. Each command imports what it needs, so that none waits for fastmcp."""

import sys

import typer

from onyx.cli import doctor, install, languages, pull, run, serve
from onyx.errors import OnyxError

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.callback(invoke_without_command=True)(serve.default)
app.command()(serve.serve)
app.command(context_settings={"allow_interspersed_args": False})(run.run)
app.command()(pull.pull)
app.command()(pull.prune)
app.command()(doctor.doctor)
app.command()(languages.languages)
app.command()(install.install)


def main() -> None:
    try:
        app(prog_name="onyx")
    except OnyxError as error:
        print(f"onyx: {error}", file=sys.stderr)
        sys.exit(1)
