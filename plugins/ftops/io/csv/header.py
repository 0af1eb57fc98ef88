"""Finding a file's header among its first lines.

A line that has the table's shape is never skipped on a guess. Where it could be a header or a row,
the user is asked.
"""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise, takewhile

from ftops.columns.values import ALWAYS_MISSING, MISSING_AMONG_NUMBERS
from ftops.errors import InputError, quoted
from ftops.io.csv.separator import LONGEST_TITLE, Row, is_number
from ftops.io.source import Expectation
from ftops.option_types import range_ends

GAPS = frozenset(ALWAYS_MISSING + MISSING_AMONG_NUMBERS)
YEAR = re.compile(r"(19|20)[0-9]{2}")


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
                if header is None and self._is_sentence(at) and self._judged(at + 1):
                    raise InputError(
                        f"{shown}: {quoted(','.join(rows[at]))} may be a title or the header. "
                        "Remove a title, or else pass header=True or header=False."
                    )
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
            and is_padded(rows[shaped])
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
        return is_padded(row) or is_remark(row) or (self.set_off[at] and not is_number(row[0]))

    def _is_sentence(self, at: int) -> bool:
        """A space follows each separator, as in a title, but none in the next line."""
        spaced = [[cell.startswith(" ") for cell in row[1:]] for row in self.rows[at : at + 2]]
        return len(spaced) == 2 and any(spaced[0]) and not any(spaced[1])

    def _is_heading(self, at: int) -> bool:
        """A spreadsheet's title, right above a line of nothing but words."""
        below = [
            row for row in self.rows[at + 1 :] if len(row) == self.width and not is_padded(row)
        ]
        return (
            is_padded(self.rows[at])
            and bool(below)
            and self._judged(self.rows.index(below[0])) is not False
        )

    def _is_set_off_title(self, at: int) -> bool:
        """A spreadsheet's title and a blank row, above a column of numbers."""
        below = self.rows[at + 1 :]
        numbered = all(is_number(row[0]) for row in below)
        return self.width > 2 and is_padded(self.rows[at]) and self.set_off[at] and numbered

    def _judged(self, at: int) -> bool | None:
        """Whether a line is the header. None where it could be either."""
        line, expect = [cell.strip() for cell in self.rows[at]], self.expect
        line = line if any(line[self.width :]) else line[: self.width]
        if _has_names(line, expect.header_names):
            return True
        if (
            all(cell in GAPS for cell in line)
            or len(line) < self.width - 1
            or len(line) == 1 < self.width
        ):
            return False
        own = set(self.rows[at])
        below = [row for row in self.rows[at + 1 :] if len(row) >= len(line) and set(row) != own]
        named = words_above_numbers(line, below)
        if expect.no_header:
            return (
                True
                if set(named) & set(expect.numbers)
                else None
                if named and not any(map(is_number, line))
                else False
            )
        if numbers := sum(map(is_number, line)):
            in_doubt = len(named) >= max(numbers, 2) or _has_lone_word(line, named, below)
            return None if in_doubt or _numbers_like_names(line, below) else False
        if named and is_padded(line):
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


def is_word(cell: str) -> bool:
    return cell.strip() not in GAPS and not is_number(cell)


def is_padded(row: Row) -> bool:
    """A word, and then nothing but the separators that a spreadsheet adds."""
    return len(row) > 1 and is_word(row[0]) and not "".join(row[1:]).strip()


def is_remark(row: Row) -> bool:
    return row[0].startswith("#") and not any(map(is_number, row[1:]))


def _has_names(line: Row, names: Collection[str]) -> bool:
    cells, wanted = {cell.casefold() for cell in line}, set[str]()
    for name in map(str.casefold, names):
        ends = (pair for pair in range_ends(name) if name not in cells and cells.issuperset(pair))
        wanted.update(next(ends, [name]))
    if any(map(is_number, line)):
        return bool(wanted) and (wanted <= cells or (len(cells) > 1 and cells <= wanted))
    return 2 * len(cells & wanted) > min(len(wanted), len(line))


def holds_numbers(rows: list[Row], at: int) -> bool:
    column = [row[at] for row in rows if at < len(row) and row[at].strip() not in GAPS]
    return 2 * sum(map(is_number, column)) > len(column)


def words_above_numbers(line: Row, below: list[Row]) -> list[int]:
    return [at for at, cell in enumerate(line) if is_word(cell) and holds_numbers(below, at)]


def _has_lone_word(line: Row, named: list[int], below: list[Row]) -> bool:
    """The only word of its column. In a few rows that is chance, unless numbers count beside it."""
    lone = (at for at in named if not any(is_word(row[at]) for row in below))
    telling = any({row[at].strip() for row in below} - {"0", "-1"} for at in lone)
    return telling and (len(below) >= 5 or _is_series([c for c in line if is_number(c)]))


def _numbers_like_names(line: Row, below: list[Row]) -> bool:
    """Years above other numbers, a pivot table's even steps, or pandas' 0, 1, 2…"""
    numbers = {at: cell for at, cell in enumerate(line) if is_number(cell)}
    names, cells = list(numbers.values()), [[row[at].strip() for at in numbers] for row in below]
    if not below:
        return False
    years = len(line) > 1 and all(map(YEAR.fullmatch, names))
    if years and not any(YEAR.fullmatch(cell) for row in cells for cell in row):
        return True
    floats = sum(all(re.search("[.,]|^$", c) for c in own) for own in zip(*cells, strict=True))
    if len(names) > 2 and _is_series(names) and not any(map(_is_series, cells)):
        labelled = 0 not in numbers
        if years or (labelled and (len(names) >= 5 or floats == len(names))):
            return True
    if names != [str(n) for n in range(len(names))] or len(names) < len(line) - 1:
        return False
    indexed = not line[0] and len(below) > 1 and all(row[0].strip() for row in below)
    if len(names) == 1:
        return indexed or (len(line) == floats == 1 and len(below) >= 10)
    unlikely = len(names) >= 5 and len(below) >= 10
    return indexed or floats >= 2 or (floats > 0 and len(names) > 2) or unlikely


def _is_series(cells: Row) -> bool:
    if not all(cell.isascii() and cell.isdigit() and len(cell) < 20 for cell in cells):
        return False
    steps = {second - first for first, second in pairwise(map(int, cells))}
    return len(steps) == 1 and steps != {0}


def _pattern(cell: str) -> str:
    return re.sub(r"[0-9]+", "9", cell.strip())
