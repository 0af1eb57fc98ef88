"""Several sources as one, with their columns matched by name."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

from ftops.artifacts.lineage import Lineage
from ftops.columns.batch import Batch
from ftops.columns.fields import Field
from ftops.columns.ledger import Place
from ftops.columns.schema import Column, Schema
from ftops.columns.shapes import of_all_rows
from ftops.errors import InputError
from ftops.io.arrow import common_schema, polars_type, to_polars, widened
from ftops.io.parts import Part
from ftops.io.source import PartOrigin, Reader, Source, Style
from ftops.libs import pa, pl


@dataclass(frozen=True)
class Member:
    reader: Reader
    schema: Schema
    positions: tuple[int, ...]
    """Of its columns, among those of all."""
    has_same_sep: bool


@dataclass(frozen=True)
class CombinedReader(Reader):
    members: tuple[Member, ...]
    ends: tuple[int, ...]
    """How many parts there are up to the end of each member."""
    types: Any
    """An Arrow schema. None for sparse vectors."""

    def _member(self, part: Part) -> Member:
        return self.members[bisect_right(self.ends, part.number)]

    def places(self, part: Part) -> Iterator[Place]:
        return self._member(part).reader.places(part)

    def read(self, origin: PartOrigin) -> Batch:
        member, scan = self._member(origin.part), origin.scan
        schema = scan.schema
        if self.types is None:
            return member.reader.read(replace(origin, reader=member.reader))
        own = replace(schema, fields=tuple(schema.fields[at] for at in member.positions))
        is_alike = own.names == schema.names and member.has_same_sep
        scan = replace(scan, schema=own, keys=scan.keys if is_alike else None)
        batch = member.reader.read(PartOrigin(member.reader, member.schema, scan, origin.part))
        columns, shown = dict(batch.columns), origin.part.segments[0].shown
        for name, field in zip(schema.names, self.types, strict=True):
            dtype = polars_type(field.type)
            if name not in own.positions:
                columns[name] = pl.repeat(None, len(batch), dtype=dtype, eager=True)
            elif name in columns and name not in scan.numbers and columns[name].dtype != dtype:
                columns[name] = to_polars(widened(columns[name].to_arrow(), field, shown))
        return replace(batch, schema=schema, columns=columns, bare=batch.bare and is_alike)


@dataclass(frozen=True)
class Combined(Source):
    sources: Sequence[Source] = ()

    def reading_numbers(self, columns: Collection[Column], usual_mark: str = ".") -> Source:
        if self.style.format != "dense":
            return self

        def decided(mark: str) -> list[Source]:
            return [
                own.reading_numbers([n for c in columns if (n := own.schema.find(str(c)))], mark)
                for own in self.sources
            ]

        # A file that shows no decimal mark takes that of the others.
        shown = (own.style.decimal for own in decided(".") if own.style.decimal == ",")
        first, *others = sources = decided(next(shown, usual_mark))
        for other in (own for own in others if own.style.decimal != first.style.decimal):
            raise InputError(f"{_shown(first)} and {_shown(other)} differ in their decimal mark.")
        fields = (replace(own, decimal=first.style.decimal) for own in self.schema.fields)
        again = combined(sources)
        return replace(
            self, reader=again.reader, style=again.style, schema=self.schema.with_fields(fields)
        )


def _shown(source: Source) -> str:
    return source.parts[0].segments[0].shown.rstrip(",")


def _kind(source: Source) -> str:
    if source.style.format == "dense" and not source.schema.header:
        return f"text with {len(source.schema.features)} columns and no header"
    kind = {"dense": "text with a header", "parquet": "typed"}.get(source.style.format)
    return "Dummy instances" if source.schema.indexed else kind or source.style.format


def combined(sources: Sequence[Source]) -> Source:
    first = sources[0]
    if len(sources) == 1:
        return first
    for other in sources:
        if _kind(other) != _kind(first) or (first.schema.vector and other.style != first.style):
            raise InputError(
                f"{_shown(first)} is {_kind(first)}, but {_shown(other)} is {_kind(other)}. "
                "All paths of one input must be of one kind."
            )
    schema, style = _all_columns(sources)
    members = tuple(
        Member(
            own.whole_reader,
            own.schema,
            tuple(schema.positions[str(schema.find(name))] for name in own.schema.names),
            own.style.sep == style.sep,
        )
        for own in sources
    )
    types = None if schema.vector else _types(sources, members, schema)
    if types is not None and style.format == "parquet":
        schema = schema.with_fields(
            replace(Field.of(own.name, polars_type(arrow.type)), row_label=own.row_label)
            for own, arrow in zip(schema.fields, types, strict=True)
        )
        stored = pa.schema(list(types)[: len(style.spellings)], types.metadata)
        style = replace(style, arrow_schema=stored)
    reader = CombinedReader(members, tuple(accumulate(len(own.parts) for own in sources)), types)
    lineage, lacking = Lineage.of_all([own.lineage for own in sources]), _lacking(sources, schema)
    return Combined(reader, schema, _parts(sources), style, lineage, None, lacking, sources)


def _parts(sources: Sequence[Source]) -> list[Part]:
    every = [part for own in sources for part in own.parts]
    weights = [sum(segment.weight for segment in part.segments) for part in every]
    total = sum(weights) or 1
    return [replace(part, number=n, share=weights[n] / total) for n, part in enumerate(every)]


def _lacking(sources: Sequence[Source], schema: Schema) -> dict[str, str]:
    lacking: dict[str, str] = {}
    for source in sources:
        for name in schema.names:
            own = source.schema.find(name)
            if shown := source.lacking.get(own) if own else _shown(source):
                lacking.setdefault(name, shown)
    return lacking


def _as_in(schema: Schema, column: Column) -> Column:
    """Names may differ in their letter case."""
    return (schema.find(column) or column) if isinstance(column, str) else column


def _all_columns(sources: Sequence[Source]) -> tuple[Schema, Style]:
    """Those of the files in the order in which they appear, and then those of folders."""
    first, spellings = sources[0], list[str]()
    schema = replace(first.schema, fields=())
    for own in sources:
        pairs = zip(own.schema.fields, own.style.spellings, strict=False)
        new = [pair for pair in pairs if not schema.find(pair[0].name)]
        schema = schema.with_fields(field for field, _ in new)
        spellings += [spelling for _, spelling in new]
    for own in sources:
        schema = schema.with_fields(f for f in own.schema.fields if not schema.find(f.name))

    shaped = dict.fromkeys(_as_in(schema, c) for own in sources for c, _ in own.schema.shapes)
    shapes = {
        column: of_all_rows(own.schema.shape(_as_in(own.schema, column)) for own in sources)
        for column in shaped
    }
    schema = replace(schema, may_be_shaped=any(own.schema.may_be_shaped for own in sources))
    if schema.vector:
        spans = [own.schema.span for own in sources]
        base, width = min(own.start for own in spans), max(own.stop for own in spans)
        schema = replace(schema, vector=replace(schema.vector, base=base, width=width))
    return schema.with_shapes(shapes), replace(first.style, spellings=tuple(spellings))


def _types(sources: Sequence[Source], members: Sequence[Member], schema: Schema) -> Any:
    def types_of(source: Source, member: Member) -> Any:
        stored = source.style.arrow_schema or pa.schema([])
        plain = (
            pa.field("", pa.int64() if own.holds == "integer" else pa.large_string())
            for own in source.schema.fields[len(stored) :]
        )
        pairs = zip([*stored, *plain], member.positions, strict=True)
        return pa.schema([own.with_name(schema.names[at]) for own, at in pairs], stored.metadata)

    common = common_schema(list(map(types_of, sources, members, strict=True)), _shown(sources[0]))
    return pa.schema(map(common.field, schema.names), common.metadata)
