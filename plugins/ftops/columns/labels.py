"""Reading a label column, and telling its positive rows from the others."""

from __future__ import annotations

from ftops.columns import row_values
from ftops.columns.batch import Batch
from ftops.columns.fields import Field
from ftops.columns.schema import Column
from ftops.columns.values import (
    BOOLEAN_DIGITS,
    MISSING_AMONG_NUMBERS,
    not_of_type,
    to_numbers,
    to_values,
)
from ftops.libs import Array, np, pl

NO_LABEL = "the label is missing"


def meaning(value: str) -> str:
    """As labels, 1, 1.00 and true are one."""
    return row_values.usual_number(BOOLEAN_DIGITS.get(value, value))


def _is_positive(value: str | None, field: Field, positive_label: str) -> bool | None:
    wanted = meaning(row_values.to_value(positive_label, field))
    among_numbers = field.missing is None and wanted.lstrip("-").isdigit()
    if not value or (among_numbers and value in MISSING_AMONG_NUMBERS):
        return None
    return meaning(value) == wanted


def is_positive(cells: pl.Series, field: Field, positive_label: str) -> pl.Series:
    """Null where the label is missing."""
    distinct = cells.drop_nulls().unique()
    flags = [_is_positive(own, field, positive_label) for own in to_values(distinct, field)]
    if not flags:
        return pl.Series(cells.name, dtype=pl.Boolean).clear(len(cells))
    return cells.replace_strict(distinct, pl.Series(flags, dtype=pl.Boolean), default=None)


def is_positive_cell(cell: object, field: Field, positive_label: str) -> bool | None:
    return _is_positive(row_values.to_value(cell, field), field, positive_label)


def label_numbers(batch: Batch, column: Column, positive_label: str | None) -> tuple[Batch, Array]:
    """The rows that have a label, and each one's as a number."""
    cells, field = batch.cells(column), batch.schema.field(column)
    if positive_label is None:
        numbers, words = to_numbers(cells, field)
    else:
        numbers, words = is_positive(cells, field, positive_label).cast(pl.Float64), None
    labels = numbers.to_numpy()

    def why(row: int) -> tuple[Column, str]:
        if words is not None and words[row]:
            return column, f"{not_of_type(cells[row], field)}; for classes, pass positive_label"
        return column, NO_LABEL if np.isnan(labels[row]) else "the label is infinite"

    good = np.isfinite(labels)
    return batch.reject(~good, why), labels[good]
