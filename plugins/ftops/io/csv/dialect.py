"""Working out how a dense text file was written, from its first lines."""

from __future__ import annotations

import logging
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from itertools import islice, takewhile

from ftops import limits
from ftops.columns.values import ALWAYS_MISSING, COMMA_NUMBER, MISSING_AMONG_NUMBERS
from ftops.errors import InputError, quoted
from ftops.io.csv.strict import Record, split_records

log = logging.getLogger(__name__)

SAMPLE_RECORDS = 300
LONGEST_TITLE = 20  # lines
NUMBER = re.compile(r"[+-]?(([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]+)?|inf(inity)?)", re.I)
GROUPED_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")

MISSING = ALWAYS_MISSING + MISSING_AMONG_NUMBERS

Row = list[str]


@dataclass(frozen=True)
class Dialect:
    sep: str
    width: int
    header: tuple[str, ...] | None
    decimal: str = "."
    trailing_sep: bool = False
    """Whether rows may end in a separator, with nothing after it."""
    keeps_empty_rows: bool = False
    """Whether a row of empty cells is data, as it is where ftops wrote it."""
    title: tuple[tuple[str, ...], ...] = ()
    """The rows above the data, in a file with no header."""


@dataclass(frozen=True)
class Hints:
    """What the options, the config or the model say about the file."""

    sep: str | None = None
    header: bool | None = None
    decimal: str | None = None
    names: Collection[str] = ()
    """Names that a header would have."""
    likely_headerless: bool = False
    last_column_is_real: bool = False


def texts(record: Record) -> Row:
    return [(cell or b"").decode(errors="replace") for cell in record.cells]


def _sample(head: bytes, sep: str) -> list[Row]:
    records = (record for record in split_records(head, sep.encode(), None) if not record.blank)
    return [texts(record) for record in islice(records, SAMPLE_RECORDS)]


def _usual_width(rows: list[Row]) -> tuple[int, float]:
    """The commonest number of cells, and the share of rows that have it."""
    rows = [row for row in rows if not row[0].startswith("#")] or rows
    uses = Counter(len(row) for row in rows)
    if len(uses) > 1 and uses[1] <= LONGEST_TITLE and all(len(r) == 1 for r in rows[: uses[1]]):
        del uses[1]  # a title
    width = max(uses, key=lambda width: (uses[width], width), default=1)
    return width, uses[width] / max(uses.total(), 1)


def detect(head: bytes, shown: str, hints: Hints) -> Dialect:
    """`head` is the file's first whole lines."""
    sep = hints.sep or _separator(head, shown)
    rows = _sample(head, sep)
    if not rows:
        raise InputError(f"{shown} has no rows.")
    width, _ = _usual_width(rows)
    if width > limits.DENSE_COLUMNS:
        raise InputError(f"{shown} has {width:,} columns; the limit is {limits.DENSE_COLUMNS:,}.")

    title = _title_above_data(rows, width) if hints.header is None else ()
    rows = rows[len(title) :]
    top = None if title else _header_row(rows, width, shown, hints)
    body = rows if top is None else rows[top + 1 :]
    header = None if top is None else rows[top]
    ends_empty = width > 1 and all(not row[-1].strip() for row in body if len(row) == width)
    if header is None:
        trailing = ends_empty and not hints.last_column_is_real
        width -= trailing
    else:
        nameless_last = len(header) > 1 and not header[-1].strip()
        spare = nameless_last and all(not "".join(row[len(header) - 1 :]).strip() for row in body)
        header = header[:-1] if spare and not hints.last_column_is_real else header
        trailing = spare or (ends_empty and width == len(header) + 1)
        width = len(header)
    if skipped := top or len(title):
        log.info("%s: taking the first %d lines for a title.", shown, skipped)
    decimal = hints.decimal or _decimal(body, sep)
    names = None if header is None else tuple(header)
    return Dialect(sep, width, names, decimal, trailing, title=title)


