"""A feature is a column, or a cross of several, whose values are categories."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from ftops.artifacts.model_file import saved
from ftops.columns.fields import Field, Type
from ftops.columns.schema import Column, Schema
from ftops.errors import InputError, quoted, repeated

TI_ONE_SKIPS = ("0", "-1")


@saved("dummy-field")
@dataclass(frozen=True)
class SourceColumn:
    """A column that features take their values from."""

    column: Column
    keeps_zero: bool = False
    """Whether 0 is a value even if it is among the `skip_values`, as in a column of bins."""
    hashed: bool = False
    """Whether it feeds a feature with buckets."""
    read_as: Type = "text"
    """The type of the values that the index holds."""
    skip_values: tuple[str, ...] = TI_ONE_SKIPS
    splits: bool = True
    """Whether `a|b` is two values."""

    @classmethod
    def of(cls, column: Column, schema: Schema, splits: bool = False) -> SourceColumn:
        """One in which every value counts."""
        field = schema.field(column)
        return cls(column, read_as=field.read_as, skip_values=(), splits=splits or field.listed)

    @property
    def skipped(self) -> tuple[str, ...]:
        """The values that yield no feature."""
        return tuple(own for own in self.skip_values if own != "0" or not self.keeps_zero)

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
    count_threshold: int | None = None

    @property
    def output(self) -> Column:
        """For a transform that replaces a column, and adds a cross."""
        return self.sources[0].column if len(self.sources) == 1 else self.name

    @property
    def is_listed(self) -> bool:
        return any(source.splits for source in self.sources)


def checked_name(text: str) -> str:
    if not text.strip() or re.search(r"[\\\r\n]", text):
        raise InputError(
            f"{quoted(text)} cannot be a name: one is not empty, and has no backslash or line break"
        )
    return text.strip()


def name_of(column: Column) -> str:
    return f"c{column}" if isinstance(column, int) else checked_name(column)


def features_of(
    schema: Schema,
    columns: Sequence[str],
    crosses: Sequence[Sequence[str]],
    source: Callable[[Column], SourceColumn],
) -> tuple[Feature, ...]:
    """One for each column, and then one for each cross, named like `a_b`."""
    crossed = [schema.resolve(cross) for cross in crosses]
    for cross in (own for own in crossed if len(own) < 2):
        raise InputError(
            f"The cross of {schema.label(cross[0])} needs a second column. "
            'crosses is a list of column lists, as in [["a", "b"]].'
        )
    groups = [*((column,) for column in schema.resolve(columns)), *crossed]
    features = [Feature("_".join(map(name_of, own)), tuple(map(source, own))) for own in groups]
    for name in repeated(feature.name for feature in features):
        raise InputError(f"Two features would be named {quoted(name)}. Rename a column.")
    return tuple(features)
