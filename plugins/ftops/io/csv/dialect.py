"""Finding a file's header among its first lines.

A line that has the table's shape is never skipped on a guess. Where it could be a header or a row,
the user is asked.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise, takewhile

from ftops import limits
from ftops.columns.values import ALWAYS_MISSING, MISSING_AMONG_NUMBERS
from ftops.errors import InputError, quoted
from ftops.io.csv.separator import LONGEST_TITLE, SAMPLE_RECORDS, Row, is_number, usual_width
from ftops.io.csv.strict import Record, split_records
from ftops.io.source import Expectation

GAPS = frozenset(ALWAYS_MISSING + MISSING_AMONG_NUMBERS)
GROUPED_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
YEAR = re.compile(r"(19|20)[0-9]{2}")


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

    def records(self, data: bytes) -> Iterator[Record]:
        return split_records(data, self.sep.encode(), self.width + self.trailing_sep)

    def has_shape(self, row: Sequence[object]) -> bool:
        return len(row) in (self.width, self.width + self.trailing_sep)

    def is_title(self, row: Row) -> bool:
        """Whether a line above the table is no row of it."""
        if tuple(row) in self.titles or row[0].startswith("sep="):
            return True
        if self.header is None:
            return row[0].startswith("#") and not self.has_shape(row)
        return not self.has_shape(row) or _is_padded(row) or _is_remark(row)


def detect(
    head: bytes, sep: str, header: bool | None, expect: Expectation, shown: str
) -> tuple[Dialect, list[Row]]:
    """From a file's first whole lines. Also gives a sample of its rows."""
    records = list(islice(split_records(head, sep.encode(), None), SAMPLE_RECORDS))
    filled = [record for record in records if not record.blank]
    rows = [record.texts() for record in filled]
    if not rows:
        raise InputError(f"{shown} has no rows.")
    width, _ = usual_width([row for row in rows if not _is_remark(row)] or rows)
    if width > limits.DENSE_COLUMNS:
        raise InputError(f"{shown} has {width:,} columns; the limit is {limits.DENSE_COLUMNS:,}.")
    set_off = [first.end < second.start for first, second in pairwise(filled)] + [False]

    top, is_header = Top(rows, set_off, width, expect).find(header, shown)
    body = rows[top + is_header :]
    titles = tuple(tuple(row) for row in rows[:top])
    ends_empty = width > 1 and all(not row[-1].strip() for row in body if len(row) == width)
    if not is_header:
        return Dialect(sep, width - ends_empty, None, trailing_sep=ends_empty, titles=titles), body
    names = rows[top]
    spare = len(names) > 1 and all(not "".join(r[len(names) - 1 :]).strip() for r in rows[top:])
    names = names[:-1] if spare else names
    trailing = spare or (ends_empty and width == len(names) + 1)
    telling = next(iter(_words_above_numbers(names, body)), None)
    return Dialect(sep, len(names), tuple(names), ".", trailing, False, titles, telling), body


