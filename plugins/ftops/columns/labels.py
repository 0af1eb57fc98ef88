"""Telling the positive rows of a label column from the others."""

from __future__ import annotations

from ftops.columns import row_values
from ftops.columns.fields import Field
from ftops.columns.values import BOOLEAN_DIGITS, to_values
from ftops.libs import pl


def meaning(value: str) -> str:
    """As labels, 1, 1.00 and true are one."""
    return row_values.usual_number(BOOLEAN_DIGITS.get(value, value))


def is_positive(cells: pl.Series, field: Field, positive_label: str) -> pl.Series:
    """Null where the label is missing."""
    distinct, wanted = (
        cells.drop_nulls().unique(),
        meaning(row_values.to_value(positive_label, field)),
    )
    flags = [own and meaning(own) == wanted for own in to_values(distinct, field)]
    if not flags:
        return pl.Series(cells.name, dtype=pl.Boolean).clear(len(cells))
    return cells.replace_strict(distinct, pl.Series(flags, dtype=pl.Boolean), default=None)


def is_positive_cell(cell: object, field: Field, positive_label: str) -> bool | None:
    value = row_values.to_value(cell, field)
    return meaning(value) == meaning(row_values.to_value(positive_label, field)) if value else None
