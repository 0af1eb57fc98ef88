"""What the numeric transforms share: from a function of a matrix to a whole step."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from pydantic import Field

from ftops.artifacts.paths import Storage
from ftops.columns.fields import Type
from ftops.columns.schema import Column, Schema
from ftops.columns.shapes import Shape
from ftops.core.reading import Reading
from ftops.core.runner import OVERFLOW
from ftops.core.step import Results, RowFunction, Step, Transform
from ftops.engines.table import Table
from ftops.errors import InputError
from ftops.libs import Array, np
from ftops.monitoring.surveys import SPARSE_COLUMNS
from ftops.option_types import ColumnList
from ftops.stats.moments import Extremes
from ftops.transforms.selection import Entries, Numbers, Selection


@dataclass(frozen=True)
class NumericModel(Step[Numbers | Entries]):
    """A subclass defines `map`, and `unmap` if it has an inverse."""

    selection: Selection
    appends: ClassVar[bool] = False
    """Whether results follow the unselected columns of dense data, or replace their columns."""
    gives: ClassVar[Type] = "number"

    @abstractmethod
    def map(self, values: Array) -> Array:
        """Transform a matrix with a row for each selected column. NaN stays NaN."""

    def unmap(self, values: Array) -> Array:
        raise NotImplementedError

    def map_entries(self, entries: Entries) -> Array:
        """The new value of each entry, for a model whose selection is sparse."""
        raise NotImplementedError

    @property
    def reading(self) -> Reading[Numbers | Entries]:
        return self.selection

    def transform(self, inputs: Numbers | Entries) -> Results:
        if isinstance(inputs, Entries):
            return inputs.replaced(self.map_entries(inputs))
        return self.map(inputs.values)

    def output_schema(self, schema: Schema) -> Schema:
        schema = schema.without(self.selection.columns) if self.appends else schema
        return schema.with_results(self.outputs, self.gives)

    def row_function(self, schema: Schema) -> RowFunction:
        read, kind = self.selection.row_reader(schema), int if self.gives == "integer" else float

        def transform(cells: list[Any]) -> list[Any]:
            with np.errstate(all="ignore"):
                numbers = self.map(read(cells)).ravel().tolist()
            if any(map(math.isinf, numbers)):
                raise InputError(f"For this row, {OVERFLOW}.")
            return [kind(number) if number == number else None for number in numbers]

        return transform

    def inverse(self, schema: Schema) -> Step[Any] | None:
        if type(self).unmap is NumericModel.unmap:
            return super().inverse(schema)
        return Inverse(replace(self.selection, limits=()), self)


@dataclass(frozen=True)
class Inverse(NumericModel):
    forward: Any

    def map(self, values: Array) -> Array:
        return np.asarray(self.forward.unmap(values))

    def map_entries(self, entries: Entries) -> Array:
        return np.asarray(self.forward.unmap_entries(entries))

    def shapes(self, schema: Schema, learned: bool) -> Mapping[Column, Shape]:
        return dict.fromkeys(self.outputs, ())

    @property
    def title(self) -> str:
        return f"Inverse {self.forward.title}"


class NumericTransform(Transform):
    """A subclass defines `select` and `learn`."""

    @abstractmethod
    def select(self, schema: Schema) -> Selection: ...

    def reading(self, schema: Schema, storage: Storage) -> Selection:
        return self.select(schema)


class ColumnsTransform(NumericTransform):
    """A transform that treats all its columns alike."""

    columns: ColumnList | None = Field(
        default=None,
        description="The columns to transform, such as 1-12,15 or by name. Default: all.",
    )

    def column_items(self) -> Iterable[str | None]:
        return self.columns or ()

    def select(self, schema: Schema) -> Selection:
        return Selection(schema.resolve(self.columns))

    def whole_rows(self, schema: Schema) -> Selection:
        """The selection for a transform that combines a row's values, and keeps vectors sparse."""
        if schema.sparse and self.columns is None:
            shown = schema.span[:SPARSE_COLUMNS]
            return Selection(tuple(shown), complete=True, sparse=True, everything=True)
        return Selection(schema.resolve(self.columns), complete=True, sparse=schema.sparse)


def matrices(table: Table[Numbers], rows: slice | Array = slice(None)) -> Table[Array]:
    """The values alone, of all selected columns or of some."""
    return table.map(lambda numbers: numbers.values[rows])


def checked(extremes: Extremes, selection: Selection, schema: Schema) -> Extremes:
    for at in np.flatnonzero(extremes.count == 0):
        raise InputError(f"There is no value in {schema.label(selection.columns[at])} to fit on.")
    return extremes


def extremes_of(table: Table[Numbers], selection: Selection) -> Extremes:
    return checked(matrices(table).parts.reduce("read", Extremes.of), selection, table.schema)
