"""From Categorify's ids back to values. The ids of missing and of rare values both give a gap."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from ftops.columns.batch import Batch
from ftops.columns.fields import Field
from ftops.columns.schema import Column, Schema
from ftops.columns.shapes import Shape
from ftops.columns.values import as_text, to_declared
from ftops.columns.vectors import lists
from ftops.core.reading import Inputs, Reading
from ftops.core.step import Results, Step
from ftops.engines.lookup import Lookup
from ftops.errors import quoted
from ftops.libs import Array, np, pl
from ftops.transforms.categories.naming import Namer, unescaped
from ftops.transforms.categories.numbering import FIRST_ID, MISSING, Numbering


@dataclass(frozen=True)
class CheckedIds(Inputs):
    ids: list[tuple[Array, Array]]
    """For each column, its ids, and how many each row has."""


@dataclass(frozen=True)
class Ids(Reading[CheckedIds]):
    namers: tuple[Namer, ...]
    numbering: Numbering

    @property
    def columns(self) -> tuple[Column, ...]:  # type: ignore[override]
        return tuple(namer.feature.output for namer in self.namers)

    def read(self, batch: Batch) -> CheckedIds:
        found = []
        for feature in (namer.feature for namer in self.namers):
            cells, lengths = batch.cells(feature.output), np.ones(len(batch), np.int64)
            if feature.is_listed:
                split = as_text(cells).cast(pl.String).replace("", None).str.split("|")
                lengths = split.list.len().fill_null(0).to_numpy().astype(np.int64)
                cells = split.explode(empty_as_null=False, keep_nulls=False)
            typed, wrong = to_declared(cells, Field.typed("", "integer"))
            ids = typed.fill_null(MISSING).to_numpy()
            bad = (ids < 0) | (ids >= FIRST_ID + self.numbering.size(feature.name))
            if (bad := bad if wrong is None else bad | wrong.to_numpy()).any():
                rows = np.repeat(np.arange(len(batch)), lengths)[bad]
                return self.read(_without_rows(batch, feature.output, rows))
            found.append((ids, lengths))
        return CheckedIds(batch, found)


def _without_rows(batch: Batch, column: Column, rows: Array) -> Batch:
    cells = as_text(batch.cells(column))
    return batch.reject(
        np.isin(np.arange(len(batch)), rows),
        lambda row: (column, f"{quoted(cells[row])} is not among the model's ids"),
    )


@dataclass(frozen=True)
class Decoding(Step[CheckedIds]):
    ids: Ids
    crosses: tuple[str, ...]
    names: Lookup

    @property
    def reading(self) -> Ids:
        return self.ids

    @property
    def title(self) -> str:
        return "Inverse Categorify"

    @cached_property
    def _values(self) -> list[pl.Series]:
        """For each column, by id."""
        found = []
        for namer, field in zip(self.ids.namers, self._fields, strict=True):
            names = self.names.series().gather(self.ids.numbering.positions(namer.feature.name))
            values = unescaped(namer.values(names)[0])
            typed, wrong = to_declared(values, Field.typed("", field.read_as))
            values = typed if wrong is None else values
            found.append(pl.concat([values.clear(FIRST_ID), values]))
        return found

    @property
    def _fields(self) -> list[Field]:
        features = (namer.feature for namer in self.ids.namers)
        types = {"float32": "number", "other": "text"}
        return [
            Field.typed(
                str(own.output),
                types.get(read_as := own.sources[0].read_as, read_as),  # type: ignore[arg-type]
                own.is_listed,
            )
            for own in features
        ]

    def transform(self, inputs: CheckedIds) -> Results:
        columns = zip(self._fields, self._values, inputs.ids, strict=True)
        return [
            lists(values.gather(ids), lengths) if field.listed else values.gather(ids)
            for field, values, (ids, lengths) in columns
        ]

    def shapes(self, schema: Schema, learned: bool) -> Mapping[Column, Shape]:
        return dict.fromkeys(self.outputs, ())

    def output_schema(self, schema: Schema) -> Schema:
        return schema if schema.sparse else schema.without(self.crosses).with_fields(self._fields)
