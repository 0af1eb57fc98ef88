"""A feature is a column, or a cross of several, whose values are categories."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ftops.artifacts.model_file import saved
from ftops.columns.fields import Field, Type
from ftops.columns.schema import Column, Schema


@saved("dummy-field")
@dataclass(frozen=True)
class SourceColumn:
    """A column that features take their values from."""

    column: Column
    keeps_zero: bool
    hashed: bool = False
    """Whether it feeds a feature with buckets."""
    read_as: Type = "text"
    """The type of the values that the index holds."""

    def field(self, schema: Schema) -> Field:
        field = schema.field(self.column)
        untyped = field.read_as == "text" and not field.declared
        return replace(field, read_as=self.read_as) if untyped else field


@saved("dummy-feature")
@dataclass(frozen=True)
class Feature:
    name: str
    sources: tuple[SourceColumn, ...]
    buckets: int | None = None
