"""Transforms that replace each value by a statistic of the training rows that have it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from ftops.artifacts.model_file import saved
from ftops.artifacts.names import CHUNK_NAMES, NameList
from ftops.artifacts.paths import Storage
from ftops.columns.batch import Batch
from ftops.columns.schema import Column, Schema
from ftops.core.step import Results, RowFunction
from ftops.engines.resources import on_threads
from ftops.engines.table import Table
from ftops.libs import Array, np, pl
from ftops.monitoring.surveys import ValueCounts
from ftops.transforms.categories.encoder import Encoder
from ftops.transforms.categories.features import SourceColumn
from ftops.transforms.categories.in_place import InPlaceTransform
from ftops.transforms.categories.keys import Keys
from ftops.transforms.categories.model import IndexedModel
from ftops.transforms.categories.naming import GAP
from ftops.transforms.categories.prior_index import scratch_writer


@dataclass(frozen=True)
class ValueKeys(Keys):
    def value_counts(self) -> ValueCounts | None:
        """To a report, a gap is still a gap."""
        present = ~self.keys["name"].str.contains(f"_{GAP}", literal=True).to_numpy()
        is_key = self.is_key.copy()
        is_key[self.is_key] = present
        found = None if self.found is None else self.found[present]
        keys = Keys(self.batch, self.keys.filter(present), self.features, is_key, {}, found)
        return keys.value_counts()


@saved("value-encoder")
@dataclass(frozen=True)
class ValueEncoder(Encoder):
    names_gaps: ClassVar[bool] = True

    def read(self, batch: Batch) -> ValueKeys:
        return ValueKeys(**vars(self.encode_in_place(batch)))


@dataclass(frozen=True)
class StatisticModel(IndexedModel[ValueEncoder]):
    statistics: Array
    """For each name of the index, and then for any other."""

    shapes_values: ClassVar[bool] = True
    exports: ClassVar[str | None] = None

    @property
    def outputs(self) -> Sequence[Column]:
        return [feature.output for feature in self.encoder.features]

    def transform(self, inputs: Keys) -> Results:
        tables = inputs.by_feature(self.statistics[inputs.found], 0)
        pairs = zip(tables, inputs.features, strict=True)
        return [pl.Series(table.take(own.codes)) for table, own in pairs]

    def output_schema(self, schema: Schema) -> Schema:
        is_float = self.statistics.dtype.kind == "f"
        return schema.with_results(self.outputs, "number" if is_float else "integer")

    def row_function(self, schema: Schema) -> RowFunction:
        name_row, find = self.row_namer(schema), self.find_names
        return lambda cells: self.statistics[find([name for (name,) in name_row(cells)])].tolist()


class StatisticTransform(InPlaceTransform):
    counts_rows = True
    extra_keys = ("unseen",)

    def reading(self, schema: Schema, storage: Storage) -> ValueEncoder:
        features = self.features(
            schema, lambda c: replace(SourceColumn.of(c, schema), splits=False)
        )
        names = tuple(sorted(feature.name for feature in features))
        return ValueEncoder(features, names, is_folded=True)


@dataclass(frozen=True)
class Totals:
    """Sums by name, in an order that depends on the names alone."""

    names: pl.Series
    index: NameList
    sums: Array
    """A row for each name, and then one of zeros for any other."""

    @classmethod
    def of(cls, table: Table[Any], function: Callable[[Any], pl.DataFrame]) -> Totals:
        totals = table.parts.sum_by_key("count", function).totals()
        order = totals["name"].hash().to_numpy().argsort()  # Quicker than by text.
        names, unordered = totals["name"].rechunk(), totals.drop("name").to_numpy(order="c")
        del totals
        sums = np.zeros((len(order) + 1, unordered.shape[1]), np.int64)

        def ordered(start: int) -> pl.Series:
            rows = order[start : start + CHUNK_NAMES]
            unordered.take(rows, axis=0, out=sums[start : start + len(rows)], mode="clip")
            return names.gather(rows)

        pieces = on_threads(ordered, range(0, len(order) + 1, CHUNK_NAMES))
        in_order = pl.concat(pieces)
        return cls(in_order, scratch_writer(table.context).all(in_order, on_threads), sums)
