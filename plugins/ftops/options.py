"""Options are declared once, as pydantic models; flags, schemas and checks follow from them."""

import codecs
import json
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    ClassVar,
    Literal,
    Self,
    TypeAlias,
    get_args,
    get_origin,
)

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)

from ftops import limits
from ftops.errors import InputError, quoted, suggest

JSON_OPTIONS = ("config", "spark_conf", "types", "missing", "crosses", "skip_values")
SEPARATOR_NAMES = {
    "comma": ",",
    "tab": "\t",
    "\\t": "\t",
    "space": " ",
    "semicolon": ";",
    "pipe": "|",
    "hive": "\x01",
    "\\x01": "\x01",
    "\\001": "\x01",
}


def choices(annotation: Any) -> tuple[str, ...]:
    """The words that a Literal field, optional or not, accepts."""
    if get_origin(annotation) is Literal:
        return get_args(annotation)
    if get_origin(annotation) is Mapping:
        return ()
    return tuple(word for part in get_args(annotation) for word in choices(part))


def _split_columns(value: Any) -> Any:
    if isinstance(value, str | int):
        value = str(value).split(",")
    if isinstance(value, list | tuple | range):
        return [str(item).strip() for item in value if str(item).strip()]
    return value


def range_ends(item: str) -> list[tuple[str, str]]:
    """Each way to read an item such as `I1-I13` as two names, which may have hyphens too."""
    hyphens = (at for at, character in enumerate(item) if character == "-")
    return [(item[:at].strip(), item[at + 1 :].strip()) for at in hyphens]


def _counted_up(items: tuple[str, ...]) -> tuple[str, ...]:
    names: list[str] = []
    for item in items:
        run = re.fullmatch(r"(\D+)([0-9]{1,9})-\1([0-9]{1,9})", item)
        numbers = range(int(run[2]), int(run[3]) + 1) if run else range(0)
        if len(names) + len(numbers) > limits.DENSE_COLUMNS:
            raise ValueError(f"there may be at most {limits.DENSE_COLUMNS:,} names")
        names += [f"{run[1]}{n:0{len(run[2])}}" for n in numbers] if run and numbers else [item]
    for name, uses in Counter(names).most_common(1):
        if uses > 1:
            raise ValueError(f"{quoted(name)} is there twice")
    return tuple(names)


def _split_texts(value: Any) -> Any:
    if isinstance(value, str | int | float):
        value = str(value).split(",")
    return [str(item).strip() for item in value] if isinstance(value, list | tuple) else value


def _as_word(value: Any) -> Any:
    return str(value).lower() if isinstance(value, bool) else value


def _split_crosses(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _separator(value: str) -> str:
    value = SEPARATOR_NAMES.get(value.lower(), value)
    if not value or re.search('["\r\n]', value):
        raise ValueError("a separator cannot be empty, or hold a quote or a line break")
    return value


def _encoding(value: str) -> str:
    try:
        "".encode(value)
    except LookupError as error:
        raise ValueError(f"{quoted(value)} is not a text encoding") from error
    return codecs.lookup(value).name


if TYPE_CHECKING:  # Type checkers see what a caller may pass, and pydantic what it makes of that.
    ColumnList: TypeAlias = Sequence[Any]
    ConfigSource: TypeAlias = str | os.PathLike[str] | Mapping[str, Any]
    AnyColumns: TypeAlias = Sequence[Any]
    Crosses: TypeAlias = Sequence[Sequence[Any]]
    Texts: TypeAlias = Sequence[Any]
    Word: TypeAlias = str | float
    Missing: TypeAlias = tuple[str, ...] | Mapping[str, tuple[str, ...]]
else:
    ColumnList = Annotated[
        tuple[str, ...],
        Field(min_length=1),
        BeforeValidator(_split_columns, json_schema_input_type=str | int | list[str | int]),
    ]
    AnyColumns = Annotated[
        tuple[str, ...],
        BeforeValidator(_split_columns, json_schema_input_type=str | int | list[str | int]),
    ]
    Crosses = Annotated[tuple[ColumnList, ...], BeforeValidator(_split_crosses)]
    ConfigSource = str
    Word = Annotated[str, BeforeValidator(_as_word, json_schema_input_type=str | bool)]
    Texts = Annotated[
        tuple[str, ...], BeforeValidator(_split_texts, json_schema_input_type=str | list[str])
    ]
    Missing = Texts | dict[str, Texts]
Names = Annotated[ColumnList, AfterValidator(_counted_up)]
Separator = Annotated[str, AfterValidator(_separator)]
Encoding = Annotated[str, AfterValidator(_encoding)]
DeclaredType = Literal["integer", "number", "text", "boolean", "timestamp"]
FormatName = Literal["dense", "libsvm", "parquet", "dummy"]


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
        return re.sub(r"(?<=[a-z])(?=[A-Z])", "-", cls.__name__).lower()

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
    format: FormatName | None = Field(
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
    output_format: FormatName | None = Field(
        default=None, description="Default: the input's format."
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
