"""Everything that images.toml may say. The defaults are in the bundled file, not here."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from onyx.errors import suggest
from onyx.units import MIB, parse_size


def _bytes(value: object) -> object:
    return parse_size(value) if isinstance(value, str) else value


Size = Annotated[int, BeforeValidator(_bytes), Field(gt=0, strict=True)]
Count = Annotated[int, Field(gt=0, strict=True)]
Amount = Annotated[float, Field(gt=0, strict=True, allow_inf_nan=False)]
Cap = Literal["cpus", "memory", "swap", "processes", "seccomp"]


class Table(BaseModel):
    """A table in which a misspelt key is an error."""

    model_config = ConfigDict(frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys_only(cls, table: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in table if isinstance(table, dict) else ():
            if key not in known:
                hint = suggest(key, known) or f" The keys are: {', '.join(known)}."
                raise ValueError(f"unknown key {key!r}.{hint}")
        return table


class Limits(Table):
    cpus: Annotated[Amount, Field(ge=0.01)]
    memory: Annotated[Size, Field(ge=16 * MIB)]
    processes: Annotated[Count, Field(ge=8)]
    open_files: Annotated[Count, Field(ge=16)]
    disk: Size
    timeout: Amount
    max_timeout: Amount
    compile_timeout: Amount
    output: Size
    max_output: Size
    code: Size
    input: Size


class EngineSettings(Table):
    runtime: str | None = None
    waive: tuple[Cap, ...] = ()
    concurrency: Count | None = None
    queue: Annotated[int, Field(ge=0, strict=True)]


class PoolSettings(Table):
    size: Annotated[int, Field(ge=0, strict=True)]
    idle: Amount
    warm: tuple[str, ...]


class DebianRecipe(Table):
    """The Debian packages that stand in for an image where no registry can be reached."""

    suite: Annotated[str, Field(pattern=r"^[a-z][a-z-]*$")]
    packages: tuple[str, ...]


class LanguageSettings(Table):
    image: Annotated[str, Field(min_length=1)] | None = None
    image_of: str | None = None
    debian: DebianRecipe | None = None
    limits: Limits


class Settings(Table):
    limits: Limits
    engine: EngineSettings
    pool: PoolSettings
    languages: dict[str, LanguageSettings]

    @model_validator(mode="after")
    def _borrowed_images_exist(self) -> Self:
        lenders = [name for name, language in self.languages.items() if not language.image_of]
        for name, language in self.languages.items():
            if language.image_of and language.image_of not in lenders:
                raise ValueError(
                    f"languages.{name}.image_of: {language.image_of!r} is not a language with an "
                    f"image of its own.{suggest(language.image_of, lenders)}"
                )
        return self
