"""The rows of one part, and where each came from."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, NamedTuple, Self

from ftops.errors import InputError, quoted
from ftops.formats.cells import to_numbers, with_decimal_point
from ftops.formats.parts import Part
from ftops.formats.schema import Column, Schema
from ftops.libs import Array, np, pl


class Place(NamedTuple):
    file: str
    unit: str
    number: int
    text: str


class Fault(NamedTuple):
    record: int
    column: Column | None
    reason: str


class Reader(ABC):
    schema: Schema
    """The columns as the file has them."""
    names: tuple[str, ...] = ()
    """What batches call those columns: a model's names, where one is being applied."""

    @property
    def decimal(self) -> str:
        return "."

    @abstractmethod
    def read(self, trail: Trail) -> Batch:
        """The rows of the trail's part."""

    @abstractmethod
    def places(self, part: Part) -> Iterator[Place]:
        """Where each record of a part is. Slow, and only needed for bad rows."""

    def label(self, column: Column) -> str:
        if column in self.names:
            column = self.schema.names[self.names.index(str(column))]
        return self.schema.label(column)


@dataclass(frozen=True)
class Trail:
    """What has happened to a part so far."""

    part: Part
    reader: Reader
    set_aside: bool = False
    advice: str = 'Fix the row, or pass on_bad_rows="set-aside" to go on without it.'
    faults: tuple[Fault, ...] = ()
    blank: int = 0
    sampled_out: int = 0
    observations: tuple[Any, ...] = ()

    def with_faults(self, faults: Sequence[Fault]) -> Trail:
        if faults and not self.set_aside:
            record, column, reason = faults[0]
            place = next(islice(self.reader.places(self.part), record, None))
            where = f"{place.file} {place.unit} {place.number}"
            if column is not None:
                where += f", {self.reader.label(column)}"
            raise InputError(f"{where}: {reason}.\n{self.advice}".strip())
        return replace(self, faults=(*self.faults, *faults))

    def rejected(self) -> pl.DataFrame:
        """The rows that were set aside, with their reasons."""
        faults = {fault.record: fault for fault in reversed(self.faults)}
        rows = [
            (
                place.file,
                place.number,
                None if fault.column is None else self.reader.label(fault.column),
                fault.reason,
                place.text,
            )
            for record, place in enumerate(self.reader.places(self.part))
            if (fault := faults.get(record))
        ]
        return pl.DataFrame(rows, ["file", "line", "column", "reason", "row"], orient="row")


@dataclass(frozen=True)
class Batch(ABC):
    frame: pl.DataFrame
    records: Array
    """Each row's ordinal among the records of its part."""
    trail: Trail

    def __len__(self) -> int:
        return len(self.records)

    @property
    def nbytes(self) -> int:
        # Polars leaves the 16-byte view of each string out of its estimate.
        strings = sum(dtype == pl.String for dtype in self.frame.dtypes)
        return int(self.frame.estimated_size()) + len(self) * (8 + 16 * strings)

    @abstractmethod
    def cells(self, column: Column) -> pl.Series:
        """One column as it was read."""

    @abstractmethod
    def numbers(self, columns: Sequence[Column]) -> tuple[Self, Array]:
        """The rows whose cells in these columns are numbers or missing, and those as floats.

        The matrix has a row for each column, and NaN for a missing value.
        """

    @abstractmethod
    def with_numbers(self, columns: Sequence[Column], values: Array, whole: bool = False) -> Self:
        """Replace columns by the rows of a matrix."""

    @abstractmethod
    def with_cells(self, column: Column, cells: pl.Series) -> Self: ...

    @abstractmethod
    def emptied(self, columns: Sequence[Column]) -> Self:
        """Free the cells of columns that are about to be replaced."""

    def take(self, rows: Array) -> Self:
        return replace(self, frame=self.frame[rows], records=self.records[rows])

    def categories(self, column: Column) -> pl.Series:
        """One column, with any decimal commas as points."""
        cells = self.cells(column)
        return with_decimal_point(cells) if self.trail.reader.decimal == "," else cells

    def reject(self, bad: Array, why: Callable[[int], tuple[Column | None, str]]) -> Self:
        """Stop at the first bad row, or set all of them aside."""
        rows = np.flatnonzero(bad)
        if not len(rows):
            return self
        reported = rows if self.trail.set_aside else rows[:1]
        faults = [Fault(int(self.records[row]), *why(int(row))) for row in reported]
        return replace(self.take(np.flatnonzero(~bad)), trail=self.trail.with_faults(faults))

    def sampled(self, keep: Array) -> Self:
        rows = np.flatnonzero(keep)
        dropped = self.trail.sampled_out + len(self) - len(rows)
        return replace(self.take(rows), trail=replace(self.trail, sampled_out=dropped))

    def observed(self, observation: object) -> Self:
        observations = (*self.trail.observations, observation)
        return replace(self, trail=replace(self.trail, observations=observations))


def not_a_number(cell: object, decimal: str) -> str:
    swapped = pl.Series([str(cell)])
    other = "," if decimal == "." else "."
    hint = f' (if "{other}" is its decimal mark, pass decimal="{other}")'
    return f"{quoted(cell)} is not a number" + (
        hint if to_numbers(swapped, other)[1] is None else ""
    )


@dataclass(frozen=True)
class DenseBatch(Batch):
    bare: bool = False
    """Whether no text cell needs quotes, under the separator that it was read with."""

    def cells(self, column: Column) -> pl.Series:
        return self.frame.get_column(str(column))

    def numbers(self, columns: Sequence[Column]) -> tuple[Self, Array]:
        decimal = self.trail.reader.decimal
        values = np.empty((len(columns), len(self)))
        wrong_in = np.full(len(self), -1)
        for at in reversed(range(len(columns))):
            numbers = self.cells(columns[at])
            if numbers.dtype != pl.Float64:
                numbers, wrong = to_numbers(numbers, decimal)
                if wrong is not None:
                    wrong_in[wrong.to_numpy()] = at
            values[at] = numbers.to_numpy()

        def why(row: int) -> tuple[Column, str]:
            column = columns[wrong_in[row]]
            return column, not_a_number(self.cells(column)[row], decimal)

        good = self.reject(wrong_in >= 0, why)
        return good, values if good is self else np.ascontiguousarray(values[:, wrong_in < 0])

    def with_numbers(self, columns: Sequence[Column], values: Array, whole: bool = False) -> Self:
        series = {column.name: column for column in self.frame.get_columns()}
        gaps = np.asarray(np.isnan(values).any(axis=1))
        for column, row, has_gaps in zip(columns, values, gaps, strict=True):
            numbers = pl.Series(str(column), row, nan_to_null=bool(has_gaps))
            series[str(column)] = numbers.cast(pl.Int32) if whole else numbers
        return replace(self, frame=pl.DataFrame(list(series.values())))

    def with_cells(self, column: Column, cells: pl.Series) -> Self:
        return replace(self, frame=self.frame.with_columns(cells.alias(str(column))), bare=False)

    def emptied(self, columns: Sequence[Column]) -> Self:
        dropped, nothing = set(columns), pl.Series().extend_constant(None, len(self))
        series = [nothing.alias(c.name) if c.name in dropped else c for c in self.frame]
        return replace(self, frame=pl.DataFrame(series))

    def without(self, columns: Sequence[Column]) -> Self:
        dropped = set(columns)
        kept = [column for column in self.frame.get_columns() if column.name not in dropped]
        return replace(self, frame=pl.DataFrame(kept))

    def take(self, rows: Array) -> Self:
        return super().take(rows) if self.frame.width else replace(self, records=self.records[rows])
