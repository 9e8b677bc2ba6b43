"""onyx run"""

import asyncio
import sys
from pathlib import Path
from typing import Annotated, BinaryIO

import typer

from onyx.cli.common import OutputDir, file_flags, load_registry, one_off_runner, say, say_progress
from onyx.config.load import read_text
from onyx.errors import OnyxError, explain
from onyx.languages.registry import Registry
from onyx.run.request import Request, parse_request
from onyx.run.result import Result
from onyx.sandbox.link import Output, Sink

DID_NOT_RUN = 125
_EXIT_CODES = {"timeout": 124, "out_of_memory": 137}


def run(
    file: Annotated[Path, typer.Argument(help="The program.")],
    args: Annotated[list[str] | None, typer.Argument(help="Passed to the program.")] = None,
    language: Annotated[str | None, typer.Option(help="Instead of by the extension.")] = None,
    timeout: Annotated[float | None, typer.Option(help="Seconds for the run.")] = None,
    package: Annotated[list[str] | None, typer.Option(help="A package to make importable.")] = None,
    output_dir: OutputDir = None,
) -> None:
    """Run a file in a sandbox, and exit as the program did. Options go before the file."""
    try:
        registry = load_registry(file_flags(None, output_dir))
        chosen = registry.find(language) if language else registry.for_file(file)
        arguments = {
            "language": chosen.name,
            "code": read_text(file),
            "args": args,
            "timeout": timeout,
            "packages": package,
            "stdin": _piped_input(chosen.limits.input),
        }
        result = asyncio.run(_run(registry, parse_request(arguments, registry)))
    except OnyxError as error:
        say(explain(error))
        raise typer.Exit(DID_NOT_RUN) from None
    except OSError as error:
        say(f"The program was stopped, since its output cannot be written: {error.strerror}.")
        raise typer.Exit(1) from None
    sys.stderr.write(result.compile_output)
    if result.status != "ok":
        say(result.summary)
    for made in result.files:
        say(
            f"Saved {made.saved_to}"
            if made.saved_to
            else f"{made.path} was not kept. See --output-dir."
        )
    for remark in filter(None, [*result.warnings, result.hint]):
        say(remark)
    if result.exit_code is not None:
        raise typer.Exit(result.exit_code)
    raise typer.Exit(_EXIT_CODES.get(result.status, 1))


async def _run(registry: Registry, request: Request) -> Result:
    live = Output(_unbuffered(sys.stdout.buffer), _unbuffered(sys.stderr.buffer))
    async with one_off_runner(registry) as runner:
        return await runner.run(request, say_progress, live)


def _piped_input(limit: int) -> bytes:
    return b"" if not sys.stdin or sys.stdin.isatty() else sys.stdin.buffer.read(limit + 1)


def _unbuffered(stream: BinaryIO) -> Sink:
    def write(data: bytes) -> None:
        stream.write(data)
        stream.flush()

    return write
