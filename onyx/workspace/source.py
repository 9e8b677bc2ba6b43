"""The file that holds a call's own code, which is neither a result nor part of a project."""

from collections.abc import Collection
from contextlib import suppress

from onyx.model import DriverRefused, FileInfo, digest
from onyx.sandbox.files import remove_files
from onyx.sandbox.protocol import IN_PROJECT
from onyx.sandbox.sandbox import Sandbox
from onyx.workspace.tree import name_of


class Source:
    """It starts in the workspace, so that it finds what is beside it as any file would.

    In a project it leaves once it has been read, before the program can come upon it.
    """

    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox
        self.name = ""
        """Empty once it has left."""
        self.is_named_in_code = False
        """Whether the program may mean to write a file of that name."""
        self._digest, self._is_to_leave = "", False
        self._written = "", "", 0

    async def write(self, name: str, code: str, mode: int) -> None:
        self.name, self._digest, self._is_to_leave = name, digest(code.encode()), False
        self._written = name, code, mode
        self.is_named_in_code = name in code
        try:
            await self._sandbox.write_source(name, code, mode)
        except DriverRefused:  # The workspace is full, and this call may be the one to clear it.
            await self._sandbox.link_source(name, code, mode)

    async def ask_to_leave(self) -> None:
        """Tells an interpreter's support to remove it, since only that knows when it is read."""
        await self._sandbox.leave_note(IN_PROJECT)
        self._is_to_leave = True

    async def take_out(self) -> None:
        """Removes it if it is to leave, for when a compiler has read it."""
        if self._is_to_leave and self.name and self._sandbox.alive:
            with suppress(DriverRefused):
                path = f"{self._sandbox.spec.container.workdir}/{self.name}"
                await remove_files(self._sandbox, [path, IN_PROJECT])

    async def put_back(self) -> None:
        """Has it there to be read once more, and to leave again."""
        if self._is_to_leave:
            await self.write(*self._written)
            await self.ask_to_leave()

    def see_notes(self, notes: Collection[str]) -> None:
        if self._is_to_leave and name_of(IN_PROJECT) not in notes:
            self.name = ""

    def is_at(self, path: str, info: FileInfo, *, is_new: bool) -> bool:
        """Whether this file is the source, to which a launcher may have given another suffix."""
        if path == self.name:
            return info.digest == self._digest or (self._is_to_leave and not self.is_named_in_code)
        stem = self.name.rpartition(".")[0]
        return is_new and bool(stem) and path.startswith(f"{stem}.") and info.digest == self._digest
