"""How a text file is laid out, going by its first lines."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise

from ftops import limits
from ftops.errors import InputError
from ftops.io.csv.header import (
    Top,
    holds_numbers,
    is_padded,
    is_remark,
    is_word,
    words_above_numbers,
)
from ftops.io.csv.separator import SAMPLE_RECORDS, Row, is_number, usual_width
from ftops.io.csv.strict import Record, split_records
from ftops.io.source import Expectation

GROUPED_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")


@dataclass(frozen=True)
class Dialect:
    sep: str
    width: int
    header: tuple[str, ...] | None
    decimal: str = "."
    trailing_sep: bool = False
    """Whether rows may end in a separator, with nothing after it."""
    exact: bool = False
    """Whether every line below the header is a row, as it is where ftops wrote them."""
    titles: tuple[tuple[str, ...], ...] = ()
    """Lines with the table's shape that were found to be above it."""
    telling_column: int | None = None
    """One with a word in the header and numbers below, so that no row can equal the header."""
    number_columns: tuple[int, ...] = ()
    """Where it was a guess that there is no header: those that a header would have words in."""

    def records(self, data: bytes) -> Iterator[Record]:
        return split_records(data, self.sep.encode(), self.width + self.trailing_sep)

    def has_shape(self, row: Sequence[object]) -> bool:
        return len(row) in (self.width, self.width + self.trailing_sep)

    def is_stray_header(self, row: Row) -> bool:
        words = (is_word(row[at]) for at in self.number_columns)
        return bool(self.number_columns) and self.has_shape(row) and all(words)

    def is_title(self, row: Row) -> bool:
        """Whether a line above the table is no row of it."""
        if tuple(row) in self.titles or row[0].startswith("sep="):
            return True
        if self.header is None:
            return row[0].startswith("#") and not self.has_shape(row)
        return not self.has_shape(row) or is_padded(row) or is_remark(row)


def detect(
    head: bytes, sep: str, header: bool | None, expect: Expectation, shown: str
) -> tuple[Dialect, list[Row]]:
    """From a file's first whole lines. Also gives a sample of its rows."""
    records = list(islice(split_records(head, sep.encode(), None), SAMPLE_RECORDS))
    filled = [record for record in records if not record.blank]
    rows = [record.texts() for record in filled]
    if not rows:
        raise InputError(f"{shown} has no rows.")
    width, _ = usual_width([row for row in rows if not is_remark(row)] or rows)
    if width > limits.DENSE_COLUMNS:
        raise InputError(f"{shown} has {width:,} columns; the limit is {limits.DENSE_COLUMNS:,}.")
    set_off = [first.end < second.start for first, second in pairwise(filled)] + [False]

    top, is_header = Top(rows, set_off, width, expect).find(header, shown)
    body = rows[top + is_header :]
    titles = tuple(tuple(row) for row in rows[:top])
    ends_empty = width > 1 and all(not row[-1].strip() for row in body if len(row) == width)
    if not is_header:
        first = next((row for row in body if len(row) == width), []) if header is None else []
        numbers = tuple(
            n for n, cell in enumerate(first) if is_number(cell) and holds_numbers(body, n)
        )
        return Dialect(
            sep, width - ends_empty, None, ".", ends_empty, False, titles, None, numbers
        ), body
    names = rows[top]
    spare = len(names) > 1 and all(not "".join(r[len(names) - 1 :]).strip() for r in rows[top:])
    names = names[:-1] if spare else names
    trailing = spare or (ends_empty and width == len(names) + 1)
    telling = next(iter(words_above_numbers(names, body)), None)
    return Dialect(sep, len(names), tuple(names), ".", trailing, False, titles, telling), body


def decimal_mark(rows: list[Row], columns: Collection[int]) -> str | None:
    """The mark that the numbers of these columns show. `1,250` could be either, and shows none."""
    cells = {row[at].strip() for row in rows for at in columns if at < len(row)}
    clear = "".join(
        cell for cell in cells if is_number(cell) and not GROUPED_THOUSANDS.fullmatch(cell)
    )
    return "." if "." in clear else "," if "," in clear else None
