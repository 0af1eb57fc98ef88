"""A column's type, and how its cells are to be read."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

from ftops.artifacts.model_file import saved
from ftops.libs import pl

Type = Literal["text", "integer", "number", "float32", "boolean", "timestamp", "other"]
NUMERIC: tuple[Type, ...] = ("integer", "number", "float32")


@saved("field")
@dataclass(frozen=True)
class Field:
    name: str
    holds: Type = "text"
    """What the cells are. Those of a text file are all text."""
    read_as: Type = "text"
    """What they stand for: the type that the user declared, or that the model was fitted on."""
    declared: bool = False
    """Whether a cell that is no `read_as` makes a bad row, and typed output has that type."""
    listed: bool = False
    """Whether each cell is a list of such values."""
    row_label: bool = False
    """Whether it is an index or a partition, and so no feature unless it is named as one."""
    row_number: bool = False
    """Whether the rows were numbered, in place of a column that the data lacks."""
    missing: tuple[str, ...] | None = None
    """The texts that mean no value, in place of the default ones."""
    decimal: str = "."
    from_format_1: bool = False
    """Whether the model was fitted by 0.1.0, which took a float32 for its exact binary value."""

    @classmethod
    def typed(cls, name: str, type: Type, listed: bool = False) -> Field:
        return cls(name, type, type, listed=listed)

    @classmethod
    def of(cls, name: str, dtype: Any) -> Field:
        """The field of a column that has this Polars type."""
        listed = isinstance(dtype, pl.List | pl.Array)
        return cls.typed(name, type_of(dtype.inner if listed else dtype), listed)


PLAIN = Field("")


def type_of(dtype: Any) -> Type:
    if dtype in (pl.String, pl.Categorical, pl.Enum, pl.Null):
        return "text"
    if dtype == pl.Float32:
        return "float32"
    if dtype.is_numeric():
        return "integer" if dtype.is_integer() else "number"
    if dtype == pl.Boolean:
        return "boolean"
    return "timestamp" if dtype in (pl.Date, pl.Datetime, pl.Time) else "other"


@saved("vector")
@dataclass(frozen=True)
class Vector:
    """The type of a sparse vector column."""

    base: int = 1
    width: int = 0
    """One past the greatest index."""
    indexed: bool = False
    """Whether indices count from 0 into a feature index. If not, each is a column of its own."""
    named: bool = False
    """Whether the features' names stand in place of their indices."""
    valued: bool = False
    """Whether a feature of an index can have a value other than 1."""
