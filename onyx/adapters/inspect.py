"""The sandbox provider "onyx" for Inspect. Its one setting is the language whose image it uses."""

import errno
from typing import Literal, overload

from onyx.adapters.commands import DEFAULTS, LONGEST, quoted, script_for
from onyx.api.library import AsyncOnyx
from onyx.api.session import AsyncSession
from onyx.model import OutcomeUnknown, Unavailable, needs_extra

with needs_extra("inspect"):
    from inspect_ai.util import (
        ExecResult,
        OutputLimitExceededError,
        SandboxEnvironment,
        SandboxEnvironmentConfigType,
        SandboxTimeoutError,
        SandboxUnavailableError,
        SandboxUserUnsupportedError,
        sandboxenv,
    )
    from inspect_ai.util import SandboxEnvironmentLimits as Limits

Config = SandboxEnvironmentConfigType | None
Environments = dict[str, SandboxEnvironment]


class _Onyx(AsyncOnyx):
    # A score must not depend on what a sample's imports would have fetched.
    _defaults = {**DEFAULTS, "packages": {"enabled": False}}


@sandboxenv(name="onyx")
class OnyxEnvironment(SandboxEnvironment):
    """Each sample has a private session, and all share one pool and one queue."""

    _onyx: _Onyx | None = None
    _tasks = 0

    def __init__(self, box: AsyncSession, language: str) -> None:
        super().__init__()
        self._box, self._language = box, language

    @classmethod
    async def task_init(cls, task_name: str, config: Config) -> None:
        """Runs one command, so that a wrong name or a missing image shows before any sample."""
        cls._tasks += 1
        try:
            await cls._client().run(_language(config), "true", shell=True)
        except BaseException:
            await cls.task_cleanup(task_name, config, cleanup=True)
            raise

    @classmethod
    async def task_cleanup(cls, task_name: str, config: Config, cleanup: bool) -> None:
        cls._tasks = max(0, cls._tasks - 1)
        if not cls._tasks and (onyx := cls._onyx):
            cls._onyx = None
            await onyx.close()

    @classmethod
    async def sample_init(
        cls, task_name: str, config: Config, metadata: dict[str, str]
    ) -> Environments:
        return {"default": cls(cls._client().session(_language(config)), _language(config))}

    @classmethod
    async def sample_cleanup(
        cls, task_name: str, config: Config, environments: Environments, interrupted: bool
    ) -> None:
        for environment in environments.values():
            await environment.as_type(cls)._box.close()

    async def exec(
        self,
        cmd: list[str],
        input: str | bytes | None = None,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        user: str | None = None,
        timeout: int | None = None,
        timeout_retry: bool = True,
        concurrency: bool = True,
    ) -> ExecResult[str]:
        _check(user)
        steps = [
            ["cd", "--", cwd or "."],
            *(["export", "=".join(each)] for each in (env or {}).items()),
        ]
        script = script_for(" && ".join(map(quoted, [*steps, ["exec", "--", *cmd]])))
        try:
            result = await self._box.run(
                self._language, script, shell=True, stdin=input, timeout=timeout or LONGEST
            )
        except (Unavailable, OutcomeUnknown) as error:
            raise SandboxUnavailableError(str(error)) from error
        most = Limits.MAX_EXEC_OUTPUT_SIZE
        stdout, stderr = result.stdout[-most:], result.stderr[-most:]
        if result.status == "timeout":
            raise SandboxTimeoutError(result.summary, stdout + stderr, reason="command")
        if result.status == "output_limit":
            raise OutputLimitExceededError(Limits.MAX_EXEC_OUTPUT_SIZE_STR, stdout + stderr)
        if result.exit_code == 126 and f": {cmd[0]}: Permission denied" in stderr:
            raise PermissionError(errno.EACCES, "Permission denied", cmd[0])
        if result.status == "out_of_memory":
            stderr += f"{result.summary}\n"
        code = 137 if result.exit_code is None else result.exit_code
        return ExecResult(code == 0, code, stdout, stderr)

    async def write_file(
        self, file: str, contents: str | bytes, *, user: str | None = None
    ) -> None:
        _check(user)
        await self._box.write(file, contents)

    @overload
    async def read_file(
        self, file: str, text: Literal[True] = True, *, user: str | None = None
    ) -> str: ...
    @overload
    async def read_file(
        self, file: str, text: Literal[False], *, user: str | None = None
    ) -> bytes: ...

    async def read_file(
        self, file: str, text: bool = True, *, user: str | None = None
    ) -> str | bytes:
        _check(user)
        content = await self._box.read(file)
        if len(content) > Limits.MAX_READ_FILE_SIZE:
            raise OutputLimitExceededError(Limits.MAX_READ_FILE_SIZE_STR, None)
        return content.decode() if text else content

    @classmethod
    def _client(cls) -> _Onyx:
        cls._onyx = cls._onyx or _Onyx()
        return cls._onyx


def _language(config: Config) -> str:
    if not isinstance(config, str | None):
        raise ValueError('The sandbox "onyx" takes a language\'s name, as in ("onyx", "node").')
    return config or "bash"


def _check(user: str | None) -> None:
    if user not in (None, "sandbox", "1000"):
        raise SandboxUserUnsupportedError(
            f"Onyx runs everything as the user sandbox, not as {user}."
        )
