"""Which of Select's columns hold numbers. Taken for categories, those would win by far."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ftops.columns.fields import NUMERIC
from ftops.columns.inference import kinds_of
from ftops.columns.schema import Column
from ftops.columns.values import as_text, to_numbers
from ftops.engines.table import Table
from ftops.errors import InputError, quoted
from ftops.transforms.select.packing import Packed

MOST_UNCUT_VALUES = 20
FIRST_LOOK = 200  # cells
STRAY_SHARE = 0.05


@dataclass(frozen=True)
class _Seen:
    has_words: bool
    numbers: frozenset[float] = frozenset()
    """Enough of the distinct ones to tell whether the column is to be cut."""
    number_rows: int = 0
    word_rows: int = 0
    first_word: str = ""

    @classmethod
    def of(cls, rows: Packed, column: Column) -> _Seen:
        cells, field = rows.some_cells(column), rows.batch.schema.field(column)
        is_untyped = field.read_as == "text" and not field.declared
        if field.listed or not (is_untyped or field.read_as in NUMERIC):
            return cls(has_words=True)
        has_words = is_untyped and "word" in kinds_of(as_text(cells), field)
        if has_words:
            words = to_numbers(cells.head(FIRST_LOOK), field)[1]
            if words is not None and 2 * words.sum() > len(words) > MOST_UNCUT_VALUES:
                return cls(has_words, word_rows=len(rows.batch))
        numbers, words = to_numbers(cells, field)
        numbers = numbers.fill_nan(None)
        return cls(
            has_words,
            frozenset(numbers.drop_nulls().unique().head(MOST_UNCUT_VALUES + 1)),
            int(rows.mapped(column, lambda _: numbers.is_not_null()).sum()),
            0 if words is None else int(rows.mapped(column, lambda _: words).sum()),
            "" if words is None else str(cells.filter(words)[0]),
        )

    def __add__(self, other: _Seen) -> _Seen:
        return _Seen(
            self.has_words or other.has_words,
            frozenset(sorted(self.numbers | other.numbers)[: MOST_UNCUT_VALUES + 1]),
            self.number_rows + other.number_rows,
            self.word_rows + other.word_rows,
            self.first_word or other.first_word,
        )

    @property
    def has_stray_words(self) -> bool:
        few_words = self.word_rows <= STRAY_SHARE * (self.number_rows + self.word_rows)
        return bool(self.first_word) and few_words and len(self.numbers) > MOST_UNCUT_VALUES


def columns_of_numbers(
    table: Table[Packed], columns: Sequence[Column]
) -> dict[Column, frozenset[float]]:
    """With the distinct numbers of each, or more than `MOST_UNCUT_VALUES` of them."""
    seen = table.parts.reduce(
        "read",
        lambda rows: [_Seen.of(rows, column) for column in columns],
        lambda *both: list(map(_Seen.__add__, *both, strict=True)),
    )
    pairs = list(zip(columns, seen, strict=True))
    for column, own in (pair for pair in pairs if pair[1].has_stray_words):
        raise InputError(
            f"Nearly all of {table.schema.label(column)} is numbers, but {quoted(own.first_word)} "
            "is not. If that is a gap, name it in missing. Or else declare the column in types: "
            "as number to make such rows bad rows, or as text to score it as a category."
        )
    return {column: own.numbers for column, own in pairs if own.numbers and not own.has_words}
