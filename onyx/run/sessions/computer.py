"""A session's sandboxes, one for each image, and the one workspace that moves between them."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from onyx.languages.language import Language
from onyx.model import DriverRefused, OnyxError, SandboxLost, Unavailable
from onyx.run.pool import OVERHEAD
from onyx.run.resolve.plan import Plan
from onyx.sandbox.sandbox import Sandbox
from onyx.sandbox.session import Launcher, SessionRunner
from onyx.util.words import short_list
from onyx.workspace.project import Project
from onyx.workspace.snapshot import Snapshot, lay_out
from onyx.workspace.sync import follow_host
from onyx.workspace.workspace import Workspace


@dataclass(eq=False)
class Place:
    """One of the sandboxes."""

    workspace: Workspace
    runner: SessionRunner
    languages: dict[str, Language] = field(default_factory=dict)
    """Those that have run in it."""
    why_lost: str = "the container was removed, or its engine stopped"

    @property
    def sandbox(self) -> Sandbox:
        return self.workspace.sandbox

    @contextmanager
    def noting_its_loss(self) -> Iterator[None]:
        try:
            yield
        except SandboxLost as lost:
            self.why_lost = str(lost)
            self.sandbox.discard()
            raise


class Computer:
    def __init__(self) -> None:
        self.places: dict[object, Place] = {}
        self.current: Place | None = None
        """The one that has the latest files."""
        self._calls = Counter[str]()

    @property
    def memory(self) -> int:
        return sum(place.runner.memory + OVERHEAD for place in self.places.values())

    def place_for(self, plan: Plan) -> Place | None:
        return self.places.get(_kind(plan))

    def toolchain_of(self, language: Language) -> Language | None:
        """A language that has run in one of its sandboxes, on the same toolchain."""
        used = (each for place in self.places.values() for each in place.languages.values())
        return next((each for each in used if each.toolchain == language.toolchain), None)

    def retire_interim(self, language: Language) -> bool:
        """Ends any sandbox that has only stood in for this language's. Says whether one did."""
        used = self.toolchain_of(language)
        if language.is_interim or not (used and used.is_interim):
            return False
        for place in self.places.values():
            if any(
                each.is_interim and each.toolchain == used.toolchain
                for each in place.languages.values()
            ):
                place.why_lost = (
                    "this call needs the programs for documents, which its sandbox lacked"
                )
                place.sandbox.discard()
        return True

    def has_variables(self, language: Language) -> bool:
        return any(language.name in place.runner.with_variables for place in self.places.values())

    async def add(self, sandbox: Sandbox, plan: Plan) -> Place:
        with sandbox.discarded_on_failure():
            runner = await SessionRunner.take_over(sandbox, plan.language.name)
        place = self.places[_kind(plan)] = Place(Workspace(sandbox, plan.language, None), runner)
        return place

    async def move_to(
        self, place: Place, plan: Plan, snapshot: Snapshot, project: Project | None
    ) -> list[str]:
        """Gives the place the latest files, and the host's edits. Returns warnings of those."""
        workspace, warnings = place.workspace, []
        if place.languages:
            if place.sandbox.seconds_left < plan.language.limits.compile_timeout + plan.seconds:
                raise SandboxLost("it was too near its deadline for another call")
            await workspace.reset()
        if place is not self.current:
            try:
                replaced = await lay_out(snapshot, workspace, project)
            except (DriverRefused, OnyxError) as error:
                if self.current and not self.current.sandbox.alive:
                    raise SandboxLost(self.current.why_lost) from None
                await workspace.changes()  # It has got a part of them.
                raise Unavailable(
                    f"The session's files could not be put in the {plan.language.name} sandbox: "
                    f"{str(error).removesuffix('.')}. None of them is lost."
                ) from None
            self.current, warnings = place, await _tell_holders(place, replaced)
        return warnings + ((await follow_host(workspace, project))[0] if project else [])

    async def begin_call(self, place: Place, plan: Plan) -> int:
        """Readies the place's processes. Returns the call's number among those in its language."""
        name, executor = plan.language.name, plan.language.executor
        self.current, place.languages[name] = place, plan.language
        launcher = Launcher(name, executor.launcher, lasts=bool(executor.run_in_session))
        await place.runner.begin_call(launcher if launcher.argv and not plan.shell else None)
        self._calls[name] += 1
        return self._calls[name]

    def still_running(self) -> list[str]:
        """Warnings that name what calls have left."""
        warnings = []
        for place in self.places.values():
            if not (processes := ", ".join(place.runner.left_running)):
                continue
            if place is self.current:
                warnings.append(
                    f"Still running, and frozen between calls: {processes}. Later output is "
                    "dropped, unless it goes to a file."
                )
            else:
                others = short_list(list(place.languages))
                warnings.append(f"Still running, but only during calls in {others}: {processes}.")
        return warnings

    def remove_lost(self) -> list[Place]:
        lost = [place for place in self.places.values() if not place.sandbox.alive]
        self.places = {kind: place for kind, place in self.places.items() if place not in lost}
        for place in lost:
            place.sandbox.discard()
        return lost

    def discard(self) -> None:
        for place in self.places.values():
            place.sandbox.discard()
        self.places, self.current = {}, None
        self._calls.clear()


async def _tell_holders(place: Place, replaced: dict[str, set[int]]) -> list[str]:
    """Warnings of open files that another sandbox has deleted.

    A lock does not reach another sandbox. A process that went on trusting its own would write over
    what was done there, as SQLite does with its log, so it is ended.
    """
    if not replaced:
        return []
    names = short_list(sorted(replaced))
    said = f"Deleted or moved in another language, while a process here had it open: {names}."
    if not (lockers := set[int]().union(*replaced.values())):
        return [f"{said} Open it again, or what is written to it is lost."]
    said += " That process also had a lock on it, and was ended to keep the data whole."
    if lost := short_list(sorted(await place.runner.kill(lockers))):
        said += f" The {lost} variables went with it."
    return [said]


def _kind(plan: Plan) -> object:
    """Languages share a sandbox if all but their launchers would be alike, grants and caps too."""
    spec = plan.sandbox
    return replace(spec.container, image=replace(spec.container.image, name="")), spec.support
