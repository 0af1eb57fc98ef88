"""An opened input: typed columns in parts, whatever its format."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ftops.artifacts.lineage import Lineage
from ftops.columns.batch import Batch
from ftops.columns.fields import Vector
from ftops.columns.ledger import Ledger, Place
from ftops.columns.schema import Column, Schema
from ftops.engines.table import Context, Table
from ftops.errors import InputError
from ftops.io.parts import Part, with_line_numbers
from ftops.libs import pl
from ftops.options import FitOptions

ADVICE = 'Fix the row, or pass on_bad_rows="set-aside" to go on without it.'


@dataclass(frozen=True)
class Expectation:
    """What a job knows about its input before opening it."""

    header_names: Collection[str] = ()
    column_numbers: Collection[int] = ()
    """Of columns that must exist, even if they are empty."""
    no_header: bool = False
    """Whether the model's training data had none."""
    numbers: Collection[int] = ()
    """The positions of the columns that the model reads as numbers."""
    instances: bool = False
    sample: bool = False
    """Whether some rows from all over the input will do, so that opening it takes bounded time."""


@dataclass(frozen=True)
class Style:
    """How an input was written, which its output follows unless told otherwise."""

    format: str
    sep: str = ","
    decimal: str = "."
    spellings: tuple[str, ...] = ()
    """The header as it was written."""
    arrow_schema: Any = None
    """Of typed input, with the metadata that pandas or Spark left."""


@dataclass(frozen=True)
class Scan:
    """What a job wants of each part."""

    schema: Schema
    """The source's columns in their order, perhaps under a model's names."""
    numbers: Collection[Column] = ()
    """Columns that may be parsed as numbers at once."""
    spelt: Collection[Column] = ()
    """Those of them whose text will be asked for later."""
    keys: Collection[Column] | None = None
    """For a job that only copies rows: the columns that it reads. Each row's text is kept."""
    set_aside: bool = False
    idle: frozenset[str] = frozenset()
    """Columns that a reader may leave out, as no step reads them."""


class Reader(ABC):
    advice = ADVICE
    reads_columns_apart = False
    """Whether a column that is left out costs nothing."""

    @abstractmethod
    def read(self, origin: PartOrigin) -> Batch: ...

    @abstractmethod
    def places(self, part: Part) -> Iterator[Place]:
        """Where each record of a part is."""

    def as_written(self, origin: PartOrigin) -> Mapping[str, pl.Series]:
        return {}


@dataclass(frozen=True)
class PartOrigin:
    reader: Reader
    own_schema: Schema
    """The columns as the input names them."""
    scan: Scan
    part: Part

    def read(self) -> Batch:
        return self.reader.read(self).checked()

    def ledger(self) -> Ledger:
        part = self.part
        return Ledger(self, part.number, part.share, self.scan.set_aside, advice=self.reader.advice)

    def places(self) -> Iterator[Place]:
        return self.reader.places(self.part)

    def label(self, column: Column) -> str:
        if isinstance(column, str) and column in self.scan.schema.positions:
            column = self.own_schema.names[self.scan.schema.positions[column]]
        return self.own_schema.label(column)

    def idle_columns(self, names: Collection[str]) -> Mapping[str, pl.Series]:
        """Some that were left out, with a cell for each record."""
        others = frozenset(self.scan.schema.names).difference(names)
        return self.reader.read(replace(self, scan=replace(self.scan, idle=others))).columns

    def as_written(self) -> Mapping[str, pl.Series]:
        return self.reader.as_written(self) if self.scan.spelt else {}


@dataclass(frozen=True)
class Source:
    reader: Reader
    schema: Schema
    parts: list[Part]
    style: Style
    lineage: Lineage = field(default_factory=lambda: Lineage(""))
    around: Callable[[Reader], Reader] | None = None
    """Wraps the reader, to add columns that the files themselves lack."""
    lacking: Mapping[str, str] = field(default_factory=dict)
    """For each column that is not in all files, one that lacks it."""

    @property
    def whole_reader(self) -> Reader:
        return self.around(self.reader) if self.around else self.reader

    def declaring(self, options: FitOptions) -> Source:
        """With the user's `types` and `missing`."""
        schema, missing = self.schema, options.missing
        if schema.vector and (options.types or missing is not None):
            raise InputError("types and missing are for columns of text, Parquet or a frame.")
        fields = dict(zip(schema.names, schema.fields, strict=True))
        for items, type in options.types.items():
            for name in map(str, schema.resolve(map(str.strip, items.split(",")))):
                narrow = type == "number" and fields[name].holds == "float32"
                fields[name] = replace(
                    fields[name], read_as="float32" if narrow else type, declared=True
                )
        for items, texts in missing.items() if isinstance(missing, Mapping) else ():
            for name in map(str, schema.resolve(map(str.strip, items.split(",")))):
                fields[name] = replace(fields[name], missing=texts)
        if isinstance(missing, tuple):
            fields = {name: replace(own, missing=missing) for name, own in fields.items()}
        return replace(self, schema=schema.with_fields(fields.values()))

    def reading_numbers(self, columns: Collection[Column], usual_mark: str = ".") -> Source:
        """Only the columns that are read as numbers can say which decimal mark text has."""
        return self

    def table(self, context: Context, scan: Scan) -> Table[Batch]:
        reader, schema, parts = self.whole_reader, self.schema, self.parts
        if scan.set_aside:
            parts = with_line_numbers(parts, context.engine.each)
        batches = context.engine.parts(parts).map(
            lambda p: PartOrigin(reader, schema, scan, p).read()
        )
        lacking = {scan.schema.names[schema.positions[n]]: f for n, f in self.lacking.items()}
        return Table(batches, scan.schema, context, self.lineage.draws, lacking)


def with_span(table: Table[Batch]) -> Table[Batch]:
    """Find the index base and the width of sparse input."""
    if not table.schema.sparse:
        return table

    def span(batch: Batch) -> tuple[int, int]:
        indices = batch.vectors.indices
        return int(indices.min(initial=1)), int(indices.max(initial=0)) + 1

    table, known = table.cache(), table.schema.span
    base, width = table.parts.reduce("read", span, lambda a, b: (min(a[0], b[0]), max(a[1], b[1])))
    schema = replace(table.schema, vector=Vector(min(base, known.start), max(width, known.stop)))
    return table.map(lambda batch: replace(batch, schema=schema)).with_schema(schema)
