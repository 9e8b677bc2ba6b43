"""onyx run"""

import asyncio
import sys
from pathlib import Path
from typing import Annotated, BinaryIO

import typer

from onyx.api.service import Service
from onyx.cli.common import ONE_CALL, OutputDir, file_flags, load_catalog, say
from onyx.config.load import read_text
from onyx.languages.catalog import Catalog
from onyx.model import OnyxError, Result, explain
from onyx.run.request import Request
from onyx.run.request.parse import parse_request
from onyx.sandbox.connection import Output, Sink
from onyx.server.reply import Reply, reply_for

DID_NOT_RUN = 125
_EXIT_CODES = {"timeout": 124, "out_of_memory": 137}


class _Unwritable(OnyxError):
    """Our own stdout or stderr is closed or full."""


def run(
    file: Annotated[Path, typer.Argument(help="The program.")],
    args: Annotated[list[str] | None, typer.Argument(help="Passed to the program.")] = None,
    language: Annotated[str | None, typer.Option(help="Instead of by the extension.")] = None,
    timeout: Annotated[float | None, typer.Option(help="Seconds for the run.")] = None,
    package: Annotated[list[str] | None, typer.Option(help="A package to make importable.")] = None,
    output_dir: OutputDir = None,
    json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Run a file in a sandbox, and exit as the program did. Options go before the file."""
    try:
        catalog = load_catalog(file_flags(None, output_dir) | ONE_CALL)
        chosen = catalog.find(language) if language else catalog.for_file(file)
        arguments = {
            "language": chosen.name,
            "code": read_text(file),
            "args": args,
            "timeout": timeout,
            "packages": package,
            "stdin": _piped_input(chosen.limits.input),
        }
        request = parse_request(arguments, catalog.settings)
        result = asyncio.run(_run(catalog, request, live=not json))
    except _Unwritable as error:
        say(f"The program was stopped, since its output cannot be written: {error}.")
        raise typer.Exit(1) from None
    except OnyxError as error:
        say(explain(error))
        raise typer.Exit(DID_NOT_RUN) from None
    reply = reply_for(result, bool(catalog.settings.files.output_dir))
    if json:
        sys.stdout.buffer.write(f"{reply.model_dump_json()}\n".encode())
    else:
        _print_remarks(reply)
    if reply.exit_code is not None:
        raise typer.Exit(reply.exit_code)
    raise typer.Exit(_EXIT_CODES.get(reply.status, 1))


async def _run(catalog: Catalog, request: Request, live: bool) -> Result:
    async def progress(message: str) -> None:
        say(message)

    output = Output(_unbuffered(sys.stdout.buffer), _unbuffered(sys.stderr.buffer))
    async with Service(catalog) as service:
        with service.start(request, live=output if live else None) as started:
            return await started.result(progress)


def _print_remarks(reply: Reply) -> None:
    sys.stderr.write(reply.compile_output)
    if reply.status != "ok":
        say(reply.summary)
    for file in reply.files:
        dropped = f"{file.path} was not kept. See --output-dir."
        say(f"Saved {file.saved_to}" if file.saved_to else dropped)
    for remark in filter(None, [*reply.warnings, reply.hint]):
        say(remark)


def _piped_input(limit: int) -> bytes:
    return b"" if not sys.stdin or sys.stdin.isatty() else sys.stdin.buffer.read(limit + 1)


def _unbuffered(stream: BinaryIO) -> Sink:
    def write(data: bytes) -> None:
        try:
            stream.write(data)
            stream.flush()
        except OSError as error:
            raise _Unwritable(error.strerror) from None

    return write
