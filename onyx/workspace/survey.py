"""Finds out which files a sandbox has, and what is in them."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from onyx.languages.leftovers import Leftovers
from onyx.model import MOST_DEPTH, FileInfo
from onyx.sandbox.files import digest_files, list_files
from onyx.sandbox.listing import Listing
from onyx.sandbox.protocol import NOTES, TMP
from onyx.sandbox.sandbox import Sandbox
from onyx.util.background import in_thread
from onyx.util.units import MIB, smallest_first, within
from onyx.workspace.project import Project
from onyx.workspace.temporary import made_for_the_user
from onyx.workspace.transfer import FileInfos, copy_to_memory
from onyx.workspace.tree import name_of, parent_of

_MANY, _MUCH = 200, 4 * MIB  # With less, digesting every file takes no time worth saving.
_RULES, _RULES_BYTES = ".gitignore", MIB

KnownDigest = Callable[[str, FileInfo], str | None]
"""Gives the digest of a file of the workspace, if that is sure not to have changed."""


@dataclass
class Survey:
    files: FileInfos = field(default_factory=dict)
    """The workspace's regular files, by relative path."""
    temporary: FileInfos = field(default_factory=dict)
    """What was made for the user in /tmp, under names such as tmp/a.csv."""
    notes: FileInfos = field(default_factory=dict)
    """What the launcher left for the host, by name."""
    others: set[str] = field(default_factory=set)
    """The workspace's links and special files."""
    links: dict[str, str | None] = field(default_factory=dict)
    """Each link's stamp."""
    too_deep: set[str] = field(default_factory=set)
    unreadable: set[str] = field(default_factory=set)
    folders: dict[str, int] = field(default_factory=dict)
    """Each one's mode, by a path that ends in a slash."""
    complaint: str = ""
    """Why some files may be missing here."""


async def survey(
    sandbox: Sandbox, own: list[FileInfo], leftovers: Leftovers, known_digest: KnownDigest
) -> Survey:
    """Lists the files, and digests each that could be copied out.

    `own` are those last seen, but for products. All are read, as times do not show every write.
    """
    root, disk = f"{sandbox.spec.container.workdir}/", sandbox.spec.container.disk
    listing = await list_files(sandbox, own if _is_much(own) else ())
    found = await in_thread(_by_place, listing, root, leftovers, known_digest)
    places = found.files, found.temporary, found.notes
    unread = {info.path: info for each in places for info in each.values() if not info.digest}
    # Reading whatever there is would let a few sparse files waste minutes.
    if not (wanted := within(smallest_first(unread), len(places) * disk, disk)):
        return found
    digests = await digest_files(sandbox, list(wanted), sum(info.size for info in wanted.values()))
    for path, info in wanted.items():
        info.digest = digests.get(path)
    if unreadable := wanted.keys() - digests.keys():
        found.unreadable = {n for each in places for n in each if each[n].path in unreadable}
        found.files, found.temporary, found.notes = (
            {name: info for name, info in each.items() if info.path not in unreadable}
            for each in places
        )
    return found


async def own_rules(sandbox: Sandbox, project: Project, files: FileInfos) -> dict[str, str]:
    """The text of each .gitignore that the sandbox has added, edited or deleted, by folder."""
    ours = {path: info.digest for path, info in files.items() if name_of(path) == _RULES}
    hosts = {path: file.digest for path, file in project.files.items() if name_of(path) == _RULES}
    differ = [
        path
        for path in ours | hosts
        if ours.get(path) != hosts.get(path)
        and (path in hosts or not project.leftovers.is_cache(path))
    ]
    wanted = within({path: files[path] for path in differ if path in files}, _RULES_BYTES)
    texts = await copy_to_memory(sandbox, wanted)
    return {parent_of(path): texts.get(path, b"").decode("utf-8-sig", "replace") for path in differ}


def _by_place(
    listing: Listing, root: str, leftovers: Leftovers, known_digest: KnownDigest
) -> Survey:
    files = _under(root, listing.files)
    others = {path.removeprefix(root) for path in listing.others if path.startswith(root)}
    in_tmp = {} if root.startswith(f"{TMP}/") else _under(f"{TMP}/", listing.files)
    temporary = {f"tmp/{path}": in_tmp[path] for path in made_for_the_user(in_tmp, leftovers)}
    too_deep = {path for path in [*files, *temporary, *others] if path.count("/") > MOST_DEPTH}
    for path in too_deep:
        files.pop(path, None)
        temporary.pop(path, None)
    if _is_much(files.values()):
        for path, info in files.items():
            info.digest = known_digest(path, info)
    notes = _under(f"{NOTES}/", listing.files)
    others -= too_deep
    links = {path: listing.links[root + path] for path in others if root + path in listing.links}
    folders = {
        f"{path.removeprefix(root)}/": mode
        for path, mode in listing.folders.items()
        if path.startswith(root) and path.count("/", len(root)) < MOST_DEPTH
    }
    return Survey(
        files, temporary, notes, others, links, too_deep, set(), folders, listing.complaint
    )


def _is_much(files: Collection[FileInfo]) -> bool:
    return len(files) > _MANY or sum(info.size for info in files) > _MUCH


def _under(folder: str, files: FileInfos) -> FileInfos:
    return {
        path.removeprefix(folder): each for path, each in files.items() if path.startswith(folder)
    }
