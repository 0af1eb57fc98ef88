"""What a fit finds out about a column that expressions use, and reading that column."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ftops.artifacts.model_file import saved
from ftops.columns import row_values
from ftops.columns.batch import Batch
from ftops.columns.fields import Field
from ftops.columns.inference import Kind, kinds_of, narrowest
from ftops.columns.schema import Column
from ftops.columns.spellings import meanings
from ftops.columns.values import (
    BOOLEAN_DIGITS,
    to_declared,
    to_numbers,
    to_times,
    to_values,
    trimmed,
    without,
    written,
)
from ftops.engines.table import Table
from ftops.errors import InputError
from ftops.libs import pl


def _time_as(format: str) -> Callable[[pl.Series], pl.Series]:
    return lambda values: to_times(values).dt.replace_time_zone("UTC").dt.to_string(format)


SPELLINGS: dict[str, Callable[[pl.Series], pl.Series]] = {
    "usual": lambda values: values,
    "title": lambda values: values.str.to_titlecase(),
    "upper": lambda values: values.str.to_uppercase(),
    **{
        f"%F{middle}%T{end}": _time_as(f"%F{middle}%T{end}")
        for middle in " T"
        for end in ("", "%.3f", "%.6f", "Z")
    },
}
"""Ways from a typed cell's value back to the text that it was read from."""


@saved("nature")
@dataclass(frozen=True)
class Nature:
    column: Column
    read_as: str
    whole: bool = False
    """Whether it is read as integers where a number is needed."""
    spelling: str | None = "usual"
    """None where no typed cell could tell how the fit's text was written."""

    @classmethod
    def of_field(cls, column: Column, field: Field) -> Nature:
        type = {"float32": "number", "other": "text"}.get(field.read_as, field.read_as)
        return cls(column, "text" if field.listed else type, type in ("integer", "boolean"))


@dataclass(frozen=True)
class _Seen:
    """Of one column of text."""

    kinds: frozenset[Kind]
    types: frozenset[str]
    """Boolean and timestamp, if all its values are such."""
    spellings: frozenset[str]

    @classmethod
    def of(cls, cells: pl.Series, field: Field) -> _Seen:
        cells = written(cells.unique(), field)
        kinds, field = kinds_of(cells, replace(field, decimal=".")), replace(field, decimal=".")
        if kinds and kinds <= {"integer", "long"}:
            return cls(kinds, frozenset(), frozenset(["usual"]))
        text = _text(cells, field).drop_nulls()
        values = meanings(text)
        types = {
            "boolean": values.is_in(BOOLEAN_DIGITS).all(),
            "timestamp": not to_times(values).has_nulls(),
        }
        ways = SPELLINGS if any(types.values()) else ["usual"]
        spellings = (way for way in ways if trimmed(SPELLINGS[way](values)).equals(text))
        return cls(kinds, frozenset(own for own in types if types[own]), frozenset(spellings))

    def __add__(self, other: _Seen) -> _Seen:
        shared = self.types & other.types, self.spellings & other.spellings
        return _Seen(self.kinds | other.kinds, *shared)

    def nature(self, column: Column) -> Nature:
        type = min(self.types) if len(self.types) == 1 else narrowest(self.kinds)
        whole = type == "boolean" or bool(self.kinds and not self.kinds & {"fraction", "word"})
        spelling = next((way for way in SPELLINGS if way in self.spellings), None)
        return Nature(column, type, whole, spelling)


def is_untyped(field: Field) -> bool:
    return field.read_as == "text" and not field.declared and not field.listed


def find_natures(table: Table[Batch], columns: Sequence[Column]) -> list[Nature]:
    """Of columns of text, from all their values."""

    def seen(batch: Batch) -> list[_Seen]:
        return [_Seen.of(batch.cells(column), batch.schema.field(column)) for column in columns]

    found = table.parts.reduce(
        "types", seen, lambda *both: list(map(_Seen.__add__, *both, strict=True))
    )
    return [own.nature(column) for own, column in zip(found, columns, strict=True)]


def _text(cells: pl.Series, field: Field) -> pl.Series:
    text = trimmed(written(cells, field))
    return text if field.missing is None else without(text, to_values(cells, field).is_null())


def read_as(
    cells: pl.Series, field: Field, type: Any, spelling: str | None, format: str
) -> tuple[pl.Series, pl.Series | None]:
    """The cells in one of an expression's types, and which of them have no such value."""
    if type == "number":
        numbers, wrong = to_numbers(cells, field)
        return numbers.fill_nan(None) if numbers.is_nan().any() else numbers, wrong
    if type == "timestamp" and cells.dtype in (pl.Date, pl.Datetime) and field.missing is None:
        return cells.cast(pl.Datetime("us")), None  # A zone becomes UTC.
    if type == "integer" and cells.dtype.is_float() and (cells.drop_nans().abs() >= 2**53).any():
        inexact = cells.fill_nan(None).abs().fill_null(0) >= 2**53
        whole, wrong = read_as(without(cells, inexact), field, type, spelling, format)
        return whole, inexact if wrong is None else inexact | wrong
    if type != "text":
        return to_declared(cells, replace(field, read_as=type, listed=False))
    if cells.dtype in (pl.String, pl.Null) and (field.read_as == "text" or format):
        return _text(cells, field), None
    values = to_values(cells, field)
    if format and cells.dtype.is_temporal():
        return _time_as(format)(values), None
    if spelling is None and not cells.dtype.is_nested() and values.count():
        raise InputError(
            f"The column {field.name} was fitted as text, with a spelling that {cells.dtype} has "
            "lost, such as a leading zero. Read it as text."
        )
    return SPELLINGS[spelling or "usual"](values), None


def cast_to(cells: pl.Series, field: Field, type: str) -> tuple[pl.Series, pl.Series]:
    """As `read_as`, but any number becomes an integer or a boolean. Misfits come as their text."""
    values, wrong = read_as(cells, field, type, None, "")
    if wrong is None:
        return values, pl.Series(dtype=pl.String).clear(len(cells))
    if type in ("integer", "boolean"):
        numbers = to_numbers(cells, field)[0]
        numbers = without(numbers, ~(numbers.abs() < 2**53))
        values = values.fill_null(numbers.cast(values.dtype))
    return values, without(written(cells), ~wrong | values.is_not_null())


def read_cell(cell: Any, field: Field, type: str) -> Any:
    """`read_as` for the commonest cells. Raises ValueError at any other."""
    if type == "number":
        number = row_values.to_number(cell, field)
        return number if number == number else None
    if field.missing is None and not field.declared:
        if type == "integer" and re.fullmatch(r"-?[0-9]{1,18}", str(cell)):
            return int(cell)
        if type == "text" and isinstance(cell, str) and field.read_as == "text":
            return row_values.trimmed(row_values.written(cell, field)) or None
    if cell is None or (isinstance(cell, str) and not cell):
        return None
    raise ValueError(cell)
