"""Selected columns as checked numbers: a dense matrix, or the entries of the vector column."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ftops.artifacts.model_file import saved
from ftops.columns.batch import Batch
from ftops.columns.row_values import to_number
from ftops.columns.schema import Column, Schema
from ftops.columns.vectors import Vectors
from ftops.core.reading import Inputs, Reading
from ftops.errors import InputError, quoted
from ftops.libs import Array, np, pl
from ftops.monitoring.surveys import SPARSE_COLUMNS

MISSING = "the value is missing; fill such gaps with Impute first"
INFINITE = "the value is infinite"


@dataclass(frozen=True)
class Numbers(Inputs):
    values: Array
    """A row for each selected column, with NaN for a missing value."""

    @property
    def nbytes(self) -> int:
        return self.batch.nbytes + int(self.values.nbytes)

    def numbers(self) -> Array:
        return self.values


@dataclass(frozen=True)
class Entries(Inputs):
    chosen: Array
    """Which of the batch's entries are selected. The other arrays cover only those."""
    columns: Array
    """Positions in the selection, or indices as written where that is all columns."""
    values: Array

    @property
    def rows(self) -> Array:
        rows = self.batch.vectors.rows
        return rows if self.chosen.all() else np.asarray(rows[self.chosen])

    def replaced(self, values: Array) -> Vectors:
        return self.batch.vectors.with_stored(self.chosen, values)

    @property
    def nbytes(self) -> int:
        return self.batch.nbytes + 17 * len(self.chosen)


@saved("limit")
@dataclass(frozen=True)
class Limit:
    """A range that a column's values must keep to."""

    at: int
    low: float
    high: float
    problem: str


@saved("selection")
@dataclass(frozen=True)
class Selection(Reading[Numbers | Entries]):
    columns: tuple[Column, ...]
    complete: bool = False
    """Whether a missing value makes a bad row."""
    limits: tuple[Limit, ...] = ()
    sparse: bool = False
    """Whether to leave the vector column's zeros out, and give Entries."""
    everything: bool = False
    """With `sparse`: every index is selected, and `columns` is just those that reports show."""
    keeps_cells: bool = False

    @property
    def numeric(self) -> Sequence[Column]:
        return self.columns

    @property
    def watched_numbers(self) -> Sequence[Column]:
        return self.columns[:SPARSE_COLUMNS] if self.sparse else self.columns

    @cached_property
    def indices(self) -> Any:
        return None if self.everything else np.array(self.columns, np.int64)

    def read(self, batch: Batch) -> Numbers | Entries:
        return self.entries(batch) if self.sparse else self.numbers(batch)

    def numbers(self, batch: Batch) -> Numbers:
        batch, values = batch.numbers(self.columns)
        bad = self._forbidden(values)
        if bad is not None:
            rows, culprits = np.asarray(bad.any(axis=0)), bad.argmax(axis=0)

            def why(row: int) -> tuple[Column, str, bool]:
                column, value = self.columns[culprits[row]], values[culprits[row], row]
                by_fit = column in batch.ledger.computed and not np.isnan(value)
                return column, self._reason(culprits[row], value), by_fit

            batch = batch.reject(rows, why)
            values = np.ascontiguousarray(values[:, ~rows])
        spent: Sequence[Column] = self.columns
        if self.keeps_cells:  # Only a column of 64-bit floats has nothing that the matrix lacks.
            spent = [
                c
                for c, cells in batch.columns.items()
                if cells.dtype == pl.Float64 and c in self._set
            ]
        return Numbers(batch.without(spent), values)

    @cached_property
    def _set(self) -> frozenset[Column]:
        return frozenset(self.columns)

    def entries(self, batch: Batch) -> Entries:
        batch, at, values = batch.stored_numbers(self.indices)
        chosen = at >= 0
        if (bad := self._forbidden(values)) is not None:
            wrong = np.flatnonzero(chosen)[bad]
            good = batch.reject_entries(wrong, lambda cell: self._reason(0, to_number(cell)))
            return self.entries(good)
        return Entries(batch, chosen, at if chosen.all() else at[chosen], values)

    def _forbidden(self, values: Array) -> Array | None:
        bad = ~np.isfinite(values) if self.complete else np.isinf(values)
        for limit in self.limits:
            bad[limit.at] |= (values[limit.at] < limit.low) | (values[limit.at] > limit.high)
        return bad if bad.any() else None

    def _reason(self, at: int, value: float) -> str:
        if not np.isfinite(value):
            return MISSING if np.isnan(value) else INFINITE
        problem = next(limit.problem for limit in self.limits if limit.at == at)
        return f"{plain(value)} {problem}"

    def row_reader(self, schema: Schema) -> Callable[[list[Any]], Array]:
        """`numbers` for one row."""
        fields = [schema.field(column) for column in self.columns]

        def read(cells: list[Any]) -> Array:
            numbers: list[float] = []
            try:
                for cell, field in zip(cells, fields, strict=False):
                    numbers.append(to_number(cell, field))
            except TypeError, ValueError, OverflowError:
                label = schema.label(self.columns[len(numbers)])
                raise InputError(f"{label}: {quoted(cell)} is not a number.") from None
            values = np.array(numbers)[:, None]
            bad = self._forbidden(values)
            if bad is not None:
                at = int(bad.argmax())
                raise InputError(
                    f"{schema.label(self.columns[at])}: {self._reason(at, numbers[at])}."
                )
            return values

        return read


def plain(number: float) -> str:
    """The shortest text that reads back as this number."""
    return repr(float(number)).removesuffix(".0")
