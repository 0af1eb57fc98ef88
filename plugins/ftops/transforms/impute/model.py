"""A fitted Impute. It writes to gaps alone: every other cell keeps its value and spelling."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from ftops.artifacts.model_file import saved
from ftops.columns import row_values
from ftops.columns.batch import Batch
from ftops.columns.fields import Field, Type
from ftops.columns.schema import Column, Schema
from ftops.columns.shapes import Shape, combined
from ftops.columns.values import as_text, to_declared, to_numbers, to_times, to_values
from ftops.columns.vectors import Vectors
from ftops.core.reading import Categories, Reading, Values
from ftops.core.step import Results, RowFunction, Step
from ftops.errors import InputError, quoted
from ftops.libs import Array, np, pl
from ftops.monitoring.surveys import ValueCounts
from ftops.transforms.selection import Numbers, Selection

GAPS_AMONG_WORDS = ("NaN", "nan", "NAN", "null", "NULL", "?")
EXACT_FLOATS = 2**53  # Whole numbers from here on may not survive as floats.


@saved("fill")
@dataclass(frozen=True)
class Fill:
    text: str
    holds: Type = "text"
    """The type to give it where the gap has none, as None and a column of nothing but gaps."""

    @classmethod
    def of(cls, text: str, field: Field, worded: bool) -> Fill:
        if field.read_as != "text" or worded:
            return cls(text, field.read_as)
        value = row_values.to_value(text)
        if value in ("true", "false"):
            return cls(text, "boolean")
        if value.lstrip("-").isdigit():
            return cls(text, "integer" if row_values.usual_number(value) == value else "text")
        return cls(text, "number" if to_numbers(pl.Series([text]))[1] is None else "text")

    @cached_property
    def own(self) -> pl.Series:
        """The fill in its own type."""
        dtypes: dict[Type, Any] = {"integer": pl.Int64, "boolean": pl.Boolean}
        dtypes |= {"number": pl.Float64, "float32": pl.Float32}
        if self.holds == "timestamp":
            zone = "UTC" if re.search(r":.*[Z+-]", self.text) else None
            timed = pl.Datetime("us", zone) if "-" in self.text else pl.Time
            dtypes["timestamp"] = timed if ":" in self.text else pl.Date
        typed = self.as_type(dtypes.get(self.holds, pl.String))
        return pl.Series([self.text]) if typed is None else typed

    @cached_property
    def _typed(self) -> dict[tuple[Any, str], pl.Series | None]:
        return {}

    def as_type(self, dtype: Any, decimal: str = ".") -> pl.Series | None:
        """In a column's type, or a wider one that holds it exactly. None where neither does."""
        if (dtype, decimal) not in self._typed:
            self._typed[dtype, decimal] = self._converted(dtype, decimal)
        return self._typed[dtype, decimal]

    def _converted(self, dtype: Any, decimal: str) -> pl.Series | None:
        text = pl.Series([self.text])
        number, wrong = to_numbers(text)
        if dtype == pl.String:
            return text.str.replace(".", decimal, literal=True) if wrong is None else text
        if dtype.is_numeric():
            usual = row_values.to_value(self.text, Field.typed("", "number"))
            digits = pl.Series([usual or None], dtype=pl.String)
            choices = [dtype, pl.Int64] if dtype.is_integer() else [dtype]
            for typed in (digits.cast(choice, strict=False) for choice in choices):
                if to_numbers(typed)[0].equals(number):
                    return None if typed.has_nulls() else typed
            return number
        if dtype == pl.Boolean:
            typed = to_declared(text, Field.typed("", "boolean"))[0]
        elif dtype in (pl.Date, pl.Datetime):
            time = to_times(to_values(text))
            typed = time.cast(dtype)
            typed = typed if typed.cast(time.dtype).equals(time) else typed.clear(1)
        else:
            typed = text.str.to_time(strict=False) if dtype == pl.Time else text.clear(1)
        return None if typed.has_nulls() else typed


@dataclass(frozen=True)
class Cells(Numbers):
    """Its `values` are of all columns of numbers."""

    words: Values

    def value_counts(self) -> ValueCounts | None:
        return self.words.value_counts() if self.words.values else None


