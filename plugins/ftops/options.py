"""Options are declared once, as pydantic models; flags, schemas and checks follow from them."""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import (
    Any,
    ClassVar,
    Literal,
    Self,
    get_args,
    get_origin,
)

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)

from ftops.errors import InputError, quoted, suggest
from ftops.option_types import (
    DeclaredType,
    Encoding,
    InputFormat,
    Missing,
    Moment,
    Names,
    OutputFormat,
    Separator,
)

JSON_OPTIONS = ("config", "spark_conf", "types", "missing", "crosses", "skip_values")


def choices(annotation: Any) -> tuple[str, ...]:
    """The words that a Literal field, optional or not, accepts."""
    if get_origin(annotation) is Literal:
        return get_args(annotation)
    if get_origin(annotation) is Mapping:
        return ()
    return tuple(word for part in get_args(annotation) for word in choices(part))


def command_of(class_name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "-", class_name).lower()


class Mistake(InputError):
    """Such as a misspelt key. Unlike a wrong value, it cannot be a template yet to render."""


class Config(BaseModel):
    """A JSON object whose keys are checked and whose numbers may be strings."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        defer_build=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        serialize_by_alias=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        fields = {field.alias or name: field for name, field in cls.model_fields.items()}
        tidied = {}
        for key, value in given.items():
            if key == "$schema":
                continue
            if key not in fields:
                raise Mistake(f"unknown key {quoted(key)}. {suggest(str(key), fields)}")
            if isinstance(value, os.PathLike):
                value = str(value)
            if isinstance(value, str):
                words = {word.lower(): word for word in choices(fields[key].annotation)}
                value = words.get(value.strip().lower(), value)
                if key in JSON_OPTIONS and value.lstrip().startswith(("{", '["', "[[", "[]")):
                    value = json.loads(value)
            tidied[key] = value
        return tidied


@contextmanager
def explained(subject: str) -> Iterator[None]:
    """Turn pydantic's list of errors into one message: about a misspelling, else the first."""
    try:
        yield
    except ValidationError as error:
        errors = error.errors()
        misspelt = [e for e in errors if isinstance(e.get("ctx", {}).get("error"), Mistake)]
        first = (misspelt or errors)[0]
        # Pydantic puts the union member's type, such as function-before[…], in the location.
        keys = [str(key) for key in first["loc"] if "[" not in str(key) and str(key)[:1].islower()]
        place = f"{subject}, {'.'.join(keys)}" if keys else subject
        problem = first["msg"].removeprefix("Value error, ")
        if first["type"] == "missing":
            problem = "this is required"
        elif first["type"] != "value_error":
            problem += f", not {quoted(first['input'])}"
        raise (Mistake if misspelt else InputError)(f"{place}: {problem}") from None


class Options(Config):
    """Keyword arguments from a user. A wrong one raises InputError."""

    def __init__(self, **given: Any) -> None:
        with explained(type(self).__name__.removesuffix("Options") or "Options"):
            super().__init__(**given)


