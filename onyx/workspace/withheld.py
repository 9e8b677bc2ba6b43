"""What stays out of a copy of the host's files, and out of what comes back."""

import re
from os.path import isfile  # Unlike Path.is_file, it does not raise where it may not look.
from pathlib import Path

from pathspec import GitIgnoreSpec

_SECRETS = GitIgnoreSpec.from_lines(
    """
    .env .env.* .envrc *.env !.env.example !.env.sample !.env.template .dev.vars
    *.pem *.key *.p8 *.p12 *.pfx *.ppk *.jks *.keystore *.kdbx *.tfstate *.tfstate.* *.tfvars
    id_rsa* id_dsa* id_ecdsa* id_ed25519* .netrc _netrc .npmrc .pypirc .pgpass .htpasswd
    .git-credentials .vault-token kubeconfig credentials credentials.json credentials.toml
    credentials.y*ml secrets.json secrets.toml secrets.y*ml client_secret*.json
    service*account*.json
    .ssh .aws .azure .gcloud .gnupg .kube .docker .secrets secrets/ **/.config/gcloud **/.config/gh
    """.split()  # noqa: SIM905
)
_PRIVATE_KEY = re.compile(rb"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,10}-----(\s|\\n)+[\w+/]{8}")
_LITTER = {
    *(".git", ".hg", ".svn", "node_modules", ".venv", ".tox", ".nox", ".gradle", ".terraform"),
    *("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".next"),
}
_BUILD_FOLDERS = {"build", "dist", "target"}
_MANIFESTS = (
    "package.json",
    "Cargo.toml",
    "pyproject.toml",
    "setup.py",
    "pom.xml",
    "CMakeLists.txt",
)

SECRET, GENERATED, IGNORED = "secrets", "history, dependencies and build output", "git-ignored"


def is_litter(path: str) -> bool:
    return not _LITTER.isdisjoint(path.split("/"))


def is_secret(path: str) -> bool:
    return _SECRETS.match_file(path.lower())


def reason_by_name(path: str) -> str | None:
    """Why the path is withheld wherever it is, if it is."""
    return SECRET if is_secret(path) else GENERATED if is_litter(path) else None


def holds_private_key(content: bytes) -> bool:
    return bool(_PRIVATE_KEY.search(content))


class Filter:
    """Judges the paths in one project. A folder's path ends with a slash."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._ignores: dict[Path, GitIgnoreSpec] = {}
        self._top = next((each for each in (root, *root.parents) if (each / ".git").exists()), root)

    def reason(self, path: str) -> str | None:
        """Why the path is withheld, given that the folder it is in is not."""
        if reason := reason_by_name(path):
            return reason
        place = self._root / path
        if path.endswith("/") and self._is_generated(place):
            return GENERATED
        # The nearest .gitignore that has an opinion decides.
        for folder in place.parents[: len(place.parts) - len(self._top.parts)]:
            relative = place.relative_to(folder).as_posix() + "/" * path.endswith("/")
            ignored = self._rules(folder).check_file(relative).include
            if ignored is not None:
                return IGNORED if ignored else None
        return None

    def _is_generated(self, folder: Path) -> bool:
        # Deeper in a tree, a folder called "build" is as likely to be source.
        if folder.name in _BUILD_FOLDERS:
            manifests = (folder.parent / name for name in _MANIFESTS)
            if folder.parent == self._root or any(map(isfile, manifests)):
                return True
        return isfile(folder / "pyvenv.cfg")  # noqa: PTH113

    def _rules(self, folder: Path) -> GitIgnoreSpec:
        if folder not in self._ignores:
            sources = [folder / ".gitignore"]
            if folder == self._top:
                sources[:0] = [Path.home() / ".config/git/ignore", folder / ".git/info/exclude"]
            texts = (each.read_text("utf-8-sig", "replace") for each in filter(isfile, sources))
            lines = "\n".join(texts).splitlines()
            self._ignores[folder] = GitIgnoreSpec.from_lines(filter(_is_pattern, lines))
        return self._ignores[folder]


def _is_pattern(line: str) -> bool:
    """Whether the line is well formed. Git passes over one that is not."""
    try:
        GitIgnoreSpec.from_lines([line])
    except (ValueError, re.error):
        return False
    return True
