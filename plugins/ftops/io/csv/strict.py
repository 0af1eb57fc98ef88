"""Splitting delimited text into records, one by one.

This is the strict reading, for detecting a dialect and for parts that Polars would misread.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple


class Record(NamedTuple):
    line: int
    """Counted from 0 at the start of the data."""
    start: int
    end: int
    cells: list[bytes | None]
    """None for an empty cell, as against a quoted empty one."""
    quoted: bool = False

    @property
    def blank(self) -> bool:
        """An empty line, or one of nothing but separators."""
        return not self.quoted and not any(cell and cell.strip() for cell in self.cells)

    def texts(self) -> list[str]:
        return [(cell or b"").decode(errors="replace") for cell in self.cells]


@cache
def _cell_pattern(sep: bytes) -> re.Pattern[bytes]:
    pad = b"" if b" " in sep else b" *+"
    ending = rb"(?:[ \t]*+\r?\n|[ \t]++)" if sep == b" " else rb"(?:\r?\n|%s)" % re.escape(sep)
    return re.compile(rb'%s"((?:[^"]++|"")*+)"%s%s|([^\n]*?)%s' % (pad, pad, ending, ending))


def _split(line: bytes, sep: bytes) -> list[bytes | None]:
    """A space as the separator stands for any run of spaces and tabs."""
    line = line.removesuffix(b"\r")
    if sep == b" ":
        return [cell for cell in line.replace(b"\t", sep).split(sep) if cell]
    return [cell or None for cell in line.split(sep)]


def split_records(data: bytes, sep: bytes, width: int | None) -> Iterator[Record]:
    """The records of data that ends in a newline.

    A quote that does not enclose a whole cell is an ordinary character. So is a pair that would
    join lines which each have `width` cells as they stand: two stray quotes in TSV swallow nothing.
    """
    start = line = 0
    while start < len(data):
        end = data.index(b"\n", start) + 1
        text = data[start : end - 1]
        if b'"' not in text:
            record = Record(line, start, end, _split(text, sep))
        else:
            record = _quoted_record(data, start, line, sep)
            if record.end > end and _joins_whole_rows(data, record, sep, width):
                record = _quoted_record(data[start:end], 0, line, sep)
                record = record._replace(start=start, end=end)
            line += data.count(b"\n", start, record.end) - 1
        yield record
        start, line = record.end, line + 1


def _quoted_record(data: bytes, start: int, line: int, sep: bytes) -> Record:
    pattern = _cell_pattern(sep)
    cells: list[bytes | None] = []
    quoted = False
    at = start
    while sep == b" " and data[at] in b" \t":
        at += 1
    while cell := pattern.match(data, at):
        if cell[1] is not None:
            cells.append(cell[1].replace(b'""', b'"'))
            quoted = True
        else:
            cells.append(cell[2] or None)
        at = cell.end()
        if data[at - 1] == ord("\n"):
            break
    return Record(line, start, at, cells, quoted)


def _joins_whole_rows(data: bytes, record: Record, sep: bytes, width: int | None) -> bool:
    lines = [line for line in data[record.start : record.end].split(b"\n") if line.strip()]
    widths = {len(_split(line, sep)) for line in lines}
    if len(widths) > 1 or widths == {1} or (width and widths != {width}):
        return False
    # CSV writers always quote properly, so there a quoted cell that fits is believed.
    return sep in (b"\t", b"\x01") or widths != {len(record.cells)}
