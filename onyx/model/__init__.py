"""The plain data that the layers pass to each other. It depends on none of them."""

from onyx.model.archive import Archive, pack
from onyx.model.errors import (
    BadRequest,
    ConfigError,
    DriverRefused,
    EngineLost,
    OnyxError,
    OutcomeUnknown,
    SandboxError,
    SandboxLost,
    Stopped,
    Unavailable,
    explain,
    needs_extra,
)
from onyx.model.files import (
    FOLDER,
    MOST_DEPTH,
    File,
    FileInfo,
    StoredFile,
    digest,
    link_to,
    relative_path,
)
from onyx.model.result import (
    CaseResult,
    CaseStatus,
    OnDisk,
    OutputFile,
    ProgramStatus,
    Result,
    SessionState,
    Status,
)
from onyx.model.specs import (
    ContainerSpec,
    DebianRecipe,
    Extras,
    Files,
    ImageSpec,
    Mount,
    Route,
    SandboxSpec,
)
