"""The flags that `onyx install` gives the server, and the folders that they name."""

from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from onyx.cli.common import say
from onyx.config.load import Config, config_dir
from onyx.model import ConfigError

_WAIT = "45"  # Clients give up after about 60 s.
_ROOT_FLAGS = ("--project-root", "--folder")


@dataclass
class Flags:
    words: list[str]
    roots: list[Path] = field(default_factory=list)
    to_make: list[Path] = field(default_factory=list)

    @property
    def advice(self) -> str:
        if not self.roots:
            return "To let the model use your files, run this again with --folder DIR."
        return f"The model can use the files that you put in {' or '.join(map(str, self.roots))}."

    def make_folders(self) -> None:
        for folder in self.to_make:
            try:
                folder.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise ConfigError(f"Could not make {folder}: {error.strerror}.") from None


def flags_for(old: list[str] | None, folders: list[Path], *, lenient: bool = False) -> Flags:
    """An existing entry's flags, or else a new entry's, with more roots.

    No flag is added that would override images.toml. With `lenient`, a ~/Onyx that cannot be used
    is left out, and is no error.
    """
    settings = Config(config_dir(), {}, {}).settings
    for folder in folders:
        if not folder.is_dir():
            raise ConfigError(f"--folder: {folder} is not a directory.")
    flags, own_roots = Flags(list(old or ())), settings.files.project_roots
    if old is None:
        flags.words += [] if settings.limits.wait else ["--wait", _WAIT]
        if not (own_roots and settings.files.output_dir):
            home = _home_folder(folders, lenient)
            if home and not own_roots:
                folders = [home, *folders]
                flags.to_make.append(home)
            if home and not settings.files.output_dir:
                flags.words += ["--output-dir", str(home / "results")]
                flags.to_make.append(home / "results")
    for folder in folders:
        if folder not in _roots_in(flags.words):
            flags.words += ["--folder" if own_roots else "--project-root", str(folder)]
    flags.roots = [*own_roots, *_roots_in(flags.words)]
    return flags


def _home_folder(folders: list[Path], lenient: bool) -> Path | None:
    """~/Onyx, unless that is a clone, as ~/onyx is on a disk that ignores case."""
    usual = Path.home() / "Onyx"
    if not (usual / ".git").exists():
        return usual
    if folders:
        return folders[0]
    problem = f"{usual} is a git checkout. Name a folder for your files with --folder DIR."
    if not lenient:
        raise ConfigError(problem)
    say(problem)
    return None


def _roots_in(words: list[str]) -> list[Path]:
    split = [
        part for word in words for part in (word.split("=", 1) if word[:2] == "--" else [word])
    ]
    pairs = pairwise(split)
    return [Path(value).expanduser() for flag, value in pairs if flag in _ROOT_FLAGS]