def _separator(head: bytes, shown: str) -> str:
    if hint := re.match(rb'"?sep=(.)"?\r?\n', head):  # Excel's
        return hint[1].decode(errors="replace")
    samples = {sep: _sample(head, sep) for sep in "\x01\t;, " if sep.encode() in head}
    widths = {sep: _usual_width(rows) for sep, rows in samples.items()}
    fits = {sep: share for sep, (width, share) in widths.items() if width > 1}
    # A title's punctuation, above rows that have none, is no separator.
    fits = {sep: share for sep, share in fits.items() if _is_in_last_rows(samples[sep])}
    if " " in fits and any(share >= 0.5 for sep, share in fits.items() if sep != " "):
        spaced = [cell for row in samples[" "][1:] for cell in row]
        comma_numbers = set(fits) == {",", " "} and all(NUMBER.fullmatch(c) for c in spaced)
        if not comma_numbers:
            del fits[" "]
    if "\t" in fits and head.count(b"\t") == head.count(b",\t"):
        del fits["\t"]
    if not fits:
        return ","
    best = [sep for sep, share in fits.items() if share >= max(fits.values()) - 0.1]
    if best[:2] == [";", ","]:
        with_comma = [
            cell for row in samples[";"][1:] or samples[";"] for cell in row if "," in cell
        ]
        if not all(re.match(COMMA_NUMBER, cell) for cell in with_comma):
            raise InputError(
                f'{shown} could be separated by commas or by semicolons. Pass sep="," or sep=";".'
            )
    return " " if best == [",", " "] else best[0]


def _is_in_last_rows(rows: list[Row]) -> bool:
    return any(len(row) > 1 for row in rows[len(rows) // 2 :])


def _decimal(rows: list[Row], sep: str) -> str:
    """A comma, where some number can only be read so and none only with a point."""
    numbers = {cell.strip() for row in rows for cell in row if "," in cell or "." in cell}
    clear = "".join(
        n for n in numbers if NUMBER.fullmatch(n) and not GROUPED_THOUSANDS.fullmatch(n)
    )
    return "," if sep != "," and "," in clear and "." not in clear else "."


def _header_row(rows: list[Row], width: int, shown: str, hints: Hints) -> int | None:
    """The position of the header, below any title."""
    if hints.header is False:
        return None
    top = 0
    while top < min(LONGEST_TITLE, len(rows) - 1) and _is_title(rows[top], rows[top + 1], width):
        top += 1
    if hints.header or _is_header(rows[top], rows[top + 1 :], shown, hints):
        return top
    return None


def _title_above_data(rows: list[Row], width: int) -> tuple[tuple[str, ...], ...]:
    """Remarks or a spreadsheet's title, right above rows that start with a number."""

    def is_remark(row: Row) -> bool:
        if len(row) != width:
            return row[0].startswith(("#", "sep="))
        worded = row[0].strip() not in MISSING and not _has_number(row)
        return width > 2 and worded and not "".join(row[1:]).strip()

    title = tuple(map(tuple, takewhile(is_remark, rows[:LONGEST_TITLE])))
    below = rows[len(title) :]
    return title if below and all(_has_number(row[:1]) for row in below) else ()


def _is_title(row: Row, following: Row, width: int) -> bool:
    filled = sum(bool(cell.strip()) for cell in row)
    if width == 1 or (_has_number(following) and len(following) >= width):
        return False  # Data comes next, so this row is the header or is data itself.
    if len(row) != width:
        return len(row) != width - 1 or filled == 1 or len(following) == width
    full_below = all(cell.strip() for cell in following) or not any(following[1:])
    lone = filled == 1 and bool(row[0].strip()) and not _has_number(row) and full_below
    return lone or (row[0].startswith("#") and following[0].startswith("#"))


def _has_number(row: Row) -> bool:
    return any(NUMBER.fullmatch(cell.strip()) for cell in row)


def _shape(cell: str) -> str:
    return re.sub(r"[0-9]+", "9", cell.strip())


def _is_header(first: Row, below: list[Row], shown: str, hints: Hints) -> bool:
    if _has_number(first) or all(cell.strip() in MISSING for cell in first):
        return False
    wanted = {name.casefold() for name in hints.names}
    matches = sum(cell.strip().casefold() in wanted for cell in first)
    if wanted and matches * 2 > min(len(wanted), len(first)):
        return True
    if len(first) < _usual_width(below)[0] - 1:
        return False  # A short row, which the reader reports by its line.
    rows = [row for row in below if len(row) >= len(first) and row != first]
    names_numbers = like_its_column = False
    for at, cell in enumerate(first):
        column = [row[at].strip() for row in rows if row[at].strip() not in MISSING]
        if cell.strip() in MISSING:
            like_its_column |= bool(cell.strip())
        elif sum(bool(NUMBER.fullmatch(value)) for value in column) * 2 > len(column):
            names_numbers = True
        else:
            like_its_column |= _shape(cell) in map(_shape, column)
    if names_numbers != like_its_column:
        return names_numbers
    if not names_numbers and hints.likely_headerless:
        return False
    raise InputError(
        f"{shown}: cannot tell whether the first row, {quoted(', '.join(first))}, is a header. "
        "Pass header=True or header=False."
    )
