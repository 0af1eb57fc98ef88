"""Reading delimited text: with Polars where it is provably right, else record by record."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, takewhile

from ftops import limits
from ftops.artifacts.paths import File, read_range
from ftops.errors import InputError, Misjudged, quoted
from ftops.formats import regular
from ftops.formats.batch import DenseBatch, Fault, Place, Reader, Trail
from ftops.formats.dialect import LONGEST_TITLE, Dialect, texts
from ftops.formats.parts import Part, Segment, first_line, read_lines, too_long
from ftops.formats.records import Record, split_records
from ftops.formats.regular import QUOTE, is_utf8
from ftops.formats.schema import LINE, Column, Schema
from ftops.libs import np, pl

NOT_UTF8 = "the row is not valid text in the stated encoding (UTF-8 unless `encoding` is given)"
SPARE = "\nspare"  # what follows a trailing separator


class CutInsideQuotes(Misjudged):
    """A part ends inside a quoted cell, so its file must be cut again, record by record."""


class LastColumnIsReal(Misjudged):
    """What looked like a trailing separator is a column that starts out empty."""


@dataclass(frozen=True)
class DenseReader(Reader):
    dialect: Dialect
    schema: Schema
    names: tuple[str, ...]
    numeric: frozenset[Column] = frozenset()
    """Columns that will only be used as numbers, and so can be parsed as such at once."""
    key_columns: frozenset[Column] | None = None
    """For a job that only copies rows: read just these columns, and keep each row's text."""
    exactly_cut: bool = False

    @property
    def decimal(self) -> str:
        return self.dialect.decimal

    def read(self, trail: Trail) -> DenseBatch:
        bodies = [self._body(segment)[0] for segment in trail.part.segments]
        data = bodies[0] if len(bodies) == 1 else b"".join(bodies)
        frame = self._parse_regular(data)
        if frame is None:
            return self._parse_carefully(trail)
        return DenseBatch(frame, np.arange(frame.height), trail, bare=QUOTE not in data)

    def places(self, part: Part) -> Iterator[Place]:
        for segment in part.segments:
            data, skipped = self._body(segment)
            top = first_line(segment) + skipped
            for record in self._records(data):
                if self._is_data(record):
                    text = data[record.start : record.end].decode(errors="backslashreplace")
                    yield Place(segment.shown, "line", top + record.line, text.rstrip("\r\n"))

    def _records(self, data: bytes) -> Iterator[Record]:
        width = self.dialect.width + self.dialect.trailing_sep
        return split_records(data, self.dialect.sep.encode(), width)

    def _is_header(self, record: Record) -> bool:
        header = self.dialect.header
        if header is None or len(record.cells) < len(header):
            return False
        if _folded((record.cells[0] or b"").decode(errors="replace")) != _folded(header[0]):
            return False
        cells = [_folded(cell) for cell in texts(record)]
        return cells[: len(header)] == list(map(_folded, header)) and not any(cells[len(header) :])

    def _is_blank(self, record: Record) -> bool:
        return record.blank and not (self.dialect.keeps_empty_rows and len(record.cells) > 1)

    def _is_data(self, record: Record) -> bool:
        return not self._is_blank(record) and not self._is_header(record)

    def _body(self, segment: Segment) -> tuple[bytes, int]:
        """A segment's text below any title and header, and how many lines those took."""
        data = read_lines(segment)
        if segment.start or not (self.dialect.header or self.dialect.title):
            return data, 0
        filled = (record for record in self._records(data) if not record.blank)
        top = list(islice(filled, LONGEST_TITLE + 1))
        if self.dialect.header is None:
            title = takewhile(lambda record: tuple(texts(record)) in self.dialect.title, top)
            end = max((record.end for record in title), default=0)
            return data[end:], data.count(b"\n", 0, end)
        for record in top:
            if self._is_header(record):
                return data[record.end :], data.count(b"\n", 0, record.end)
        if not top:
            return b"", 0
        raise InputError(
            f"{segment.shown} starts with {quoted(', '.join(texts(top[0])))}, but the input's "
            f"header is {quoted(', '.join(self.dialect.header))}. "
            "All files of one input must have the same columns."
        )

    def _parse_regular(self, data: bytes) -> pl.DataFrame | None:
        dialect = self.dialect
        width = dialect.width + dialect.trailing_sep
        if dialect.sep == " " and QUOTE not in data:
            data = regular.single_spaced(data)
        if self.key_columns is not None:
            lines = regular.whole_lines(data, dialect.sep, width)
            if lines is None or (frame := self._parse(data)) is None or frame.height != len(lines):
                return None
            return None if self._has_special_rows(frame) else frame.with_columns(lines.alias(LINE))
        rows = regular.row_count(data, dialect.sep, width)
        frame = None if rows is None else self._parse(data, dialect.trailing_sep)
        if frame is None or frame.height != rows or self._has_special_rows(frame):
            return None
        return frame.drop(SPARE, strict=False)

    def _parse(self, data: bytes, spare_column: bool = False) -> pl.DataFrame | None:
        only = None
        if self.key_columns is not None:
            only = sorted({0, *(self.names.index(str(column)) for column in self.key_columns)})
        # Should some cell not parse as a float, the transform finds out which from the text.
        for numeric in dict.fromkeys([self.numeric if self.decimal == "." else (), ()]):
            names = self.names + (SPARE,) * spare_column
            types = {name: pl.Float64 if name in numeric else pl.String for name in names}
            if (frame := regular.parse(data, self.dialect.sep, types, only)) is not None:
                return frame
        return None

    def _has_special_rows(self, frame: pl.DataFrame) -> bool:
        """Whether a row is blank, repeats the header or goes on after a trailing separator."""
        if SPARE in frame.columns and frame[SPARE].null_count() < frame.height:
            return True
        first = frame.to_series()
        if first.dtype != pl.String:
            may_be_blank = first.null_count() > 0
        else:
            trimmed = first.str.strip_chars(" \t\ufeff").fill_null("")
            may_be_blank = bool((trimmed == "").any())
            if self.dialect.header and (trimmed == self.dialect.header[0].strip()).any():
                return may_be_blank or pl.Float64 not in frame.dtypes
        if not may_be_blank:
            return False
        empty = pl.all().cast(pl.String).str.strip_chars().fill_null("") == ""
        suspects = frame.filter(first.cast(pl.String).str.strip_chars().fill_null("") == "")
        return bool(suspects.select(pl.all_horizontal(empty).any()).item())

    def _parse_carefully(self, trail: Trail) -> DenseBatch:
        """Sort the records into good, bad and blank, and hand the good ones to Polars."""
        width, sep = self.dialect.width, self.dialect.sep.encode()
        tidied, originals, kept, faults = [], [], list[int](), list[Fault]()
        blank, bare = 0, True
        for segment in trail.part.segments:
            data, _ = self._body(segment)
            for record in self._records(data):
                if not self._is_data(record):
                    blank += self._is_blank(record)
                    continue
                if record.open_quote and segment.end < segment.file.size and not self.exactly_cut:
                    raise CutInsideQuotes
                number, text = len(kept) + len(faults), data[record.start : record.end]
                if reason := self._fault(record, text):
                    faults.append(Fault(number, None, reason))
                    if not trail.set_aside:
                        trail.with_faults(faults)
                    continue
                plain = QUOTE not in text and sep != b" " and len(record.cells) == width
                tidied.append(text if plain else _regular_line(record.cells[:width], sep))
                originals.append(text)
                kept.append(number)
                bare &= not record.quoted
        frame = self._parse(b"".join(tidied))
        assert frame is not None
        assert frame.height == len(kept)
        if self.key_columns is not None:
            lines = (
                pl.Series(LINE, originals, pl.Binary).cast(pl.String).str.strip_chars_end("\r\n")
            )
            frame = frame.with_columns(lines)
        trail = replace(trail.with_faults(faults), blank=blank)
        return DenseBatch(frame, np.array(kept, np.int64), trail, bare)

    def _fault(self, record: Record, text: bytes) -> str | None:
        if not is_utf8(text):
            return NOT_UTF8
        width, found = self.dialect.width, len(record.cells)
        if found == width + 1 and self.dialect.trailing_sep:
            if not (record.cells[-1] or b"").strip():
                return None
            if self.dialect.header is None:
                raise LastColumnIsReal
        if found == width:
            return None
        return f"the row has {found} cell{'s' * (found != 1)} where the others have {width}"


def _regular_line(cells: list[bytes | None], sep: bytes) -> bytes:
    """A row that Polars reads as these cells."""
    quoted_cells = (b"" if c is None else b'"%s"' % c.replace(b'"', b'""') for c in cells)
    return sep.join(quoted_cells) + b"\n"


def _folded(name: str) -> str:
    return name.strip().lstrip("\ufeff").casefold()


def exact_cuts(file: File, shown: str, dialect: Dialect, part_bytes: int) -> list[int]:
    """Cuts that fall between records, for a file whose quoted cells hold newlines."""
    cuts = [0]
    while file.size - cuts[-1] > part_bytes:
        end = min(cuts[-1] + part_bytes + limits.RECORD_BYTES, file.size)
        data = read_range(file.path, cuts[-1], end)
        data = data + b"\n" if end == file.size else data[: data.rfind(b"\n") + 1]
        records = split_records(data, dialect.sep.encode(), dialect.width + dialect.trailing_sep)
        cut = next((record.end for record in records if record.end >= part_bytes), None)
        if cut is None:
            raise too_long(shown)
        cuts.append(min(cuts[-1] + cut, file.size))
    return cuts if cuts[-1] == file.size else [*cuts, file.size]
