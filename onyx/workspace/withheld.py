"""The names and contents that keep a file out of any copy of the host's files."""

import re
from codecs import BOM_UTF8

from onyx.languages.leftovers import Leftovers
from onyx.util.words import any_of

_SECRETS = any_of(
    """
    .env .env.* .envrc *.env .dev.vars
    *.pem *.key *.p8 *.p12 *.pfx *.ppk *.jks *.keystore *.kdbx *.tfstate *.tfstate.* *.tfvars
    id_rsa* id_dsa* id_ecdsa* id_ed25519* .netrc _netrc .npmrc .pypirc .pgpass .htpasswd
    .git-credentials .vault-token kubeconfig credentials.json credentials.toml
    credentials.y*ml secrets.json secrets.toml secrets.y*ml client_secret*.json
    service*account*.json .ssh .aws .azure .gcloud .gnupg .kube .docker .secrets
    """
)
_LOGINS = re.compile(r"(^|/)(\.config/(gcloud|gh)(/|$)|credentials$)")
_SECRETS_FOLDER = re.compile(r"(^|/)(secrets|credentials)/", re.IGNORECASE)
_TEMPLATE = re.compile(
    r"(^|/)(\.env(\.[\w-]+)*\.(example|sample|template|dist)|(example|sample|template)\.env)$"
)
_PRIVATE_KEY = re.compile(rb"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,10}-----(\s|\\n)+[\w+/]{8}")
_SETTING = re.compile(rb"""\s*([#;][^:]*|[a-z-]+(\[])? ?= ?[\w*@/.!~^"', -]*|)""")
_LOGIN = re.compile(rb"auth|token|passw|key|cert|otp|secret|[A-Za-z0-9_+]{20}", re.IGNORECASE)

SECRET, GENERATED, IGNORED = "secrets", "history, dependencies and build output", "git-ignored"


def is_template(path: str) -> bool:
    """Whether it shows what a .env file should hold."""
    return bool(_TEMPLATE.search(path))


def is_tool_settings(path: str) -> bool:
    """Whether it has a secret's name, but is often nothing more than how a project installs."""
    folder, _, name = path.rpartition("/")
    return name == ".npmrc" and not has_secret_name(folder)


def holds_settings_only(content: bytes) -> bool:
    """Whether such a file is sure to have no login or address in it, even in a comment."""
    lines = content.removeprefix(BOM_UTF8).splitlines()
    return all(map(_SETTING.fullmatch, lines)) and not _LOGIN.search(content)


def has_secret_name(path: str) -> bool:
    path = _TEMPLATE.sub("/", path.lower())
    return any(map(_SECRETS.match, path.split("/"))) or bool(_LOGINS.search(path))


def in_secrets_folder(path: str) -> bool:
    """Whether it is, or is in, a folder that holds either secrets or the code for handling them."""
    return bool(_SECRETS_FOLDER.search(path))


def is_secret(path: str) -> bool:
    return has_secret_name(path) or in_secrets_folder(path)


def reason_by_name(leftovers: Leftovers, path: str) -> str | None:
    """Why the path is withheld where nothing else is known of it, if it is."""
    return SECRET if is_secret(path) else GENERATED if leftovers.is_cache(path) else None


def holds_private_key(content: bytes) -> bool:
    return bool(_PRIVATE_KEY.search(content))