@saved("gaps")
@dataclass(frozen=True)
class Gaps(Reading[Cells]):
    selection: Selection
    """The columns that get a mean or a median, and so must hold numbers."""
    other_numbers: tuple[Column, ...]
    """Columns that held only numbers in the fit. A word there is passed on."""
    words: Categories

    @property
    def columns(self) -> tuple[Column, ...]:  # type: ignore[override]
        return (*self.watched_numbers, *self.words.columns)

    @property
    def numeric(self) -> Sequence[Column]:
        return self.selection.columns

    @property
    def keeps_cells(self) -> bool:
        return self.selection.keeps_cells

    @property
    def watched_numbers(self) -> Sequence[Column]:
        return self.selection.columns + self.other_numbers

    def watched_values(self, schema: Schema) -> list[str]:
        return self.words.watched_values(schema)

    def read(self, batch: Batch) -> Cells:
        return self.completed(self.selection.numbers(batch))

    def completed(self, averaged: Numbers) -> Cells:
        batch, values, words = averaged.batch, averaged.values, self.words.read(averaged.batch)
        for column, own in zip(self.words.columns, words.values, strict=True):
            if batch.schema.field(column).missing is None and (own == "NA").any():
                raise _gap_or_word(batch.ledger.origin.label(column))
        if self.other_numbers:
            values = np.vstack([values, batch.peek(self.other_numbers, np.arange(len(batch)))])
        return Cells(batch, values, words)


def _gap_or_word(label: str) -> InputError:
    return InputError(
        f'{label} holds "NA" among words, where it may be a gap or a value such as North America. '
        'Pass missing=["NA"] to fill it, or missing=[""] to keep it.'
    )


