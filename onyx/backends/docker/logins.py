"""Registry logins, of which a broken credential helper costs only its own."""

import shutil
from contextlib import suppress
from typing import Any

from docker.auth import AuthConfig
from docker.credentials import CredentialsNotFound, Store, StoreError


class Logins(AuthConfig):
    """The user's logins, where a helper that is missing or logged out has none.

    The SDK asks every helper before a build, and one failure would stop even a public image.
    """

    @property
    def is_empty(self) -> bool:
        return False  # The SDK would load its own in place of an empty one.

    def _get_store_instance(self, name: str) -> Store:
        return _Helper(name)


class _Helper(Store):
    def __init__(self, name: str) -> None:
        # As the SDK does, but without printing a warning if the program is not on PATH.
        self.program, self.environment = f"docker-credential-{name}", None
        self.exe = shutil.which(self.program)

    def get(self, server: str | bytes) -> Any:
        try:
            return Store.get(self, server)
        except (StoreError, ValueError, KeyError) as error:
            raise CredentialsNotFound(error) from error

    def list(self) -> Any:
        with suppress(StoreError, ValueError):
            return Store.list(self) or {}
        return {}
