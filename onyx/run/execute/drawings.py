"""Turns a run's SVG files into pictures, which a model can look at.

A renderer follows references and can be made to run for ever, so it gets a sandbox of its own.
"""

import re
from contextlib import suppress

from onyx.languages.catalog import Catalog
from onyx.model import File, OutputFile, Stopped
from onyx.run.execute import execute
from onyx.run.execute.lease import Leases
from onyx.run.execute.program import Program
from onyx.run.execute.streams import Streams
from onyx.run.resolve.input import Input
from onyx.run.resolve.plan import Plan
from onyx.util.deadline import Deadline
from onyx.util.words import short_list
from onyx.workspace.outputs import DRAWING, Outputs

_MOST, _SECONDS, _PATIENCE = 20, 5, 20
_TOO_MANY = "Too many or too slow to draw"
_LINKED_PICTURE = re.compile(rb"""<image\b[^<>]{0,500}\bhref=["'](?!data:)""")
_SCRIPT = """
for name in "$@"; do
  timeout 3 {} "$name" >.png 2>.said && mv .png "$name.png" || head -c 200 .said >"$name.said"
done
rm -f .png
"""


async def draw(
    outputs: Outputs, caller: str | None, catalog: Catalog, leases: Leases, deadline: Deadline
) -> None:
    """Replaces each SVG among the pictures by a PNG of it, or drops it."""
    pictures = outputs.pictures
    outputs.pictures = {
        name: each for name, each in pictures.items() if not DRAWING.fullmatch(name)
    }
    if len(outputs.pictures) == len(pictures):
        return
    shown = {name.rpartition(".")[0] for name in outputs.pictures}  # As chart.png is chart.svg.
    names = [name for name in pictures if name not in outputs.pictures and name[:-4] not in shown]
    language = catalog.able_to("draw")
    if not (names and language):
        return
    if not await leases.backend.has(language.image):
        outputs.remarks.append(
            f"No SVG is shown until `onyx pull {language.name}` or the server has got the "
            "programs for documents."
        )
        return
    names.sort(key=lambda name: pictures[name].size)  # A large one may use up the time.
    numbered = {name: f"{n}.svg" for n, name in enumerate(names[:_MOST]) if pictures[name].kept}
    plan = Plan(
        settings=catalog.settings,
        language=language.as_shell(),
        caller=caller,
        code=_SCRIPT.format(language.executor.for_documents["draw"]),
        args=tuple(numbered.values()),
        seconds=_SECONDS,
        input=Input(b"", {numbered[name]: File(pictures[name].content) for name in numbered}),
        is_plain=True,
    )
    made = Outputs(language.limits.disk, None, None)
    deadline.renew(_PATIENCE)
    with suppress(Stopped):
        await leases.backend.provide(plan.sandbox.container, deadline)
        async with leases.lease(plan, None, deadline) as lease:
            streams = Streams(language.limits, None)
            await execute(Program(lease, leases.packages, deadline, streams, made))

    drawn = {name: each.content for name, each in made.pictures.items() if each.kept}
    late = [name for name in names if name not in numbered]
    for name, number in numbered.items():
        if content := drawn.get(f"{number}.png"):
            if _LINKED_PICTURE.search(pictures[name].content):
                outputs.remarks.append(f"{name} is shown without the pictures that it links to.")
            pictures[name] = OutputFile(f"{name}.png", len(content), _stored=content)
        elif (said := made.files.get(f"{number}.said")) and said.text:
            outputs.remarks.append(f"{name} cannot be drawn: {said.text.strip()}")
        elif f"{number}.png" not in made.files:
            late.append(name)
    if late:
        why = "The call was stopped, so not drawn" if deadline.is_stopped() else _TOO_MANY
        outputs.remarks.append(f"{why}: {short_list(late)}.")
    outputs.pictures = {e.path: e for e in pictures.values() if not DRAWING.fullmatch(e.path)}
