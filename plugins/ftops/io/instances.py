"""Dummy's instances: a target and the indices of its features, as text or in another format."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import IO

from ftops.artifacts.lineage import Lineage
from ftops.artifacts.manifest import Dataset
from ftops.columns.batch import Batch
from ftops.columns.fields import Field, Vector
from ftops.columns.ledger import Place
from ftops.columns.schema import INDICES, TARGET, VALUES, Schema
from ftops.columns.values import NO_TARGET, as_text, unusable_ids
from ftops.columns.vectors import Vectors
from ftops.errors import quoted
from ftops.io.lines import LineReader, tokens, without_rows
from ftops.io.parts import Part
from ftops.io.pieces import Pieces, write_rows
from ftops.io.sink import Sink, quoted_cells
from ftops.io.source import PartOrigin, Reader, Scan, Source
from ftops.libs import np, pl

SCHEMA = Schema((Field(TARGET),), vector=Vector(0, indexed=True))


@dataclass(frozen=True)
class InstancesReader(LineReader):
    """Reads `target,index,index…`."""

    sep: str = ","

    def parse(self, lines: Batch) -> Batch:
        text, sep = lines.lines, pl.escape_regex(self.sep)
        assert text is not None
        first_cell = rf'^("(?:[^"]|"")*"|.*?)(?:{sep}|$)'
        targets = text.str.extract(first_cell)
        unquoted = targets.str.extract(r'^"(.*)"$').str.replace_all('""', '"', literal=True)
        rest = text.str.replace(first_cell, "").replace("", None)
        words = rest.str.split(self.sep).fill_null(pl.Series([[]], dtype=pl.List(pl.String)))
        cells, rows = tokens(words)
        wrong = np.flatnonzero(cells.cast(pl.UInt32, strict=False).is_null().to_numpy())
        if len(wrong):
            reasons = [f"{quoted(cell)} is not a feature index" for cell in cells.gather(wrong)]
            return self.parse(without_rows(lines, rows[wrong], reasons))
        columns, vectors = (
            {TARGET: unquoted.fill_null(targets)},
            Vectors.of_lists(words.cast(pl.List(pl.Int64))),
        )
        return replace(lines, columns=columns, vector_column=vectors, lines=None)


@dataclass(frozen=True)
class AsInstances(Reader):
    """Instances that were written as libsvm, counted from 1, or with a column of lists."""

    reader: Reader
    schema: Schema

    @classmethod
    def of(cls, source: Source) -> Source:
        given = source.schema
        fields = given.without([INDICES, VALUES]).fields
        fields = (replace(fields[0], name=TARGET), *fields[1:])
        schema = Schema(fields, vector=Vector(0, indexed=True, valued=VALUES in given.names))
        style = replace(source.style, format="dummy") if source.schema.sparse else source.style
        return replace(source, reader=cls(source.reader, source.schema), schema=schema, style=style)

    def read(self, origin: PartOrigin) -> Batch:
        scan = Scan(self.schema, set_aside=origin.scan.set_aside)
        batch = self.reader.read(replace(origin, scan=scan))
        if self.schema.sparse:
            indices = pl.Series(batch.vectors.indices - 1)
            vectors = Vectors(
                batch.vectors.lengths, np.arange(len(indices)), batch.vectors.entries, indices
            )
        else:
            vectors = Vectors.of_lists(batch.cells(INDICES), batch.columns.get(VALUES))
        others = map(batch.cells, self.schema.without([INDICES, VALUES]).names)
        columns = dict(zip(origin.scan.schema.names, others, strict=True))
        return Batch(origin.scan.schema, columns, batch.records, batch.ledger, vectors)

    def places(self, part: Part) -> Iterator[Place]:
        return self.reader.places(part)


@dataclass(frozen=True)
class InstancesSink(Sink):
    sep: str
    format = "dummy"

    @property
    def suffix(self) -> str:
        return ".txt"

    def convert(self, batch: Batch) -> Batch:
        return batch.reject(unusable_ids(batch.cells(TARGET)), lambda _: (TARGET, NO_TARGET))

    def write(self, batch: Batch, file: IO[bytes]) -> None:
        if not len(batch):
            return
        vectors = batch.vectors
        assert vectors.items is not None
        if vectors.items.dtype == pl.String:
            items = Pieces.of_text(self.sep + quoted_cells(vectors.items, self.sep))
        else:
            items = Pieces.of_numbers(self.sep, vectors.items.to_numpy())
        targets = quoted_cells(as_text(batch.cells(TARGET)), self.sep)
        write_rows(targets, items, vectors.codes, vectors.lengths, file)

    def dataset(self, rows: int, lineage: Lineage) -> Dataset:
        return super().dataset(rows, lineage).model_copy(update={"sep": self.sep})
