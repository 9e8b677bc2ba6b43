"""One `Installer` for each package registry, under the name that an executor gives it."""

from onyx.installers.installer import Installer
from onyx.installers.npm import Npm
from onyx.installers.pip import Pip

INSTALLERS: dict[str, Installer] = {each.name: each for each in (Pip(), Npm())}