class Job(Options):
    """Something that `ftops.run` can run."""

    path_options: ClassVar[tuple[str, ...]] = ()
    """The options, besides `config`, that name something to read."""
    operator_stem: ClassVar[str] = ""
    """What the operator is called, if not after the job."""

    short_form: ClassVar[tuple[str, ...]] = ()
    """The options that stand in for `config`."""

    @classmethod
    def result_keys(cls) -> tuple[str, ...]:
        """The keys that a result may have, besides those of every job."""
        return ("data",)

    @classmethod
    def command(cls) -> str:
        return command_of(cls.__name__)

    def check_one_form(self) -> None:
        """Of the short form, the first option is required."""
        given = [name for name in self.short_form if getattr(self, name) is not None]
        if getattr(self, "config", None) is None:
            if self.short_form[0] not in given:
                raise ValueError(f"give {self.short_form[0]}, or a config")
        elif given:
            raise ValueError(f"give either {given[0]} or a config, not both")

    def column_items(self) -> Iterable[str | None]:
        """Each way in which the options refer to a column."""
        return ()

    def header_names(self) -> list[str]:
        """Names that would mark the first row as a header."""
        return [item.strip('"') for item in self.column_items() if item and not item[0].isdigit()]

    def column_numbers(self) -> set[int]:
        """Those that the options give, alone or as the end of a range."""
        spans = (
            re.fullmatch(r"(?:.*-\s*)?([0-9]{1,18})", item or "") for item in self.column_items()
        )
        return {int(span[1]) for span in spans if span}

    def dated(self, as_of: Moment) -> Self:
        """This job for data of that time, wherever it has a use for one and none of its own."""
        return self

    def paths(self, read_json: Callable[[str], Any]) -> dict[str, str]:
        """Everything besides the input that this job reads, by option."""
        named = {name: getattr(self, name, None) for name in ("config", *self.path_options)}
        return {name: path for name, path in named.items() if isinstance(path, str)}

    def loaded(self, read_json: Callable[[str], Any]) -> Self:
        """This job with its config file read and checked."""
        path = getattr(self, "config", None)
        if not isinstance(path, str):
            return self
        config_type = get_args(type(self).model_fields["config"].annotation)[0]
        with explained(path):
            return self.model_copy(update={"config": config_type.model_validate(read_json(path))})


class FitOptions(Options):
    """The options that need no file, which `ftops.fit` takes too."""

    parallelism: int | None = Field(
        default=None,
        ge=1,
        le=100_000,
        description="Threads, or Spark partitions. Default: all cores.",
    )
    sample_rate: float = Field(
        default=1.0, gt=0, le=1, description="The share of input rows to use."
    )
    seed: int = Field(default=0, description="Seeds every random draw.")
    on_bad_rows: Literal["error", "set-aside"] = Field(
        default="error", description="Stop at a bad row, or write it to a `rejected` folder."
    )
    missing: Missing | None = Field(
        default=None,
        description="The texts that mean no value, in place of the default: a list, "
        "or a mapping from column lists to lists.",
    )
    types: Mapping[str, DeclaredType] = Field(
        default={},
        description="A mapping from column lists to integer, number, text, boolean or timestamp.",
    )

    @property
    def set_aside(self) -> bool:
        return self.on_bad_rows == "set-aside"


class RunOptions(FitOptions):
    """The options that every job takes."""

    engine: Literal["local", "spark"] = Field(
        default="local", description="Where the job runs. A `spark_master` makes the default spark."
    )
    partitions: str | None = Field(
        default=None,
        description="key=value or key=first..last: only these folders, or partitions of a table.",
    )
    format: InputFormat | None = Field(
        default=None, description="The input's format. Default: detected."
    )
    sep: Separator | None = Field(
        default=None,
        description="comma, tab, space, semicolon, hive or any text. Default: detected.",
    )
    header: bool | None = Field(
        default=None, description="Whether the first row names the columns. Default: detected."
    )
    names: Names | None = Field(
        default=None, description="Column names for text with no header. I1-I13 counts up."
    )
    decimal: Literal[".", ","] | None = Field(
        default=None, description="The decimal mark of text input. Default: detected."
    )
    encoding: Encoding = Field(default="utf-8", description="The encoding of text input.")
    output_format: OutputFormat | None = Field(
        default=None, description="Default: the format of text input, and otherwise Parquet."
    )
    output_sep: Separator | None = Field(
        default=None, description="Default: the input's separator."
    )
    precision: int = Field(
        default=64, description="64, or 32 to write computed floats as float32, in text too."
    )
    allow_leakage: bool = Field(default=False, description="Turn the train and test guard off.")
    spark_master: str | None = Field(
        default=None, description="A Spark master or an sc:// Connect URL. Default: local[*]."
    )
    spark_conf: Mapping[str, str | bool] = Field(default={}, description="Spark settings.")

    @field_validator("precision")
    @classmethod
    def _float_width(cls, bits: int) -> int:
        if bits not in (32, 64):
            raise ValueError(f"choose 32 or 64, not {bits}")
        return bits

    @model_validator(mode="before")
    @classmethod
    def _master_means_spark(cls, given: dict[str, Any]) -> dict[str, Any]:
        return {"engine": "spark", **given} if given.get("spark_master") else given
