"""What a run came to. The field descriptions are the tool's output schema."""

from typing import Literal, NamedTuple

from pydantic import BaseModel, Field
from pydantic.json_schema import SkipJsonSchema

Status = Literal["ok", "compile_error", "runtime_error", "timeout", "out_of_memory", "output_limit"]


class Picture(NamedTuple):
    name: str
    content: bytes


class OutputFile(BaseModel):
    path: str
    size: int
    text: str | None = None
    saved_to: str | None = None


class Result(BaseModel):
    status: Status
    summary: str
    hint: str | None = None
    exit_code: int | None = Field(None, description="128 + n after signal n")
    stdout: str = ""
    stderr: str = ""
    compile_output: str = ""
    value: str | None = Field(None, description="Python: the repr of a last bare expression")
    truncated: bool = Field(False, description="Whether a stream's middle was left out")
    compile_ms: int | None = None
    run_ms: int | None = None
    cpu_ms: int | None = None
    peak_memory_bytes: int | None = Field(None, description="Of the sandbox, compiler included")
    files: list[OutputFile] = Field([], description="New or changed files")
    session: Literal["new", "resumed"] | None = None
    diff: str | None = Field(None, description="What the run changed in the project")
    warnings: list[str] = []
    pictures: SkipJsonSchema[list[Picture]] = Field([], exclude=True)
