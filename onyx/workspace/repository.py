"""Makes the copy of a git checkout a repository too, since tools derive a version from that.

It has one commit and one tag. Nothing of the user's repository is in it but that tag's name.
"""

import re
from contextlib import suppress
from pathlib import Path

from onyx.model import DriverRefused
from onyx.sandbox import protocol
from onyx.sandbox.sandbox import Sandbox
from onyx.util.background import in_thread
from onyx.workspace.project import Project

_VERSION = re.compile(rb"v?\d+(\.\d+)+([.-]?(a|b|rc|alpha|beta|post)\.?\d+)?")
_UNTAGGED, _MOST_COMMITS, _SECONDS = "v0.1.0", 2000, 120
# With that threshold all the files go into one pack.
_SCRIPT = r"""
command -v git >/dev/null && [ ! -e .git ] || exit 0
git init -q --template= -b main || exit 0
printf '[user]\nname = sandbox\nemail = sandbox@localhost\n[gc]\nauto = 0\n' >>.git/config
git -c core.bigFileThreshold=0 -c core.compression=0 add --force . 2>/dev/null &&
  git commit -q --allow-empty -m 'The project' && git tag -a -m "$1" "$1" || rm -rf .git
"""


async def make_repository(sandbox: Sandbox, project: Project) -> None:
    """Unless it would take the room that the call needs, or the image has no git."""
    size = sum(file.size for file in project.files.values())
    if project.is_checkout and size <= sandbox.spec.container.disk / 4:
        tag = await in_thread(nearest_version, project.top)
        with suppress(DriverRefused):
            await sandbox.tell(protocol.helper("sh", "-c", _SCRIPT, "sh", tag), seconds=_SECONDS)


def nearest_version(top: Path) -> str:
    """The name of the latest tag before HEAD that is a version. Git itself is not run."""
    from dulwich.repo import Repo  # Slow to import, and most calls have no project.

    with suppress(Exception), Repo(top) as repository:  # Whatever a damaged one runs into.
        names = [name for name in repository.refs.keys() if name.startswith(b"refs/tags/")]  # noqa: SIM118
        tags = {
            repository.get_peeled(name): name.removeprefix(b"refs/tags/").decode()
            for name in sorted(names, key=len)
            if _VERSION.fullmatch(name.removeprefix(b"refs/tags/"))
        }
        for entry in repository.get_walker(max_entries=_MOST_COMMITS) if tags else ():
            if entry.commit.id in tags:
                return tags[entry.commit.id]
    return _UNTAGGED
