"""Formats with one record a line and no fixed width: libsvm and Dummy instances."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from ftops.errors import quoted
from ftops.formats.batch import DenseBatch, Fault, Place, Reader, Trail
from ftops.formats.dense import NOT_UTF8
from ftops.formats.parts import Part, first_line, read_lines
from ftops.formats.regular import is_utf8
from ftops.formats.schema import INDICES, LABEL, LINE, TARGET, Schema
from ftops.formats.sparse import COMMENT, QID, SparseBatch, entry_order
from ftops.libs import Array, np, pl

_LIBSVM_LINE = re.compile(rb"\s*[^\s#;]+(?:\s+qid:\S+)?((?:\s+[0-9]+:[^\s:,]+)*+)\s*(?:#.*)?")


def looks_like_libsvm(head: bytes) -> bool:
    lines = [line for line in head.splitlines()[:5000] if line.strip()[:1] not in (b"", b"#")]
    matches = [match for line in lines if (match := _LIBSVM_LINE.fullmatch(line))]
    return len(matches) * 2 >= len(lines) and any(match[1] for match in matches)


class LineReader(Reader):
    comment: str | None = None

    def places(self, part: Part) -> Iterator[Place]:
        for segment in part.segments:
            lines = read_lines(segment).decode(errors="backslashreplace").split("\n")
            for number, line in enumerate(lines, first_line(segment)):
                text = line.strip(" \t\r")
                if text and text[0] != self.comment:
                    yield Place(segment.shown, "line", number, text)

    def lines(self, trail: Trail, data: bytes) -> DenseBatch:
        """The lines that hold a record, trimmed."""
        damaged: set[int] = set()
        if not is_utf8(data):
            damaged = {at for at, line in enumerate(data.split(b"\n")) if not is_utf8(line)}
        whole = pl.Series(LINE, [data.decode(errors="backslashreplace")])
        lines = whole.str.split("\n").explode().str.strip_chars(" \t\r")
        is_record = lines != ""
        if self.comment:
            is_record &= ~lines.str.starts_with(self.comment)
        numbers = np.flatnonzero(is_record.to_numpy())
        bad = np.isin(numbers, list(damaged))
        faults = [Fault(int(record), None, NOT_UTF8) for record in np.flatnonzero(bad)]
        frame = lines.gather(numbers[~bad]).to_frame()
        return DenseBatch(frame, np.flatnonzero(~bad), trail.with_faults(faults))

    def read(self, trail: Trail) -> DenseBatch | SparseBatch:
        data = b"".join(read_lines(segment) for segment in trail.part.segments)
        return self.parse(self.lines(trail, data))

    def parse(self, lines: DenseBatch) -> DenseBatch | SparseBatch:
        raise NotImplementedError


def _tokens(lists: pl.Series) -> tuple[pl.Series, Array]:
    """Every item of every list, and the row of each."""
    rows = np.repeat(np.arange(len(lists)), lists.list.len().to_numpy())
    return lists.explode(empty_as_null=False), rows


def _without_rows(lines: DenseBatch, rows: Array, reasons: list[str]) -> DenseBatch:
    reason_of = dict(zip(reversed(rows.tolist()), reversed(reasons), strict=True))
    return lines.reject(np.isin(np.arange(len(lines)), rows), lambda row: (None, reason_of[row]))


@dataclass(frozen=True)
class LibsvmReader(LineReader):
    schema: Schema
    comment = "#"

    def parse(self, lines: DenseBatch) -> SparseBatch:
        text = lines.frame[LINE]
        extras = [text]
        if text.str.contains("#", literal=True).any():
            extras.append(text.str.extract(r"\s(#.*)").alias(COMMENT))
            text = text.str.replace(r"\s+#.*", "")
        if text.str.contains(r"\t|  ").any():
            text = text.str.replace_all(r"[ \t]+", " ")
        if text.str.contains(" qid:", literal=True).any():
            extras.append(text.str.extract(r"^\S+ (qid:\S+)").alias(QID))
            text = text.str.replace(r"^(\S+) qid:\S+", "${1}")

        words = text.str.split(" ")
        labels = words.list.first().alias(LABEL)
        pairs, rows = _tokens(words.list.slice(1))
        keys, entries = pairs.str.splitn(":", 2).struct.unnest().get_columns()
        indices = keys.cast(pl.Int64, strict=False).fill_null(-1).to_numpy()
        malformed = np.flatnonzero((indices < 0) | (entries == "").fill_null(True).to_numpy())
        if len(malformed):
            reasons = [f"{quoted(pair)} is not index:value" for pair in pairs.gather(malformed)]
            return self.parse(_without_rows(lines, rows[malformed], reasons))
        if len(unlabelled := np.flatnonzero(labels.str.contains(r"^[0-9]+:[^:]+$").to_numpy())):
            reasons = ["the row has no label"] * len(unlabelled)
            return self.parse(_without_rows(lines, unlabelled, reasons))

        same_row = rows[1:] == rows[:-1]
        if (same_row & (indices[1:] <= indices[:-1])).any():
            order = entry_order(rows, indices)
            indices, entries = indices[order], entries.gather(order)
            if len(repeats := np.flatnonzero(same_row & (indices[1:] == indices[:-1]))):
                reasons = [f"index {index} appears twice" for index in indices[repeats]]
                return self.parse(_without_rows(lines, rows[repeats], reasons))
        lengths = np.bincount(rows, minlength=len(lines))
        frame = pl.DataFrame([labels, *extras])
        return SparseBatch(frame, lines.records, lines.trail, lengths, indices, entries)


@dataclass(frozen=True)
class InstancesReader(LineReader):
    """Reads `target,index,index…`."""

    schema: Schema
    sep: str = ","

    def parse(self, lines: DenseBatch) -> DenseBatch:
        text, sep = lines.frame[LINE], f"\\x{ord(self.sep):02x}"
        first_cell = rf'^("(?:[^"]|"")*"|[^{sep}]*){sep}?'
        targets = text.str.extract(first_cell)
        unquoted = targets.str.extract(r'^"(.*)"$').str.replace_all('""', '"', literal=True)
        rest = text.str.replace(first_cell, "").replace("", None)
        words = rest.str.split(self.sep).fill_null(pl.Series([[]], dtype=pl.List(pl.String)))
        cells, rows = _tokens(words)
        wrong = np.flatnonzero(cells.cast(pl.UInt32, strict=False).is_null().to_numpy())
        if len(wrong):
            reasons = [f"{quoted(cell)} is not a feature index" for cell in cells.gather(wrong)]
            return self.parse(_without_rows(lines, rows[wrong], reasons))
        columns = {TARGET: unquoted.fill_null(targets), INDICES: words.cast(pl.List(pl.Int64))}
        return replace(lines, frame=pl.DataFrame(columns))
