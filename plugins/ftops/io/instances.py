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
from ftops.columns.schema import INDICES, TARGET, Schema
from ftops.columns.values import NO_TARGET, as_text, unusable_ids
from ftops.columns.vectors import Vectors, offsets_of
from ftops.errors import quoted
from ftops.io.lines import LineReader, tokens, without_rows
from ftops.io.parts import Part
from ftops.io.pieces import Pieces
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
        schema = SCHEMA.with_fields([replace(source.schema.fields[0], name=TARGET)])
        style = replace(source.style, format="dummy") if source.schema.sparse else source.style
        return replace(source, reader=cls(source.reader, source.schema), schema=schema, style=style)

    def read(self, origin: PartOrigin) -> Batch:
        scan = Scan(self.schema, set_aside=origin.scan.set_aside)
        batch = self.reader.read(replace(origin, scan=scan))
        if self.schema.sparse:
            indices = pl.Series(batch.vectors.indices - 1)
            vectors = Vectors(batch.vectors.lengths, np.arange(len(indices)), items=indices)
        else:
            vectors = Vectors.of_lists(batch.cells(INDICES))
        targets = {TARGET: batch.cells(self.schema.names[0])}
        return Batch(origin.scan.schema, targets, batch.records, batch.ledger, vectors)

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
        heads = Pieces.of_text("\n" + quoted_cells(as_text(batch.cells(TARGET)), self.sep))
        firsts = len(vectors.items) + np.arange(len(batch))
        order = np.insert(vectors.codes, offsets_of(vectors.lengths)[:-1], firsts)
        for number, block in enumerate((items + heads).concatenated(order)):
            file.write((block if number else block[1:]).data)  # No newline above the first row.
        file.write(b"\n")

    def dataset(self, rows: int, lineage: Lineage) -> Dataset:
        return super().dataset(rows, lineage).model_copy(update={"sep": self.sep})
