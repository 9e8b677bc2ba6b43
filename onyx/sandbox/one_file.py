"""Reads and writes one file of a sandbox, and fails as Python's own `open` would."""

import errno
import os

from onyx.model import DriverRefused
from onyx.sandbox import protocol
from onyx.sandbox.connection import Output
from onyx.sandbox.sandbox import Sandbox, time_to_copy
from onyx.util.capture import Capture
from onyx.util.units import KIB, show_size

# The sandbox is Linux whatever the host is, so these are not the host's own words.
_ERRORS = {
    "No such file or directory": errno.ENOENT,
    "Directory nonexistent": errno.ENOENT,
    "Is a directory": errno.EISDIR,
    "Not a directory": errno.ENOTDIR,
    "File exists": errno.ENOTDIR,
    "Permission denied": errno.EACCES,
    "Read-only file system": errno.EACCES,
    "No space left on device": errno.ENOSPC,
    "File name too long": errno.ENAMETOOLONG,
    "Too many levels of symbolic links": errno.ELOOP,
    "Not a regular file": errno.EINVAL,
}


async def read_file(sandbox: Sandbox, path: str) -> bytes:
    disk, parts, said = sandbox.spec.container.disk, list[bytes](), Capture(16 * KIB)
    output = Output(parts.append, said.write, disk)
    if await sandbox.run_helper(protocol.helper("read_file", _whole(sandbox, path)), output, disk):
        return b"".join(parts)
    if output.allowance < 0:
        raise OSError(errno.EFBIG, f"File is larger than `disk`, {show_size(disk)}", path)
    raise _error(said.text(), path)


async def write_file(sandbox: Sandbox, path: str, content: bytes) -> None:
    """Makes the folders on the way."""
    if len(content) > (disk := sandbox.spec.container.disk):
        raise OSError(errno.ENOSPC, f"File is larger than `disk`, {show_size(disk)}", path)
    command = protocol.write_file(_whole(sandbox, path), content)
    try:
        await sandbox.tell(command, seconds=time_to_copy(len(content)))
    except DriverRefused as error:
        raise _error(str(error), path) from None


def _whole(sandbox: Sandbox, path: str) -> str:
    if "\0" in path:
        raise ValueError("embedded null byte")
    if not path or len(path) >= protocol.INLINE:
        code = errno.ENAMETOOLONG if path else errno.ENOENT
        raise OSError(code, os.strerror(code), path[:200])
    return path if path.startswith("/") else f"{sandbox.spec.container.workdir}/{path}"


def _error(said: str, path: str) -> OSError:
    """Goes by the end of what a command said, since the path is in it too."""
    cause = said.strip().rpartition(": ")[2]
    return OSError(_ERRORS.get(cause, errno.EIO), cause or "The sandbox did not answer", path)