@saved("impute")
@dataclass(frozen=True)
class ImputeModel(Step[Cells]):
    gaps: Gaps
    averages: Array
    """For the columns of the selection."""
    fills: tuple[Fill, ...]
    """For the other columns."""
    huge: tuple[Column, ...] = ()
    """Columns of the selection that must not become floats, even in typed output."""

    @property
    def reading(self) -> Gaps:
        return self.gaps

    @cached_property
    def every_fill(self) -> list[Fill]:
        return [*(Fill(repr(own), "number") for own in self.averages.tolist()), *self.fills]

    def output_schema(self, schema: Schema) -> Schema:
        if schema.sparse:
            return schema.with_results(self.outputs, "number")
        averaged = set(self.gaps.selection.columns) - set(self.huge)
        fields = []
        for column, fill in zip(self.outputs, self.every_fill, strict=True):
            field = schema.field(column)
            narrow = {"integer": pl.Int64, "float32": pl.Float32}.get(field.holds)
            typed = fill.as_type(narrow) if narrow else None
            widened = typed is not None and typed.dtype != narrow
            if widened or (field.holds == "boolean" and column in averaged):
                field = replace(field, holds="number", read_as="number")
            elif field.holds in ("text", "other") and column in averaged:
                whole = field.declared and field.read_as == "integer" and fill.text.endswith(".0")
                field = replace(field, read_as="integer" if whole else "number", declared=True)
            fields.append(replace(field, missing=field.missing and ()))
        binned = tuple(column for column in schema.binned if column not in averaged)
        return replace(schema.with_fields(fields), binned=binned)

    def shapes(self, schema: Schema, learned: bool) -> Mapping[Column, Shape]:
        if not learned:
            return {}
        pairs = zip(self.outputs, self.every_fill, strict=True)
        return {c: combined([schema.shape(c), self.shaped_by(fill.text)]) for c, fill in pairs}

    def transform(self, inputs: Cells) -> Results:
        if inputs.batch.schema.sparse:
            return self._filled_entries(inputs.batch.vectors)
        as_written = inputs.batch.ledger.origin.as_written()
        if not as_written and inputs.batch.columns.keys().isdisjoint(self.outputs):
            gaps = np.isnan(inputs.values)  # The matrix is all there is of these columns.
            return (
                np.where(gaps, self.averages[:, None], inputs.values)
                if gaps.any()
                else inputs.values
            )
        pairs = zip(
            self.outputs, self.every_fill, self._cells_and_gaps(inputs, as_written), strict=True
        )
        return [_filled(inputs.batch, column, fill, *own) for column, fill, own in pairs]

    def _filled_entries(self, vectors: Vectors) -> Vectors:
        """An absent entry is 0, so only stored ones can be gaps."""
        positions, (numbers, words) = vectors.selected(self.outputs), to_numbers(vectors.values)
        gaps = (positions >= 0) & np.isnan(numbers.to_numpy())
        at = np.flatnonzero(gaps if words is None else gaps & ~words.to_numpy())
        fills = pl.Series([fill.text for fill in self.every_fill]).gather(positions[at])
        return replace(vectors, entries=as_text(vectors.values).clone().scatter(at, fills))

    def _cells_and_gaps(
        self, inputs: Cells, as_written: Mapping[str, pl.Series]
    ) -> Iterator[tuple[pl.Series, pl.Series]]:
        batch = inputs.batch
        for column, numbers in zip(self.gaps.watched_numbers, inputs.values, strict=True):
            gaps = pl.Series(np.isnan(numbers))
            cells: pl.Series | None
            if column in batch.columns:
                cells = batch.cells(column)
                if cells.dtype == pl.Boolean and column in self.gaps.selection.columns:
                    cells = pl.Series(numbers)  # An average is a number, even of booleans.
            elif (cells := as_written.get(str(column))) is None:
                cells = pl.Series(numbers)
            elif len(cells) > len(batch):
                cells = cells.gather(batch.records)
            if column in self.gaps.other_numbers:
                words = to_numbers(cells, batch.schema.field(column))[1]
                gaps = gaps if words is None else gaps & ~words
            yield cells, gaps
        for column, values in zip(self.gaps.words.columns, inputs.words.values, strict=True):
            yield batch.cells(column), values.is_null()

    def row_function(self, schema: Schema) -> RowFunction:
        gaps, read = self.gaps, self.gaps.selection.row_reader(schema)
        averages, first_word = self.averages.tolist(), len(gaps.watched_numbers)
        no_numbers = str, bool, np.bool_
        parsed = [column not in self.huge for column in gaps.selection.columns]
        others = [
            (at, schema.field(column), fill.text, fill.own[0])
            for at, (column, fill) in enumerate(zip(self.outputs, self.every_fill, strict=True))
        ][len(averages) :]

        def is_gap(at: int, cell: Any, field: Field) -> bool:
            if at < first_word:
                try:
                    return math.isnan(row_values.to_number(cell, field))
                except ValueError:
                    return False
            value = row_values.to_value(cell, field)
            if field.missing is None and value == "NA" and value not in gaps.words.gaps:
                raise _gap_or_word(schema.label(field.name))
            return not value or (field.missing is None and value in gaps.words.gaps)

        def transform(cells: list[Any]) -> list[Any]:
            for at, number in enumerate(read(cells).ravel().tolist()):
                if math.isnan(number):
                    cells[at] = averages[at]
                elif not gaps.keeps_cells or (isinstance(cells[at], no_numbers) and parsed[at]):
                    cells[at] = number
            for at, field, text, typed in others:
                if is_gap(at, cells[at], field):
                    cells[at] = text if isinstance(cells[at], str) else typed
            return cells

        return transform

    def inverse(self, schema: Schema) -> None:
        return None


def _filled(
    batch: Batch, column: Column, fill: Fill, cells: pl.Series, gaps: pl.Series
) -> pl.Series:
    if cells.dtype in (pl.String, pl.Float64) and not gaps.any():
        return cells
    field = batch.schema.field(column)
    typed = None if cells.dtype == pl.Null else fill.as_type(cells.dtype, field.decimal)
    if typed is None and gaps.all():
        return fill.own.new_from_index(0, len(cells))
    widened = typed is not None and typed.dtype == pl.Float64 != cells.dtype
    numbers = to_numbers(cells, field)[0] if widened else None
    exact = numbers is None or cells.dtype.is_float() or (numbers.abs() < EXACT_FLOATS).all()
    if typed is None or not exact:
        label = batch.ledger.origin.label(column)
        raise InputError(f"{label} holds {cells.dtype}, so {quoted(fill.text)} cannot fill it.")
    return typed.zip_with(gaps, cells.cast(typed.dtype) if numbers is None else numbers)
