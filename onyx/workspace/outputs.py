"""Brings back the files and pictures that a run left."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from onyx.model import MOST_DEPTH, OnDisk, OnyxError, OutputFile, SandboxError
from onyx.sandbox.sandbox import Sandbox
from onyx.util.log import log
from onyx.util.units import KIB, MIB, show_size, smallest_first, within
from onyx.util.words import described, printable, short_list
from onyx.workspace.output_dir import OutputFolder, Where
from onyx.workspace.saving import save_files
from onyx.workspace.spool import Spool
from onyx.workspace.transfer import FileInfos, copy_to_memory
from onyx.workspace.workspace import Changes

PICTURE = re.compile(r".*\.(png|jpe?g|gif|webp|svg)", re.IGNORECASE | re.DOTALL)
DRAWING = re.compile(r".*\.svg", re.IGNORECASE | re.DOTALL)
WORKBOOK = re.compile(r".*\.xls[xm]", re.IGNORECASE | re.DOTALL)

# What is held in memory.
_SMALL, _SMALL_IN_ALL, _PICTURES_IN_ALL = 64 * KIB, 8 * MIB, 32 * MIB
WORKBOOK_BYTES = 4 * MIB


class Outputs:
    """What has come back for one result, with a warning for whatever is left behind."""

    def __init__(self, disk: int, folder: OutputFolder | None, spool: Spool | None) -> None:
        """Every file is saved in `folder`. Else a large one goes to `spool`, or is only listed."""
        self.files: dict[str, OutputFile] = {}
        self.pictures: dict[str, OutputFile] = {}
        self.diff: str | None = None
        self.diff_saved_to: str | None = None
        self.changed: tuple[str, ...] = ()
        self.remarks: list[str] = []
        self.failures: set[str] = set()
        """The consequences that `sparing_the_verdict` has warned of."""
        self.folder, self._spool = folder, spool
        self._left_behind = defaultdict[str, list[str]](list)
        """Names, by what is to be said of them."""
        self._most = self._room = 2 * disk  # The workspace and /tmp hold that much each.
        self._small_room, self._picture_room = _SMALL_IN_ALL, _PICTURES_IN_ALL

    @property
    def warnings(self) -> list[str]:
        lists = (f"{what}: {short_list(names)}." for what, names in self._left_behind.items())
        return list(dict.fromkeys([*lists, *self.remarks]))

    @contextmanager
    def sparing_the_verdict(self, consequence: str) -> Iterator[None]:
        """Turns any failure into a warning, for work that comes after the code has run."""
        try:
            yield
            return
        except SandboxError as error:
            self.remarks.append(f"{consequence}: {error}.")
        except OnyxError as error:
            self.remarks.append(f"{consequence}. {error}")
        except Exception as error:
            log.error("unexpected failure", exc_info=error)
            self.remarks.append(f"{consequence}: {described(error)}.")
        self.failures.add(consequence)

    def take_over(self, earlier: "Outputs") -> None:
        """Starts with what an earlier call brought back and nobody was told of."""
        self.files |= earlier.files
        self.pictures |= earlier.pictures
        self.remarks += earlier.warnings
        self._small_room = min(self._small_room, earlier._small_room)
        self._picture_room = min(self._picture_room, earlier._picture_room)
        if self.files or self.pictures:
            self.remarks.append("This result also has the files of a call that was cancelled.")

    def drop_contents(self) -> None:
        """Keeps only the files' names and places, for a result that may be long in coming."""
        self.files = {name: replace(each, _stored=None) for name, each in self.files.items()}
        self.pictures = {}

    async def collect(self, sandbox: Sandbox, changes: Changes, prefix: str = "") -> None:
        """Copies out what changed. `prefix` goes before each name."""
        figures, files, temporary = (
            {prefix + printable(name): info for name, info in each.items()}
            for each in (changes.figures, changes.files, changes.temporary)
        )
        left_behind = {
            "Links and special files are not returned": changes.others,
            f"More than {MOST_DEPTH} folders deep, so not returned": changes.too_deep,
            "Not readable, so not returned": changes.unreadable,
        }
        for what, names in left_behind.items():
            self._note(what, (prefix + name for name in names))
        if not changes.complete:
            self.remarks.append("Some files could not be read or listed.")
        if "undrawn" in changes.notes:
            self.remarks.append("There were too many figures to draw them all. Save them as files.")
        distinct = _distinct(figures, files, temporary).items()
        pictures = {
            name: info for name, info in distinct if f"shown-{info.digest}" not in changes.notes
        }
        files |= temporary
        # They are named first, so that they are even if the copying fails.
        self.files |= {name: OutputFile(name, info.size) for name, info in files.items()}
        kept = await self._keep(sandbox, files | pictures, pictures)
        self.files |= {
            name: each for name, each in kept.items() if name in files or each.saved_to or each.url
        }
        self.pictures |= {name: kept[name] for name in pictures}

    async def _keep(
        self, sandbox: Sandbox, files: FileInfos, pictures: FileInfos
    ) -> dict[str, OutputFile]:
        """Puts each file's content in memory, in the folder or in the spool."""
        small = within(files, self._small_room, _SMALL)
        workbooks = {name: info for name, info in files.items() if WORKBOOK.fullmatch(name)}
        small |= within(workbooks, min(WORKBOOK_BYTES, self._small_room - _size(small)))
        shown = within(pictures, self._picture_room)
        self._small_room -= _size(small)
        self._picture_room -= _size(shown)
        held = await copy_to_memory(sandbox, small | shown)
        stored: dict[str, bytes | OnDisk] = dict(held)

        fitting = within(smallest_first(files), self._room)
        self._room -= _size(fitting)
        too_large = f"Over {show_size(self._most)} in all, so not"
        places = defaultdict[str, Where](Where)
        if self.folder:
            self._note(f"{too_large} saved", (name for name in files if name not in fitting))
            for name, saved in (await save_files(sandbox, fitting, self.folder, held)).items():
                if saved.path:
                    places[name] = saved.where
                    stored.setdefault(name, OnDisk(saved.path.read_bytes))
                    if self.folder.gives_links and not saved.where.url:
                        self._note("No room among the user's files, so no link", [name])
                else:
                    self._note(f"Not saved in {self.folder.label} ({saved.failure})", [name])
        if self._spool and (rest := [name for name in files if name not in stored]):
            wanted = {name: info for name, info in fitting.items() if name not in stored}
            spooled = await self._spool.keep(sandbox, wanted)
            stored |= {name: OnDisk(file.read) for name, file in spooled.items()}
            self._note("Too large or no room, so not kept", (n for n in rest if n not in stored))
        return {
            name: OutputFile(name, info.size, _stored=stored.get(name), **places[name]._asdict())
            for name, info in files.items()
        }

    def _note(self, what: str, names: Iterable[str]) -> None:
        for name in names:
            self._left_behind[what].append(name)


def _size(files: FileInfos) -> int:
    return sum(info.size for info in files.values())


def _distinct(figures: FileInfos, files: FileInfos, temporary: FileInfos) -> FileInfos:
    """Each picture once, in the order drawn, under its file's name if it has one.

    Any others in /tmp come last, as many of those are scratch.
    """
    by_content = {info.digest or name: (name, info) for name, info in figures.items()}
    for name, info in (files | temporary).items():
        known, _ = by_content.get(key := info.digest or name, (None, None))
        if PICTURE.fullmatch(name) and (known is None or known in figures):
            by_content[key] = name, info
    return dict(by_content.values())
