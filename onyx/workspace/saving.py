"""Copies a sandbox's files into the output directory."""

from collections.abc import Mapping

from onyx.sandbox.sandbox import Sandbox
from onyx.util.background import in_thread
from onyx.workspace.output_dir import OutputFolder, SavedFile
from onyx.workspace.transfer import BATCH_BYTES, FileInfos, batches, copy_to_memory, stream_files

_UNREADABLE = "it could not be read"


async def save_files(
    sandbox: Sandbox, files: FileInfos, folder: OutputFolder, held: Mapping[str, bytes]
) -> dict[str, SavedFile]:
    """Saves the files in their order. `held` has the content of those that have been read already.

    Small ones are written in a thread, since making many files would hold up other calls.
    """
    saved = {name: SavedFile(folder, name) for name in files}

    def write(names: FileInfos, contents: Mapping[str, bytes]) -> None:
        for name in names:
            if name in contents:
                saved[name].write(contents[name])
            else:
                saved[name].give_up(_UNREADABLE)

    def finish() -> None:
        for each in saved.values():
            each.finish()

    if files:
        await in_thread(folder.recount)
    for batch in batches(files):
        first = next(iter(batch))
        if batch[first].size <= BATCH_BYTES:
            unread = {name: info for name, info in batch.items() if name not in held}
            await in_thread(write, batch, {**held, **await copy_to_memory(sandbox, unread)})
            continue
        whole = []
        try:
            whole = await stream_files(sandbox, batch, lambda name, data: saved[name].write(data))
        finally:
            if not whole:
                saved[first].give_up(_UNREADABLE)
    await in_thread(finish)
    return saved
