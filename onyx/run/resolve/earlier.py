"""What a session's earlier calls mean for the next one."""

from dataclasses import dataclass, field
from pathlib import Path

from onyx.languages.language import Language
from onyx.run.resolve.needs import Needs
from onyx.run.resolve.plan import Plan
from onyx.workspace.snapshot import Snapshot


@dataclass
class Settled:
    """What holds for all of a session's later calls."""

    root: Path | str | None = None
    """Its project. Text has come from disk, and has to be found under the roots again."""
    versions: dict[str, str] = field(default_factory=dict)
    """By the language whose image it is."""
    needs: dict[str, Needs] = field(default_factory=dict)
    """By installer."""

    def note(self, plan: Plan) -> None:
        language = plan.language
        self.root = plan.project.root if plan.project else None
        self.versions[language.toolchain] = language.version_name
        self.needs[language.executor.installer] = plan.needs or Needs()

    def version_of(self, language: Language) -> str | None:
        """None until a call has run on its toolchain."""
        return self.versions.get(language.toolchain)

    def needs_of(self, language: Language) -> Needs:
        return self.needs.get(language.executor.installer, Needs())


@dataclass(frozen=True)
class Earlier:
    in_session: bool = False
    settled: Settled = field(default_factory=Settled)
    snapshot: Snapshot | None = None
    """The session's files, unless it starts with none."""
    has_sandbox: bool = False
    """Whether it has one with the call's toolchain."""
    has_variables: bool = False
    """Whether the call's language has run code there, in a runtime that is still waiting."""
    is_interim: bool = False
    """Whether that sandbox has the interim image."""
