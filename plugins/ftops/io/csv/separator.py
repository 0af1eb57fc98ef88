"""Telling a file's separator from its first lines, or asking where two would fit."""

from __future__ import annotations

import re
from collections import Counter
from itertools import islice

from ftops.errors import InputError
from ftops.io.csv.strict import split_records

SAMPLE_RECORDS = 300
LONGEST_TITLE = 20  # lines
NUMBER = re.compile(r"[+-]?(([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]+)?|inf(inity)?)", re.I)
DETECTED = ("\x01", "\t", ";", ",", " ")
"""Where two fit alike, the earlier one separates and the later one is inside the cells."""
ONLY_ON_REQUEST = ("::", "|")  # These also stand between the values of one cell.

Row = list[str]


def is_number(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell.strip()))


def usual_width(rows: list[Row]) -> tuple[int, float]:
    """The commonest number of cells, and the share of rows that have it, not counting a title."""
    uses = Counter(map(len, rows))
    plain = next((at for at, row in enumerate(rows[:LONGEST_TITLE]) if len(row) > 1), 0)
    if 0 < plain <= len(rows) * 3 // 4:
        uses[1] -= plain
    width = max(uses, key=lambda width: (uses[width], width), default=1)
    return width, uses[width] / max(uses.total(), 1)


def detect_separator(head: bytes, shown: str) -> str:
    if hint := re.match(rb'"?sep=(.)"?\r?\n', head):  # Excel's
        return hint[1].decode(errors="replace")
    samples: dict[str, list[Row]] = {}
    shares = {}
    for sep in (sep for sep in DETECTED + ONLY_ON_REQUEST if sep.encode() in head):
        records = (record for record in split_records(head, sep.encode(), None) if not record.blank)
        rows = [record.texts() for record in islice(records, SAMPLE_RECORDS)]
        rows = [row for row in rows if not row[0].startswith("# ")] or rows
        width, share = usual_width(rows)
        # A title's punctuation, above rows that have none, is no separator.
        if width > 1 and any(len(row) > 1 for row in rows[len(rows) // 2 :]):
            samples[sep] = [row for row in rows if len(row) == width]
            shares[sep] = share * _coverage(rows, samples[sep])
    if head.count(b"\t") == head.count(b",\t"):
        shares.pop("\t", None)
    fitting = [sep for sep, share in shares.items() if share >= max(shares.values()) - 0.1]
    if not fitting:
        return ","
    chosen, *rivals = fitting
    if " " in shares and _are_blanks(samples[chosen], head) and shares[" "] >= shares[chosen]:
        return " "
    numbers = {sep: _number_columns(samples[sep]) for sep in shares}
    if chosen == " ":  # Spaces are in most text, so any other mark that half fits is in doubt.
        rivals = [sep for sep, share in shares.items() if sep != " " and share >= 0.5]
        marks = [sep for sep in rivals if sep in DETECTED]
        if marks:
            return marks[0]
    for rival in rivals:
        may_be_values = rival in ONLY_ON_REQUEST and numbers[chosen] > 0
        more_numbers = numbers[rival] > numbers[chosen] and not may_be_values
        better = shares[rival] > shares[chosen] or more_numbers
        as_good = (chosen, rival) == (";", ",") and not _commas_are_decimal(samples[chosen])
        if as_good or (better and rival != " "):
            raise InputError(
                f"{shown} has two readings. Pass sep={_spelt(rival)} or sep={_spelt(chosen)}."
            )
    if chosen in ONLY_ON_REQUEST:
        raise InputError(
            f'{shown} may be separated by "{chosen}". Pass sep="{chosen}", or sep="," if it is not.'
        )
    return chosen


def _spelt(sep: str) -> str:
    return '"{}"'.format({"\t": "tab", " ": "space", "\x01": "hive"}.get(sep, sep))


def _coverage(rows: list[Row], fitting: list[Row]) -> float:
    """Lines that a reading can only take for a title count against it."""
    return len(fitting) / len(rows)


def _number_columns(rows: list[Row]) -> int:
    return sum(all(map(is_number, column)) for column in zip(*(rows[1:] or rows), strict=True))


def _commas_are_decimal(rows: list[Row]) -> bool:
    return all(is_number(cell) for row in rows[1:] or rows for cell in row if "," in cell)


def _are_blanks(rows: list[Row], head: bytes) -> bool:
    """Whether cells are really several, as in aligned columns or in `1,5 2,5` cut at its commas."""
    words = head.decode(errors="replace").split("\n", 1)[-1].split()
    if b"," in head and words and all(map(is_number, words)) and b"\t" not in head:
        return True
    aligned = re.compile(r"[0-9.?] {2,}[0-9.+?-]")
    return any(
        all(aligned.search(cell) for cell in own) for own in zip(*(rows[1:] or rows), strict=True)
    )
