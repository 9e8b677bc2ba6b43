"""Lists, reads, moves and removes a sandbox's files, with the driver's helpers."""

import asyncio
from collections.abc import Sequence

from onyx.model import File, FileInfo
from onyx.sandbox import protocol
from onyx.sandbox.connection import Output, Sink, ignore
from onyx.sandbox.listing import Listing, parse_checksums, parse_digests, parse_listing
from onyx.sandbox.protocol import Command
from onyx.sandbox.sandbox import Sandbox
from onyx.util.background import in_thread
from onyx.util.capture import Capture
from onyx.util.units import KIB, MIB

_LISTING_BYTES = 64 * MIB


async def list_files(sandbox: Sandbox, watched: Sequence[FileInfo] = ()) -> Listing:
    """Lists the workspace, the launcher's notes and /tmp, with checksums for the watched files."""
    text, said = bytearray(), Capture(300)
    output = Output(text.extend, said.write, _LISTING_BYTES)
    complete = await sandbox.run_helper(protocol.LIST_FILES, output)
    complaint = "" if complete else said.text().strip().replace("//", "/") or "it was cut short"
    if not watched:
        return await in_thread(parse_listing, bytes(text), complaint)
    await sandbox.write({protocol.WANTED: File(_joined([f"/{info.path}" for info in watched]))})
    # The listing is parsed while the sandbox reads the files.
    parsing = asyncio.create_task(in_thread(parse_listing, bytes(text), complaint))
    sums = await _printed(sandbox, protocol.CHECKSUM_WANTED, sum(info.size for info in watched))
    listing, checksums = await parsing, await in_thread(parse_checksums, sums)
    for path, info in listing.files.items():
        info.checksum = checksums.get(path)
    return listing


async def read_links(sandbox: Sandbox, paths: Sequence[str]) -> dict[str, str]:
    """The target of each link that can be read."""
    text = await _printed(sandbox, await _for_each(sandbox, protocol.READ_LINKS, paths))
    targets = text.decode(errors="surrogateescape").split("\0")[:-1]
    return {path: target for path, target in zip(paths, targets, strict=False) if target}


async def digest_files(sandbox: Sandbox, paths: Sequence[str], size: int) -> dict[str, str]:
    """The MD5 of each file that can be read. They hold `size` bytes in all."""
    command = await _for_each(sandbox, ["md5sum"], [f"/{path}" for path in paths])
    return await in_thread(parse_digests, await _printed(sandbox, command, size))


async def read_files(sandbox: Sandbox, paths: Sequence[str], size: int, sink: Sink) -> None:
    """Streams these files end to end, and gives up if they are much more than `size` bytes."""
    command = await _for_each(sandbox, ["cat"], paths)
    await sandbox.run_helper(command, Output(sink, ignore, size + KIB), size)


async def read_part(sandbox: Sandbox, path: str, number: int, size: int) -> bytes:
    """One of the parts of this size that the file is made of."""
    return await _printed(
        sandbox,
        protocol.helper("dd", f"if={path}", f"bs={size}", f"skip={number}", "count=1"),
        size,
    )


async def make_writable(sandbox: Sandbox, folders: Sequence[str]) -> None:
    await sandbox.tell(await _for_each(sandbox, ["chmod", "u+rwx"], sorted(folders)))


async def remove_files(sandbox: Sandbox, paths: Sequence[str]) -> None:
    await sandbox.tell(await _for_each(sandbox, ["rm", "-rf"], paths))


async def move(sandbox: Sandbox, path: str, to: str) -> None:
    await sandbox.tell(protocol.helper("mv", path, to))


async def _printed(sandbox: Sandbox, command: Command, size: int = 0) -> bytes:
    """What a helper prints about files that hold `size` bytes."""
    text = bytearray()
    await sandbox.run_helper(command, Output(text.extend, ignore, _LISTING_BYTES), size)
    return bytes(text)


async def _for_each(sandbox: Sandbox, argv: Sequence[str], paths: Sequence[str]) -> Command:
    """The helper that runs a command on these files. A long list of them goes ahead of it."""
    names = _joined(paths)
    if len(names) < protocol.INLINE:
        return protocol.helper(*argv, *paths)
    await sandbox.write({protocol.WANTED: File(names)})
    return protocol.helper("on_wanted", *argv)


def _joined(paths: Sequence[str]) -> bytes:
    return "\0".join(paths).encode(errors="surrogateescape")
