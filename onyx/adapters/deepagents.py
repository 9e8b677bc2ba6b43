"""A sandbox backend for LangChain's deepagents."""

import uuid
from collections.abc import Sequence
from typing import Self

from onyx.adapters.commands import DEFAULTS, LONGEST, quoted, script_for
from onyx.api.library import Onyx
from onyx.model import needs_extra

with needs_extra("deepagents"):
    from deepagents.backends.protocol import (
        ExecuteResponse,
        FileDownloadResponse,
        FileUploadResponse,
    )
    from deepagents.backends.sandbox import BaseSandbox

_USUAL_SECONDS = 120
_EXIT_CODES = {"timeout": 124, "out_of_memory": 137}
_ERRORS = {
    FileNotFoundError: "file_not_found",
    PermissionError: "permission_denied",
    IsADirectoryError: "is_directory",
    NotADirectoryError: "invalid_path",
    ValueError: "invalid_path",
}


class _Onyx(Onyx):
    _defaults = DEFAULTS


class OnyxSandbox(BaseSandbox):
    """One private session, in which commands run with the tools of `language` and these `packages`.

    Many sandboxes can share one `onyx`, and so its pool and its queue. Else each has its own.
    """

    def __init__(
        self, onyx: Onyx | None = None, *, language: str = "bash", packages: Sequence[str] = ()
    ) -> None:
        self._onyx, self._owns_onyx = onyx or _Onyx(), not onyx
        self._box, self._id = self._onyx.session(language), f"onyx-{uuid.uuid4().hex[:12]}"
        self._language, self._packages = language, packages

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._box.close()
        if self._owns_onyx:
            self._onyx.close()

    @property
    def id(self) -> str:
        return self._id

    def execute(self, command: str, *, timeout: int | None = None) -> ExecuteResponse:
        """A `timeout` of 0 is as long as is allowed."""
        result = self._box.run(
            self._language,
            script_for(f"exec 2>&1; eval {quoted([command])}"),
            shell=True,
            packages=self._packages,
            timeout=_USUAL_SECONDS if timeout is None else timeout or LONGEST,
        )
        output = result.stdout + result.stderr
        if result.status in ("ok", "runtime_error"):
            return ExecuteResponse(output, result.exit_code, result.truncated)
        was_cut = result.truncated or result.status == "output_limit"
        exit_code = _EXIT_CODES.get(result.status, 1)
        return ExecuteResponse(f"{output}\n{result.summary}".lstrip("\n"), exit_code, was_cut)

    def upload_files(self, files: list[tuple[str, bytes]]) -> list[FileUploadResponse]:
        return [self._upload(path, content) for path, content in files]

    def download_files(self, paths: list[str]) -> list[FileDownloadResponse]:
        return [self._download(path) for path in paths]

    def _upload(self, path: str, content: bytes) -> FileUploadResponse:
        try:
            self._box.write(_absolute(path), content)
        except (OSError, ValueError) as error:
            return FileUploadResponse(path, _ERRORS.get(type(error), str(error)))
        return FileUploadResponse(path)

    def _download(self, path: str) -> FileDownloadResponse:
        try:
            return FileDownloadResponse(path, self._box.read(_absolute(path)))
        except (OSError, ValueError) as error:
            return FileDownloadResponse(path, error=_ERRORS.get(type(error), str(error)))


def _absolute(path: str) -> str:
    if not path.startswith("/"):
        raise ValueError("deepagents takes only absolute paths.")
    return path
