"""Opening delimited text: its dialect, its columns and its parts."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from itertools import islice

from ftops.artifacts.manifest import Dataset
from ftops.columns.fields import Field
from ftops.columns.schema import Column, Schema
from ftops.engines.base import Each
from ftops.errors import InputError
from ftops.io import parts
from ftops.io.csv.cuts import exact_cuts, may_start_in_quotes
from ftops.io.csv.dialect import Dialect, decimal_mark, detect
from ftops.io.csv.reader import CsvReader
from ftops.io.csv.separator import SAMPLE_RECORDS, Row, detect_separator
from ftops.io.csv.strict import split_records
from ftops.io.parts import Part, Segment
from ftops.io.source import Expectation, PartOrigin, Scan, Source, Style
from ftops.options import RunOptions


@dataclass(frozen=True)
class CsvSource(Source):
    sample: list[Row] = field(default_factory=list)
    """The first rows, while the decimal mark is still open."""

    def reading_numbers(self, columns: Collection[Column], usual_mark: str = ".") -> Source:
        reader = self.reader
        assert isinstance(reader, CsvReader)
        if not self.sample:
            return self
        mark = decimal_mark(self.sample, [self.schema.position(column) for column in columns])
        if mark is None and reader.dialect.sep == ";":  # the separator that goes with commas
            mark = decimal_mark(self.sample, range(reader.dialect.width))
        mark = mark or usual_mark
        schema = self.schema.with_fields(replace(own, decimal=mark) for own in self.schema.fields)
        reader = CsvReader(replace(reader.dialect, decimal=mark))
        return replace(self, reader=reader, schema=schema, style=replace(self.style, decimal=mark))


def open_csv(
    files: list[Segment],
    head: bytes,
    options: RunOptions,
    expect: Expectation,
    known: Dataset | None,
    each: Each,
) -> Source:
    dialect, sample = _dialect(head, files[0].shown, options, expect, known)
    cut = _sampled(files, dialect) if expect.sample else _cut(files, dialect, each)
    if dialect.trailing_sep and dialect.header is None:
        # What looks like a separator at the end of each row may be a column that starts out empty.
        wider = replace(dialect, width=dialect.width + 1, trailing_sep=False)
        named = (
            wider.width == len(options.names)
            if options.names
            else dialect.width in expect.column_numbers
        )
        if named or any(each("open", lambda part: _ends_in_a_value(part, wider), cut)):
            dialect = wider
    if options.names and len(options.names) != dialect.width:
        raise InputError(
            f"names has {len(options.names)} names, but {files[0].shown} has {dialect.width} "
            "columns. If that is wrong, pass sep."
        )
    dialect = replace(dialect, decimal=options.decimal or dialect.decimal)
    is_open = options.decimal is None and dialect.decimal == "." and dialect.sep != ","
    names = tuple(options.names or dialect.header or ())
    schema = replace(_schema(dialect, names), named_by_option=bool(names) and not dialect.header)
    style = Style("dense", dialect.sep, dialect.decimal, names)
    return CsvSource(CsvReader(dialect), schema, cut, style, sample=sample if is_open else [])


def header_of(
    head: bytes, shown: str, options: RunOptions, expect: Expectation, known: Dataset | None
) -> tuple[str, ...] | None:
    return _dialect(head, shown, options, expect, known)[0].header


def _dialect(
    head: bytes, shown: str, options: RunOptions, expect: Expectation, known: Dataset | None
) -> tuple[Dialect, list[Row]]:
    if (
        known
        and known.sep
        and options.sep in (None, known.sep)
        and options.header in (None, known.header)
    ):
        records = split_records(head, known.sep.encode(), len(known.columns) or None)
        rows = [record.texts() for record in islice(records, SAMPLE_RECORDS)]
        names = tuple(rows[0]) if known.header else None
        return Dialect(known.sep, len(rows[0]), names, known.decimal, exact=True), rows
    sep, header = options.sep or detect_separator(head, shown), options.header
    dialect, sample = detect(
        head, sep, False if options.names and not header else header, expect, shown
    )
    if (
        options.names
        and header is None
        and [cell.strip() for cell in sample[0]] == list(options.names)
    ):
        return detect(head, sep, True, expect, shown)
    return dialect, sample


def _schema(dialect: Dialect, names: tuple[str, ...] = ()) -> Schema:
    fields = [Field(name, decimal=dialect.decimal) for name in names or [""] * dialect.width]
    return Schema.named(fields) if names else Schema.unnamed(fields)


def _cut(files: list[Segment], dialect: Dialect, each: Each) -> list[Part]:
    size = parts.part_bytes(sum(file.weight for file in files))
    pieces = {file.shown: parts.even_pieces(file, size) for file in files}
    inner = [segment for own in pieces.values() for segment in own[1:]]
    doubts = each("open", lambda segment: may_start_in_quotes(segment, dialect.sep), inner)
    doubted = {segment.shown for segment, doubt in zip(inner, doubts, strict=True) if doubt}
    again = [file for file in files if file.shown in doubted]
    exact = each("open", lambda file: parts.pieces(file, exact_cuts(file, dialect, size)), again)
    pieces |= {file.shown: own for file, own in zip(again, exact, strict=True)}
    return parts.group((segment for own in pieces.values() for segment in own), size)


def _sampled(files: list[Segment], dialect: Dialect) -> list[Part]:
    size, chosen = parts.SAMPLED_PIECE_BYTES, []
    most = -(-parts.SAMPLED_PIECES // len(files))
    for file in files:
        pieces = parts.spread(parts.even_pieces(file, size), most)
        edges = (replace(own, start=at) for own in pieces for at in (own.start, own.end))
        if any(may_start_in_quotes(own, dialect.sep) for own in edges if 0 < own.start < file.end):
            pieces = parts.pieces(file, exact_cuts(file, dialect, size, most))
        chosen += pieces
    return parts.group(chosen, size)


def _ends_in_a_value(part: Part, dialect: Dialect) -> bool:
    schema = _schema(dialect)
    scan = Scan(schema, keys=schema.names[-1:], set_aside=True)
    last = PartOrigin(CsvReader(dialect), schema, scan, part).read().cells(schema.names[-1])
    return bool((last.str.strip_chars() != "").any())
