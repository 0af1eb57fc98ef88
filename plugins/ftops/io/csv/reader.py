"""Reading delimited text: with Polars where it is provably right, else record by record."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice, takewhile

from ftops.columns.batch import Batch
from ftops.columns.ledger import Fault, Place
from ftops.columns.schema import Column
from ftops.errors import InputError, quoted
from ftops.io.csv import fast
from ftops.io.csv.dialect import LONGEST_TITLE, Dialect, texts
from ftops.io.csv.fast import QUOTE
from ftops.io.csv.strict import Record, split_records
from ftops.io.parts import NOT_UTF8, Part, Segment, first_line, is_utf8, read_lines
from ftops.io.source import PartOrigin, Reader, Scan
from ftops.libs import np, pl

AFTER_LAST_SEPARATOR = " "  # A column's name is trimmed, so none has this one.


@dataclass(frozen=True)
class CsvReader(Reader):
    dialect: Dialect
    is_regular: bool = False
    """Whether an earlier reading of this part found that Polars parses it rightly."""

    def read(self, origin: PartOrigin) -> Batch:
        bodies = [self._body(segment)[0] for segment in origin.part.segments]
        data = bodies[0] if len(bodies) == 1 else b"".join(bodies)
        batch = self._read_fast(data, origin)
        return self._read_strictly(origin) if batch is None else batch

    def as_written(self, origin: PartOrigin) -> Mapping[str, pl.Series]:
        """Read again, which is quicker than holding both text and numbers between passes."""
        batch = self.read(replace(origin, scan=Scan(origin.scan.schema, set_aside=True)))
        by_record = np.searchsorted(batch.records, np.arange(batch.records.max(initial=-1) + 1))
        columns = batch.take(by_record).columns if batch.ledger.faults else batch.columns
        return {name: cells for name, cells in columns.items() if name in origin.scan.spelt}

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

    def _copies_lines(self, scan: Scan) -> bool:
        return scan.keys is not None and not self.dialect.trailing_sep

    def _read_fast(self, data: bytes, origin: PartOrigin) -> Batch | None:
        dialect, scan, lines = self.dialect, origin.scan, None
        width = dialect.width + dialect.trailing_sep
        if dialect.sep == " " and QUOTE not in data:
            data = fast.single_spaced(data)
        if self.is_regular and (frame := self._parse(data, scan, dialect.trailing_sep)) is not None:
            return Batch(scan.schema, frame.to_dict(), np.arange(frame.height), origin.ledger())
        if self._copies_lines(scan):
            lines = fast.whole_lines(data, dialect.sep, width)
            rows = None if lines is None else len(lines)
        else:
            rows = fast.row_count(data, dialect.sep, width)
        frame = None if rows is None else self._parse(data, scan, dialect.trailing_sep)
        if frame is None or frame.height != rows or self._has_special_rows(frame):
            return None
        columns = frame.drop(AFTER_LAST_SEPARATOR, strict=False).to_dict()
        ledger = replace(origin, reader=replace(self, is_regular=True)).ledger()
        return Batch(scan.schema, columns, np.arange(rows), ledger, None, lines, QUOTE not in data)

    def _parse(self, data: bytes, scan: Scan, ends_in_sep: bool = False) -> pl.DataFrame | None:
        schema, only = scan.schema, None
        if self._copies_lines(scan):
            declared = [field.name for field in schema.fields if field.declared]
            only = sorted({0, *map(schema.position, [*(scan.keys or ()), *declared])})
        names = (*schema.names, AFTER_LAST_SEPARATOR) if ends_in_sep else schema.names
        attempts: list[Collection[Column]] = [()]
        if scan.numbers and self.dialect.decimal == ".":
            # Should some cell not parse as a float, the step finds out which from the text.
            attempts.insert(0, scan.numbers)
        for numbers in attempts:
            types = {name: pl.Float64 if name in numbers else pl.String for name in names}
            if (frame := fast.parse(data, self.dialect.sep, types, only)) is not None:
                return frame
        return None

    def _has_special_rows(self, frame: pl.DataFrame) -> bool:
        """Whether a row is blank, repeats the header or goes on after a trailing separator."""
        if (
            AFTER_LAST_SEPARATOR in frame.columns
            and frame[AFTER_LAST_SEPARATOR].is_not_null().any()
        ):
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

    def _read_strictly(self, origin: PartOrigin) -> Batch:
        """Sort the records into good, bad and blank, and hand the good ones to Polars."""
        width, sep = self.dialect.width, self.dialect.sep.encode()
        tidied, originals, kept, faults = [], [], list[int](), list[Fault]()
        blank, bare, ledger = 0, True, origin.ledger()
        for segment in origin.part.segments:
            data, _ = self._body(segment)
            for record in self._records(data):
                if not self._is_data(record):
                    blank += self._is_blank(record)
                    continue
                number, text = len(kept) + len(faults), data[record.start : record.end]
                if reason := self._fault(record, text):
                    faults.append(Fault(number, None, reason))
                    if not ledger.set_aside:
                        ledger.with_faults(faults)
                    continue
                plain = QUOTE not in text and sep != b" " and len(record.cells) == width
                tidied.append(text if plain else _regular_line(record.cells[:width], sep))
                originals.append(text)
                kept.append(number)
                bare &= not record.quoted
        frame = self._parse(b"".join(tidied), origin.scan)
        assert frame is not None
        assert frame.height == len(kept)
        lines = None
        if self._copies_lines(origin.scan):
            lines = (
                pl.Series(originals, dtype=pl.Binary).cast(pl.String).str.strip_chars_end("\r\n")
            )
        ledger, records = ledger.with_faults(faults).counting(blank=blank), np.array(kept, np.int64)
        return Batch(origin.scan.schema, frame.to_dict(), records, ledger, None, lines, bare)

    def _fault(self, record: Record, text: bytes) -> str | None:
        if not is_utf8(text):
            return NOT_UTF8
        width, found = self.dialect.width, len(record.cells)
        ends_in_sep = self.dialect.trailing_sep and not (record.cells[-1] or b"").strip()
        if found == width or (found == width + 1 and ends_in_sep):
            return None
        return f"the row has {found} cell{'s' * (found != 1)} where the others have {width}"


def _regular_line(cells: list[bytes | None], sep: bytes) -> bytes:
    """A row that Polars reads as these cells."""
    quoted_cells = (b"" if c is None else b'"%s"' % c.replace(b'"', b'""') for c in cells)
    return sep.join(quoted_cells) + b"\n"


def _folded(name: str) -> str:
    return name.strip().lstrip("\ufeff").casefold()
