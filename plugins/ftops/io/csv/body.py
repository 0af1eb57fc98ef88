"""Which lines of a file are its table: those between the header and any blank rows at its end."""

from __future__ import annotations

import re
from dataclasses import dataclass

from ftops.artifacts.paths import read_range
from ftops.errors import InputError, quoted
from ftops.io.csv.dialect import Dialect
from ftops.io.csv.separator import LONGEST_TITLE, is_number
from ftops.io.csv.strict import Record
from ftops.io.parts import Segment, line_start, read_lines

WINDOW_BYTES = 1 << 16
TOTAL = re.compile(r"((grand )?totals?|sum|合计|总计):?", re.IGNORECASE)


@dataclass(frozen=True)
class Body:
    data: bytes
    lines_above: int = 0
    header_lines: int = 0
    skipped_lines: int = 0
    titles: tuple[bytes, ...] = ()
    totals_at: int | None = None
    """Where the file's last row starts, if it is a spreadsheet's row of totals."""


def body_of(segment: Segment, dialect: Dialect) -> Body:
    data = read_lines(segment)
    start, header_lines, titles = (0, 0, []) if segment.start else _top(data, segment, dialect)
    end = len(data) if dialect.exact else max(_bottom(data, segment, dialect), start)
    above, below = data.count(b"\n", 0, start), data.count(b"\n", end)
    rows, skipped = data[start:end], above - header_lines + below
    is_last = not dialect.exact and (below or segment.end >= segment.file.size)
    totals_at = _totals(rows, dialect) if is_last else None
    return Body(rows, above, header_lines, skipped, tuple(titles), totals_at)


def is_row(record: Record, dialect: Dialect) -> bool:
    """Within the table, an empty line of the table's shape is a row of gaps."""
    if record.blank:
        return dialect.has_shape(record.cells)
    return dialect.telling_column is None or not _is_header(record, dialect)


def _is_header(record: Record, dialect: Dialect) -> bool:
    header, at = dialect.header, dialect.telling_column or 0
    if header is None or len(record.cells) < len(header):
        return False
    if _folded((record.cells[at] or b"").decode(errors="replace")) != _folded(header[at]):
        return False
    cells = [_folded(cell) for cell in record.texts()]
    return cells[: len(header)] == list(map(_folded, header)) and not any(cells[len(header) :])


def _folded(name: str) -> str:
    return name.strip().lstrip("\ufeff").casefold()


def _top(data: bytes, segment: Segment, dialect: Dialect) -> tuple[int, int, list[bytes]]:
    """Where the first row starts, how many lines the header takes, and any titles."""
    titles: list[bytes] = []
    for record in dialect.records(data):
        if _is_header(record, dialect):
            return record.end, data.count(b"\n", record.start, record.end), titles
        if not dialect.exact and (record.blank or dialect.is_title(record.texts())):
            titles += [] if record.blank else [data[record.start : record.end]]
        elif dialect.is_stray_header(record.texts()):
            raise InputError(
                f"{segment.shown} starts with {quoted(', '.join(record.texts()))}, but the input's "
                "first file has no header. Give all files one, or pass header=False if it is a row."
            )
        elif dialect.header is None:
            return record.start, 0, titles
        else:
            raise _no_header(segment, data[record.start : record.end], dialect)
        if dialect.header and len(titles) > 2 * LONGEST_TITLE:
            break
    if dialect.header and titles:
        raise _no_header(segment, titles[0], dialect)
    return len(data), 0, titles


def _no_header(segment: Segment, line: bytes, dialect: Dialect) -> InputError:
    text, header = line.decode(errors="replace").strip(), dialect.sep.join(dialect.header or ())
    return InputError(
        f"{segment.shown} starts with {quoted(text)}, but the input's header is "
        f"{quoted(header)}. All files of one input must have the same columns. "
        "If none has a header, pass header=False."
    )


def _bottom(data: bytes, segment: Segment, dialect: Dialect) -> int:
    """Where the blank rows start that run to the end of the file."""
    blanks = b" \t\r\n" + dialect.sep.encode()
    if data[data.rfind(b"\n", 0, -1) + 1 :].strip(blanks):
        return len(data)
    file = segment.file
    for at in range(line_start(segment, segment.end), file.size, WINDOW_BYTES):
        if read_range(file.path, at, min(at + WINDOW_BYTES, file.size)).strip(blanks):
            return len(data)
    filled = len(data.rstrip(blanks))
    return filled and data.index(b"\n", filled) + 1


def _totals(rows: bytes, dialect: Dialect) -> int | None:
    """Numbers beside a word such as Total, which no row above has."""
    start = rows.rfind(b"\n", 0, -1) + 1
    last = rows[start:]
    if last.count(b'"') % 2 or not start or not TOTAL.search(last.decode(errors="replace")):
        return None
    cells = [cell.strip() for cell in next(dialect.records(last)).texts() if cell.strip()]
    words = [cell for cell in cells if not is_number(cell)]
    is_totals = len(words) == 1 < len(cells) and TOTAL.fullmatch(words[0])
    return start if is_totals and rows.find(words[0].encode(), 0, start) < 0 else None
