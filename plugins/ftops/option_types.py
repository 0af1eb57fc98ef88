"""The types of options, each with the ways in which a user may write it."""

import codecs
import os
import re
from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from ftops import limits
from ftops.errors import quoted, repeated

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
    for name in repeated(names):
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


def _moment(value: Any) -> str:
    """In UTC, which is also the zone of a time that names none. A date is its midnight."""
    text = value.isoformat() if isinstance(value, date) else str(value).strip()
    try:
        time = datetime.fromisoformat(text)
        return time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC).isoformat()
    except ValueError, OverflowError:
        raise ValueError(f"{quoted(text)} is not a date or time such as 2027-01-31T06:00") from None


if TYPE_CHECKING:  # Type checkers see what a caller may pass, and pydantic what it makes of that.
    type ColumnList = Sequence[Any]
    type ConfigSource = str | os.PathLike[str] | Mapping[str, Any]
    type AnyColumns = Sequence[Any]
    type Crosses = Sequence[Sequence[Any]]
    type Texts = Sequence[Any]
    type Moment = str | date
    type Word = str | float
    type Missing = tuple[str, ...] | Mapping[str, tuple[str, ...]]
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
    Moment = Annotated[str, BeforeValidator(_moment)]
    Word = Annotated[str, BeforeValidator(_as_word, json_schema_input_type=str | bool)]
    Texts = Annotated[
        tuple[str, ...], BeforeValidator(_split_texts, json_schema_input_type=str | list[str])
    ]
    Missing = Texts | dict[str, Texts]
Names = Annotated[ColumnList, AfterValidator(_counted_up)]
Separator = Annotated[str, AfterValidator(_separator)]
Encoding = Annotated[str, AfterValidator(_encoding)]
DeclaredType = Literal["integer", "number", "text", "boolean", "timestamp"]
OutputFormat = Literal["dense", "libsvm", "parquet", "dummy"]
InputFormat = Literal[OutputFormat, "jsonl", "orc"]
