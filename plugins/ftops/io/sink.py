"""What writing any format takes. The same rows always give the same bytes."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import IO, ClassVar

from ftops.artifacts.lineage import Lineage
from ftops.artifacts.manifest import Dataset
from ftops.columns.batch import Batch
from ftops.columns.fields import Field
from ftops.columns.inference import Kinds
from ftops.columns.schema import INDICES, VALUES, Column, Schema
from ftops.columns.shapes import Shape
from ftops.columns.vectors import check_fillable, lists
from ftops.libs import np, pl


@dataclass(frozen=True)
class Sink(ABC):
    schema: Schema
    format: ClassVar[str]

    @property
    @abstractmethod
    def suffix(self) -> str: ...

    @property
    def may_reject(self) -> bool:
        """Whether `convert` can find fault with a row that every step took."""
        return self.schema.sparse

    def convert(self, batch: Batch) -> Batch:
        """The batch in the form that this format holds, less any rows that it cannot."""
        return as_columns(batch)

    def kinds(self, batch: Batch) -> Kinds:
        """For a format with types, what each column of text holds, as that decides its type."""
        return {}

    def knowing(self, kinds: Kinds) -> Sink:
        """The sink that writes such columns in the types that hold these kinds."""
        return self

    @abstractmethod
    def write(self, batch: Batch, file: IO[bytes]) -> None: ...

    def places(self, columns: Iterable[Column]) -> dict[Column, int]:
        """Where the columns are in what is written."""
        shift = 1 - self.schema.span.start if self.schema.sparse else 0
        return {column: self.schema.position(column) + shift for column in columns}

    def dataset(self, rows: int, lineage: Lineage) -> Dataset:
        """What a later job needs to know to read this output."""
        schema, places = self.schema, self.places
        shapes: dict[Shape, list[int]] = {}
        for column, at in places(column for column, _ in schema.shapes).items():
            shapes.setdefault(schema.shape(column), []).append(at)
        return Dataset(
            format=self.format,
            instances=schema.indexed,
            columns=[]
            if schema.sparse
            else [*schema.names, *[INDICES] * schema.indexed, *[VALUES] * schema.valued],
            binned=list(places(schema.binned).values()),
            shapes=list(shapes.items()),
            may_be_shaped=schema.may_be_shaped,
            row_labels=[at for at, field in enumerate(schema.fields) if field.row_label],
            base=schema.span.start if schema.sparse else 1,
            width=schema.span.stop,
            rows=rows,
            lineage=lineage,
        )


def as_columns(batch: Batch) -> Batch:
    """Features as a column of lists; any other vectors as a column for each index."""
    schema, span = batch.schema, batch.schema.span
    if schema.indexed:
        columns = {**batch.columns, INDICES: batch.vectors.as_lists()}
        fields = [Field.typed(INDICES, "integer", listed=True)]
        if schema.valued:
            columns[VALUES] = lists(batch.vectors.floats, batch.vectors.lengths)
            fields.append(Field.of(VALUES, columns[VALUES].dtype))
    elif schema.sparse:
        check_fillable(len(span))
        outside = (batch.vectors.indices < span.start) | (batch.vectors.indices >= span.stop)
        reason = f"the output only has columns for indices {span.start} to {span.stop - 1}"
        batch, values = batch.reject_entries(np.flatnonzero(outside), lambda _: reason).numbers(
            span
        )
        fields = [Field.typed(f"f{index}", "number") for index in span]
        filled = (pl.Series(row, nan_to_null=True) for row in values)
        columns = {**batch.columns, **{f.name: own for f, own in zip(fields, filled, strict=True)}}
    else:
        return batch
    return Batch(Schema((*schema.fields, *fields)), columns, batch.records, batch.ledger)


def quoted_cells(cells: pl.Series, sep: str) -> pl.Series:
    # With `::`, a cell that ends in `:` would move the separator.
    needed = cells.str.contains_any([sep, '"', "\n", "\r"]) | cells.str.ends_with(sep[0])
    needed = needed.fill_null(False)
    if not needed.any():
        return cells
    return ('"' + cells.str.replace_all('"', '""', literal=True) + '"').zip_with(needed, cells)


def write_lines(lines: pl.Series, file: IO[bytes]) -> None:
    lines.to_frame().write_csv(file, include_header=False, quote_style="never")
