"""Formats with one record a line and no fixed width: libsvm and Dummy instances."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator

from ftops.columns.batch import Batch
from ftops.columns.ledger import SHOWN_LINES, Fault, Place
from ftops.io.parts import NOT_UTF8, Part, first_line, is_utf8, read_lines
from ftops.io.source import PartOrigin, Reader
from ftops.libs import Array, np, pl


class LineReader(Reader):
    comment: str | None = None

    def places(self, part: Part) -> Iterator[Place]:
        for segment in part.segments:
            lines = read_lines(segment).decode(errors="backslashreplace").split("\n")
            for number, line in enumerate(lines, first_line(segment)):
                text = line.strip(" \t\r")
                if text and text[0] != self.comment:
                    yield Place(segment.shown, "line", number, text)

    def read(self, origin: PartOrigin) -> Batch:
        data = b"".join(read_lines(segment) for segment in origin.part.segments)
        damaged: set[int] = set()
        if not is_utf8(data):
            damaged = {at for at, line in enumerate(data.split(b"\n")) if not is_utf8(line)}
        text = data.decode(errors="backslashreplace") if damaged else data
        whole = pl.Series([text]).cast(pl.String)
        lines = whole.str.split("\n").explode().str.strip_chars(" \t\r")
        is_record = lines != ""
        if self.comment:
            is_record &= ~lines.str.starts_with(self.comment)
        numbers = np.flatnonzero(is_record.to_numpy())
        bad = np.isin(numbers, list(damaged))
        faults = [Fault(int(record), None, NOT_UTF8) for record in np.flatnonzero(bad)]
        others = lines.head(-1).filter(~is_record.head(-1))  # The data ends in a newline.
        remarks = others.filter(others != "").head(SHOWN_LINES).cast(pl.Binary)
        ledger = origin.ledger().with_faults(faults).skipping(len(others), remarks)
        kept = lines.gather(numbers[~bad])
        return self.parse(Batch(origin.scan.schema, {}, np.flatnonzero(~bad), ledger, lines=kept))

    @abstractmethod
    def parse(self, lines: Batch) -> Batch:
        """Given a batch of nothing but the trimmed lines that hold a record."""


def tokens(lists: pl.Series) -> tuple[pl.Series, Array]:
    """Every item of every list, and the row of each."""
    rows = np.repeat(np.arange(len(lists)), lists.list.len().to_numpy())
    return lists.explode(empty_as_null=False), rows


def without_rows(lines: Batch, rows: Array, reasons: list[str]) -> Batch:
    reason_of = dict(zip(reversed(rows.tolist()), reversed(reasons), strict=True))
    return lines.reject(np.isin(np.arange(len(lines)), rows), lambda row: (None, reason_of[row]))
