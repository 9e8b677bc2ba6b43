"""Finds out who is calling. No secret is ever logged or kept in the clear."""

import hashlib
import hmac
import os

import jwt
from starlette.datastructures import Headers

from onyx.config.load import Tables, parse_toml, read_toml
from onyx.config.schema import HttpSettings
from onyx.model import ConfigError
from onyx.util.background import in_thread
from onyx.util.log import log

# With a symmetric algorithm, anyone who can read the published key could sign.
_ALGORITHMS = [f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)]


class Authenticator:
    def __init__(self, settings: HttpSettings) -> None:
        self._header, self._jwt = settings.auth_header, settings.jwt
        standard = self._header.lower() == "authorization"
        usual = "Bearer" if standard else ""
        self.scheme = usual if settings.auth_type is None else settings.auth_type
        self._callers = _callers(settings)
        self._keys = jwt.PyJWKClient(self._jwt.jwks_url, timeout=5) if self._jwt else None
        if not self._callers and not self._jwt:
            raise ConfigError(
                "--http needs a way to know its callers. Set ONYX_TOKEN for one, ONYX_TOKENS for a "
                "team, or `tokens` or `jwt` under [http] in images.toml; or pass --no-auth to let "
                "anyone run code."
            )

    async def caller(self, headers: Headers) -> str | None:
        credential = headers.get(self._header, "").strip()
        if self.scheme:
            scheme, _, credential = credential.partition(" ")
            if scheme.lower() != self.scheme.lower():
                return None
        credential = credential.strip()
        # Every secret is compared, and digests are all of one length, so timing tells nothing.
        offered = _digest(credential)
        if matches := [known for known in self._callers if hmac.compare_digest(known, offered)]:
            return f"token:{self._callers[matches[0]]}"
        if self._jwt and credential.count(".") == 2:
            return await in_thread(self._subject, credential)
        return None

    def _subject(self, token: str) -> str | None:
        assert self._jwt and self._keys
        try:
            claims = jwt.decode(
                token,
                self._keys.get_signing_key_from_jwt(token),
                [*_ALGORITHMS, "EdDSA"],
                {"require": ["exp", "sub"]},
                issuer=self._jwt.issuer,
                audience=self._jwt.audience,
            )
        except (jwt.PyJWTError, ValueError, OSError) as error:
            log.info("login token refused", reason=type(error).__name__)
            return None
        return f"jwt:{claims['sub']}"


def _callers(settings: HttpSettings) -> dict[bytes, str]:
    """Each caller's name, under the digest of its secret."""
    callers: dict[bytes, str] = {}
    for source, named in _secrets(settings).items():
        for name, secret in named.items():
            if not isinstance(secret, str) or not secret.strip():
                raise ConfigError(f'{source}: {name}: write each line as "name" = "secret".')
            if name in callers.values():
                raise ConfigError(f"{source}: {name} is given twice. Keep one of its secrets.")
            if callers.setdefault(_digest(secret.strip()), name) != name:
                raise ConfigError(f"{source}: two callers have the same secret.")
    return callers


def _secrets(settings: HttpSettings) -> dict[str, Tables]:
    """The secrets by their callers' names, for each place that can give some."""
    single = os.environ.get("ONYX_TOKEN", "").strip()
    try:
        listed = os.fsencode(os.environ.get("ONYX_TOKENS", "")).decode("utf-8-sig").rstrip()
    except UnicodeDecodeError:
        raise ConfigError("ONYX_TOKENS is not UTF-8. Save its file in that encoding.") from None
    return {
        str(settings.tokens): read_toml(settings.tokens) if settings.tokens else {},
        "ONYX_TOKENS": parse_toml(listed, "ONYX_TOKENS"),
        "ONYX_TOKEN": {"ONYX_TOKEN": single} if single else {},
    }


def _digest(secret: str) -> bytes:
    return hashlib.sha256(secret.encode()).digest()