@dataclass(frozen=True)
class Top:
    """The first lines that are not blank."""

    rows: list[Row]
    set_off: list[bool]
    """Whether a blank line follows each."""
    width: int
    expect: Expectation

    def find(self, header: bool | None, shown: str) -> tuple[int, bool]:
        """Where the table starts, and whether that line is a header."""
        rows = self.rows
        remarks = len(list(takewhile(self._is_shapeless_remark, rows[: len(rows) - 1])))
        if header is False:
            return remarks, False
        # Anything like a title may stand above a line that is surely the header.
        last = next(
            (at for at in range(remarks, len(rows)) if not self._like_title(at)), len(rows) - 1
        )
        for at in range(remarks, min(last, remarks + LONGEST_TITLE) + 1):
            if self._judged(at) and (at == last or not self._judged(at + 1)):
                return at, True
        shaped = next(
            (
                at
                for at in range(remarks, last)
                if len(rows[at]) == self.width and not self._is_heading(at)
            ),
            last,
        )
        if header:
            return shaped, True
        verdict = self._judged(shaped)
        if (
            verdict is False
            and shaped == remarks
            and _is_padded(rows[shaped])
            and self.set_off[shaped]
        ):
            verdict = None
        if verdict is None and self._is_set_off_title(shaped):
            return shaped + 1, False
        if verdict is None or (
            shaped > remarks and any(len(row) == self.width for row in rows[remarks:shaped])
        ):
            raise InputError(
                f"{shown}: cannot tell whether the first row, {quoted(', '.join(rows[shaped]))}, "
                "is a header. Pass header=True or header=False."
            )
        return remarks, False

    def _is_shapeless_remark(self, row: Row) -> bool:
        return row[0].startswith("sep=") or (row[0].startswith("#") and len(row) != self.width)

    def _like_title(self, at: int) -> bool:
        row = self.rows[at]
        if len(row) != self.width:
            # A line of names right above numbers is their header, even if it is of another width.
            below = self.rows[at + 1 : at + 2]
            return (
                len(row) == 1 or not below or not any(map(is_number, below[0])) or self.set_off[at]
            )
        return _is_padded(row) or _is_remark(row) or (self.set_off[at] and not is_number(row[0]))

    def _is_heading(self, at: int) -> bool:
        """A spreadsheet's title, right above a line of nothing but words."""
        below = [
            row for row in self.rows[at + 1 :] if len(row) == self.width and not _is_padded(row)
        ]
        return (
            _is_padded(self.rows[at])
            and bool(below)
            and self._judged(self.rows.index(below[0])) is not False
        )

    def _is_set_off_title(self, at: int) -> bool:
        """A spreadsheet's title and a blank row, above a column of numbers."""
        below = self.rows[at + 1 :]
        numbered = all(is_number(row[0]) for row in below)
        return self.width > 2 and _is_padded(self.rows[at]) and self.set_off[at] and numbered

    def _judged(self, at: int) -> bool | None:
        """Whether a line is the header. None where it could be either."""
        line, expect = [cell.strip() for cell in self.rows[at]], self.expect
        if _has_names(line, expect.header_names):
            return True
        if (
            all(cell in GAPS for cell in line)
            or len(line) < self.width - 1
            or len(line) == 1 < self.width
        ):
            return False
        below = [
            row for row in self.rows[at + 1 :] if len(row) >= len(line) and row != self.rows[at]
        ]
        named = _words_above_numbers(line, below)
        if expect.no_header:
            return (
                True
                if set(named) & set(expect.numbers)
                else None
                if named and not any(map(is_number, line))
                else False
            )
        if numbers := sum(map(is_number, line)):
            return (
                None if len(named) >= max(numbers, 2) or _numbers_like_names(line, below) else False
            )
        if named and _is_padded(line):
            return None
        others = {n: cell for n, cell in enumerate(line) if cell and n not in named}
        like = [
            c
            for n, c in others.items()
            if c in GAPS or _pattern(c) in (_pattern(r[n]) for r in below)
        ]
        if named:
            return None if like else True
        # A column may well be named like one of its words, but hardly `u17` or `N/A`.
        telling = any(cell in GAPS or _pattern(cell) != cell for cell in like)
        return False if telling or len(like) == len(others) else None


def _is_padded(row: Row) -> bool:
    """A word, and then nothing but the separators that a spreadsheet adds."""
    worded = row[0].strip() not in GAPS and not is_number(row[0])
    return len(row) > 1 and worded and not "".join(row[1:]).strip()


def _is_remark(row: Row) -> bool:
    return row[0].startswith("#") and not any(map(is_number, row[1:]))


def _has_names(line: Row, names: Collection[str]) -> bool:
    cells, wanted = {cell.casefold() for cell in line}, {name.casefold() for name in names}
    if any(map(is_number, line)):
        return bool(wanted) and (wanted <= cells or (len(cells) > 1 and cells <= wanted))
    return 2 * len(cells & wanted) > min(len(wanted), len(line))


def _words_above_numbers(line: Row, below: list[Row]) -> list[int]:
    def holds_numbers(at: int) -> bool:
        column = [row[at] for row in below if at < len(row) and row[at].strip() not in GAPS]
        return 2 * sum(map(is_number, column)) > len(column)

    words = (at for at, cell in enumerate(line) if cell.strip() not in GAPS and not is_number(cell))
    return [at for at in words if holds_numbers(at)]


def _numbers_like_names(line: Row, below: list[Row]) -> bool:
    """Years above other numbers, or the 0, 1, 2… by which pandas names columns."""
    numbers = {at: cell for at, cell in enumerate(line) if is_number(cell)}
    if not below:
        return False
    if all(map(YEAR.fullmatch, numbers.values())):
        return len(line) > 1 and not any(
            YEAR.fullmatch(r[at].strip()) for r in below for at in numbers
        )
    counted = list(numbers.values()) == [str(n) for n in range(len(numbers))]
    if not counted or len(numbers) < max(len(line) - 1, 2):
        return False
    floats = sum(all("." in row[at] or not row[at] for row in below) for at in numbers)
    unlikely = len(numbers) >= 5 and len(below) >= 10
    return floats >= 2 or (floats > 0 and len(numbers) > 2) or unlikely


def _pattern(cell: str) -> str:
    return re.sub(r"[0-9]+", "9", cell.strip())


def decimal_mark(rows: list[Row], columns: Collection[int]) -> str | None:
    """The mark that the numbers of these columns show. `1,250` could be either, and shows none."""
    cells = {row[at].strip() for row in rows for at in columns if at < len(row)}
    clear = "".join(
        cell for cell in cells if is_number(cell) and not GROUPED_THOUSANDS.fullmatch(cell)
    )
    return "." if "." in clear else "," if "," in clear else None
