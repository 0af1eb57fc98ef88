"""Opening delimited text: its dialect, its columns and its parts."""

from __future__ import annotations

from dataclasses import replace

from ftops.artifacts.manifest import Dataset
from ftops.columns.fields import Field
from ftops.columns.schema import Schema
from ftops.engines.base import Each
from ftops.io import parts
from ftops.io.csv.cuts import exact_cuts, may_start_in_quotes
from ftops.io.csv.dialect import Dialect, Hints, detect, texts
from ftops.io.csv.reader import CsvReader
from ftops.io.csv.strict import split_records
from ftops.io.parts import Part, Segment
from ftops.io.source import Expectation, PartOrigin, Scan, Source, Style
from ftops.options import RunOptions


def open_csv(
    files: list[Segment],
    head: bytes,
    options: RunOptions,
    expect: Expectation,
    known: Dataset | None,
    each: Each,
) -> Source:
    dialect = _dialect(head, files[0].shown, options, expect, known)
    cut = _cut(files, dialect, each)
    if dialect.trailing_sep and dialect.header is None:
        # What looks like a separator at the end of each row may be a column that starts out empty.
        wider = replace(dialect, width=dialect.width + 1, trailing_sep=False)
        named = dialect.width in expect.column_numbers
        if named or any(each("open", lambda part: _ends_in_a_value(part, wider), cut)):
            dialect = wider
    style = Style("dense", dialect.sep, dialect.decimal, dialect.header or ())
    return Source(CsvReader(dialect), _schema(dialect), cut, style)


def _dialect(
    head: bytes, shown: str, options: RunOptions, expect: Expectation, known: Dataset | None
) -> Dialect:
    if known and known.sep and options.sep in (None, known.sep) and options.header is None:
        first = texts(next(split_records(head, known.sep.encode(), len(known.columns))))
        header = tuple(first) if known.header else None
        return Dialect(known.sep, len(first), header, known.decimal, keeps_empty_rows=True)
    hints = Hints(
        options.sep,
        options.header,
        options.decimal,
        expect.header_names,
        expect.likely_headerless,
        last_column_is_real=known is not None,
    )
    return detect(head, shown, hints)


def _schema(dialect: Dialect) -> Schema:
    fields = [
        Field(name, decimal=dialect.decimal) for name in dialect.header or [""] * dialect.width
    ]
    return Schema.named(fields) if dialect.header else Schema.unnamed(fields)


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


def _ends_in_a_value(part: Part, dialect: Dialect) -> bool:
    schema = _schema(dialect)
    scan = Scan(schema, keys=schema.names[-1:], set_aside=True)
    last = PartOrigin(CsvReader(dialect), schema, scan, part).read().cells(schema.names[-1])
    return bool((last.str.strip_chars() != "").any())
