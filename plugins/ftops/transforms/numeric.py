"""What the numeric transforms share: from a function of a matrix to a whole model."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from pydantic import Field

from ftops.engines.table import Table
from ftops.errors import InputError
from ftops.formats.batch import Batch, DenseBatch
from ftops.formats.schema import Column, Schema
from ftops.libs import Array, np
from ftops.options import ColumnList
from ftops.stats.moments import Extremes
from ftops.stats.surveys import NumberProfile, NumberSurvey, sample_rows
from ftops.transforms.base import Fitted, Model, RowFunction, Transform
from ftops.transforms.selection import Entries, Numbers, Selection

OVERFLOW = "the result is too large for a 64-bit float"
SURVEYED_SPARSE_COLUMNS = 200


@dataclass(frozen=True)
class NumericModel(Model[Numbers | Entries]):
    """A subclass defines `map`, and `unmap` if it has an inverse."""

    selection: Selection
    appends: ClassVar[bool] = False
    """Whether results follow the unselected columns of dense data, or replace their columns."""
    whole: ClassVar[bool] = False
    shapes_values: ClassVar[bool] = True

    @abstractmethod
    def map(self, values: Array) -> Array:
        """Transform a matrix with a row for each selected column. NaN stays NaN."""

    def unmap(self, values: Array) -> Array:
        raise NotImplementedError

    def map_entries(self, entries: Entries) -> Array:
        """The new value of each entry, for a model whose selection is sparse."""
        raise NotImplementedError

    def tally(self, results: Array) -> Array:
        """Counts to sum over all rows for the report."""
        return np.zeros(0)

    @property
    def needs(self) -> Sequence[Column]:
        return self.selection.columns

    @property
    def numeric(self) -> Sequence[Column]:
        return self.selection.columns

    @property
    def outputs(self) -> Sequence[Column]:
        return self.selection.columns

    def read(self, batch: Batch) -> Numbers | Entries:
        return self.selection.read(batch)

    def apply(self, prepared: Numbers | Entries, profile: NumberProfile | None = None) -> Batch:
        with np.errstate(all="ignore"):
            if isinstance(prepared, Entries):
                return self._apply_sparse(prepared, profile)
            results = self.map(prepared.values)
        batch = prepared.batch
        survey = NumberSurvey.of(prepared.values, results, batch.trail.part.share, profile)
        batch = self.place(batch, results).observed(replace(survey, tally=self.tally(results)))
        overflowed = np.isinf(results)
        if not overflowed.any():
            return batch
        rows, culprits = np.asarray(overflowed.any(axis=0)), overflowed.argmax(axis=0)
        return batch.reject(rows, lambda row: (self.outputs[culprits[row]], OVERFLOW))

    def place(self, batch: Batch, results: Array) -> Batch:
        if self.appends and isinstance(batch, DenseBatch):
            batch = batch.without(self.selection.columns)
        return batch.with_numbers(self.outputs, results, self.whole)

    def _apply_sparse(self, entries: Entries, profile: NumberProfile | None) -> Batch:
        batch = entries.batch.with_stored(entries.chosen, results := self.map_entries(entries))
        rows, before = self.sparse_sample(entries)
        after = batch.take(rows).numbers(self.selection.columns[: len(before)])[1]
        batch = batch.observed(NumberSurvey.of(before, after, 1, profile))
        overflowed = np.flatnonzero(entries.chosen)[np.isinf(results)]
        return batch.reject_entries(overflowed, lambda _: OVERFLOW)

    def sparse_sample(self, entries: Entries) -> tuple[Array, Array]:
        """A few rows, and their first columns filled in: all that a survey of libsvm can hold."""
        columns, batch = self.selection.columns[:SURVEYED_SPARSE_COLUMNS], entries.batch
        rows = sample_rows(len(batch), len(columns), batch.trail.part.share)
        return rows, batch.take(rows).numbers(columns)[1]

    def output_schema(self, schema: Schema) -> Schema:
        selected = set(self.selection.columns)
        binned = tuple(column for column in schema.binned if column not in selected)
        if schema.sparse:
            base = min(schema.base, *(int(column) for column in self.outputs), 1)
            width = max(schema.width, *(int(column) + 1 for column in self.outputs), 0)
            return replace(schema, binned=binned, base=base, width=width)
        names = schema.names
        if self.appends:
            names = (*(name for name in names if name not in selected), *map(str, self.outputs))
        return replace(schema, names=names, binned=binned)

    def row_function(self, schema: Schema) -> RowFunction | None:
        read = self.selection.row_reader(schema)
        positions = [schema.position(column) for column in self.selection.columns]
        others = sorted(set(range(len(schema.names))) - set(positions))
        kind = int if self.whole else float

        def transform(row: list[Any]) -> list[Any]:
            with np.errstate(all="ignore"):
                numbers = self.map(read(row)).ravel().tolist()
            if any(map(math.isinf, numbers)):
                raise InputError(f"For this row, {OVERFLOW}.")
            results = [kind(number) if number == number else None for number in numbers]
            if self.appends:
                return [row[position] for position in others] + results
            for position, result in zip(positions, results, strict=True):
                row[position] = result
            return row

        return transform

    def inverse(self, schema: Schema) -> Model[Any]:
        if type(self).unmap is NumericModel.unmap:
            return super().inverse(schema)
        return Inverse(replace(self.selection, limits=()), self)

    def surveyed(self, schema: Schema) -> tuple[list[str], list[str]]:
        shown = SURVEYED_SPARSE_COLUMNS if self.selection.sparse else None
        titles = [schema.title(column) for column in self.selection.columns[:shown]]
        return titles, titles


@dataclass(frozen=True)
class Inverse(NumericModel):
    forward: Any

    def map(self, values: Array) -> Array:
        return np.asarray(self.forward.unmap(values))

    def map_entries(self, entries: Entries) -> Array:
        return np.asarray(self.forward.unmap_entries(entries))

    @property
    def title(self) -> str:
        return f"Inverse {self.forward.title}"


class NumericTransform(Transform):
    """A subclass defines `select` and `learn`."""

    @abstractmethod
    def select(self, schema: Schema) -> Selection: ...

    @abstractmethod
    def learn(self, selection: Selection, table: Table[Any]) -> NumericModel:
        """Fit on a table of Numbers, or of Entries if the selection is sparse."""

    def numeric(self, schema: Schema) -> Sequence[Column]:
        return self.select(schema).columns

    def fit(self, table: Table[Batch]) -> Fitted:
        selection = self.select(table.schema)
        prepared = table.map(selection.read)
        prepared = prepared.cache() if self.learns else prepared
        with np.errstate(all="ignore"):
            return Fitted(self.learn(selection, prepared), prepared)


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
        """The selection for a transform that combines a row's values, and keeps libsvm sparse."""
        if schema.sparse and self.columns is None:
            shown = range(schema.base, min(schema.width, schema.base + SURVEYED_SPARSE_COLUMNS))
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
