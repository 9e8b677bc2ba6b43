"""Where the bundled files and the user's own are."""

import os
from pathlib import Path

from platformdirs import user_config_path


def bundled_dir() -> Path:
    """Holds images.toml and executors/: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parents[1]
    return package / "_bundled" if (package / "_bundled").is_dir() else package.parent


def config_dir() -> Path:
    if chosen := os.environ.get("ONYX_CONFIG_DIR"):
        return Path(chosen).expanduser().absolute()
    return user_config_path("onyx", appauthor=False, roaming=True)
