"""Reading delimited text: with Polars where it is provably right, else record by record."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace

from ftops.columns.batch import Batch
from ftops.columns.ledger import Fault, Place
from ftops.columns.schema import Column
from ftops.io.csv import fast
from ftops.io.csv.body import Body, body_of, is_row
from ftops.io.csv.dialect import Dialect
from ftops.io.csv.fast import QUOTE
from ftops.io.csv.strict import Record
from ftops.io.parts import NOT_UTF8, Part, first_line, is_utf8
from ftops.io.source import PartOrigin, Reader, Scan
from ftops.libs import np, pl

AFTER_LAST_SEPARATOR = " "  # A column's name is trimmed, so none has this one.
STAND_IN = "\x1f"  # for a separator of several bytes, as Polars takes one


@dataclass(frozen=True)
class CsvReader(Reader):
    dialect: Dialect
    is_regular: bool = False
    """Whether an earlier reading of this part found that Polars parses it rightly."""

    def read(self, origin: PartOrigin) -> Batch:
        bodies = [body_of(segment, self.dialect) for segment in origin.part.segments]
        data = bodies[0].data if len(bodies) == 1 else b"".join(body.data for body in bodies)
        batch = None if any(body.totals_at for body in bodies) else self._read_fast(data, origin)
        batch = self._read_strictly(bodies, origin) if batch is None else batch
        ledger = batch.ledger.counting(header_lines=sum(body.header_lines for body in bodies))
        for body in bodies:
            ledger = ledger.skipping(body.skipped_lines, body.titles)
        return replace(batch, ledger=ledger)

    def as_written(self, origin: PartOrigin) -> Mapping[str, pl.Series]:
        """Read again, which is quicker than holding both text and numbers between passes."""
        batch = self.read(replace(origin, scan=Scan(origin.scan.schema, set_aside=True)))
        by_record = np.searchsorted(batch.records, np.arange(batch.records.max(initial=-1) + 1))
        columns = batch.take(by_record).columns if batch.ledger.faults else batch.columns
        return {name: cells for name, cells in columns.items() if name in origin.scan.spelt}

    def places(self, part: Part) -> Iterator[Place]:
        for segment in part.segments:
            body = body_of(segment, self.dialect)
            top = first_line(segment) + body.lines_above
            for record in self.dialect.records(body.data):
                if is_row(record, self.dialect):
                    text = body.data[record.start : record.end].decode(errors="backslashreplace")
                    yield Place(segment.shown, "line", top + record.line, text.rstrip("\r\n"))

    @property
    def _byte_sep(self) -> str:
        return self.dialect.sep if len(self.dialect.sep.encode()) == 1 else STAND_IN

    def _copies_lines(self, scan: Scan) -> bool:
        return scan.keys is not None and not self.dialect.trailing_sep

    def _read_fast(self, data: bytes, origin: PartOrigin) -> Batch | None:
        dialect, scan, sep, lines = self.dialect, origin.scan, self._byte_sep, None
        if sep != dialect.sep or (sep == " " and b"\t" in data):
            if QUOTE in data or STAND_IN.encode() in data:
                return None
            data = data.replace(b"\t" if sep == " " else dialect.sep.encode(), sep.encode())
        if sep == " " and QUOTE not in data:
            data = fast.single_spaced(data)
        if self.is_regular and (frame := self._parse(data, scan, dialect.trailing_sep)) is not None:
            return Batch(scan.schema, frame.to_dict(), np.arange(frame.height), origin.ledger())
        width = dialect.width + dialect.trailing_sep
        if self._copies_lines(scan):
            lines = fast.whole_lines(data, sep, width)
            rows = None if lines is None else len(lines)
            if lines is not None and sep != dialect.sep:
                lines = lines.str.replace_all(sep, dialect.sep, literal=True)
        else:
            rows = fast.row_count(data, sep, width)
        frame = None if rows is None else self._parse(data, scan, dialect.trailing_sep)
        if frame is None or frame.height != rows or self._has_odd_rows(frame, scan):
            return None
        columns = frame.drop(AFTER_LAST_SEPARATOR, strict=False).to_dict()
        ledger = replace(origin, reader=replace(self, is_regular=True)).ledger()
        return Batch(scan.schema, columns, np.arange(rows), ledger, None, lines, QUOTE not in data)

    def _parse(self, data: bytes, scan: Scan, ends_in_sep: bool = False) -> pl.DataFrame | None:
        schema, only = scan.schema, None
        names = schema.names[: self.dialect.width]
        if self._copies_lines(scan):
            read = [*(scan.keys or ()), *(field.name for field in schema.fields if field.declared)]
            only = sorted({self.dialect.telling_column or 0, *map(schema.position, read)})
        names = (*names, AFTER_LAST_SEPARATOR) if ends_in_sep else names
        attempts: list[Collection[Column]] = [()]
        if scan.numbers and self.dialect.decimal == ".":
            # Should some cell not parse as a float, the step finds out which from the text.
            attempts.insert(0, scan.numbers)
        for numbers in attempts:
            types = {name: pl.Float64 if name in numbers else pl.String for name in names}
            if (frame := fast.parse(data, self._byte_sep, types, only)) is not None:
                return frame
        return None

    def _has_odd_rows(self, frame: pl.DataFrame, scan: Scan) -> bool:
        """Whether a row goes on after a trailing separator, or may repeat the header."""
        after_last = frame.get_column(AFTER_LAST_SEPARATOR, default=None)
        if after_last is not None and after_last.is_not_null().any():
            return True
        header, at = self.dialect.header, self.dialect.telling_column
        if (
            header is None
            or at is None
            or (cells := frame[scan.schema.names[at]]).dtype != pl.String
        ):
            return False
        return bool(
            cells.str.contains(f"(?i)^\\W*{pl.escape_regex(header[at].strip())}\\s*$").any()
        )

    def _read_strictly(self, bodies: list[Body], origin: PartOrigin) -> Batch:
        """Sort the records into good, bad and skipped, and hand the good ones to Polars."""
        dialect, ledger, bare = self.dialect, origin.ledger(), True
        tidied, originals, kept, faults = [], [], list[int](), list[Fault]()
        skipped, sep = list[bytes](), self._byte_sep.encode()
        as_it_stands = self._byte_sep == dialect.sep != " "
        for body in bodies:
            for record in dialect.records(body.data):
                number, text = len(kept) + len(faults), body.data[record.start : record.end]
                if not is_row(record, dialect):
                    skipped.append(text)
                elif reason := self._fault(record, text, body):
                    faults.append(Fault(number, None, reason))
                    if not ledger.set_aside:
                        ledger.with_faults(faults)
                else:
                    plain = (
                        as_it_stands and QUOTE not in text and len(record.cells) == dialect.width
                    )
                    tidied.append(
                        text if plain else _regular_line(record.cells[: dialect.width], sep)
                    )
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
        ledger = ledger.with_faults(faults).skipping(b"".join(skipped).count(b"\n"), skipped)
        return Batch(
            origin.scan.schema, frame.to_dict(), np.array(kept, np.int64), ledger, None, lines, bare
        )

    def _fault(self, record: Record, text: bytes, body: Body) -> str | None:
        if not is_utf8(text):
            return NOT_UTF8
        if record.start == body.totals_at:
            return "the last row looks like a row of totals"
        width, found = self.dialect.width, len(record.cells)
        ends_in_sep = self.dialect.trailing_sep and not (record.cells[-1] or b"").strip()
        if found == width or (found == width + 1 and ends_in_sep):
            return None
        return f"the row has {found} cell{'s' * (found != 1)} where the others have {width}"


def _regular_line(cells: list[bytes | None], sep: bytes) -> bytes:
    """A row that Polars reads as these cells."""
    quoted_cells = (b"" if c is None else b'"%s"' % c.replace(b'"', b'""') for c in cells)
    return sep.join(quoted_cells) + b"\n"
