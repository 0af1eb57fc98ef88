"""What Dummy reads of a batch: its features' names, its numbers, and its target."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

from ftops.artifacts.model_file import saved
from ftops.columns.batch import Batch
from ftops.columns.fields import Field
from ftops.columns.labels import is_positive
from ftops.columns.schema import TARGET, Column, Schema
from ftops.columns.values import NO_TARGET, unusable_ids
from ftops.libs import Array, np, pl
from ftops.transforms.categories.encoder import Encoder
from ftops.transforms.categories.features import name_of
from ftops.transforms.categories.keys import Keys
from ftops.transforms.selection import Selection


@dataclass(frozen=True, kw_only=True)
class Instances(Keys):
    """The batch itself is down to its target and the columns that are kept."""

    values: Array
    """A row for each numeric column."""

    @property
    def nbytes(self) -> int:
        return super().nbytes + int(self.values.nbytes)

    def numbers(self) -> Array:
        return self.values


@saved("dummy-encoder")
@dataclass(frozen=True, kw_only=True)
class DummyEncoder(Encoder):
    takes_lists: ClassVar[bool] = True

    target: str
    positive_label: str | None = None
    numbers: tuple[Column, ...] = ()
    keep: tuple[str, ...] = ()
    has_others: bool = False

    @cached_property
    def columns(self) -> tuple[Column, ...]:  # type: ignore[override]
        """The numeric ones come last, even if they are categories too."""
        return (*dict.fromkeys(source.column for source in self.sources), *self.numbers)

    @property
    def numeric(self) -> Sequence[Column]:
        return self.numbers

    @property
    def parsable(self) -> Sequence[Column]:
        as_text = {*self.keep, *(source.column for source in self.sources)}
        return [column for column in self.numbers if column not in as_text]

    @property
    def watched_numbers(self) -> Sequence[Column]:
        return self.numbers

    @property
    def numeric_names(self) -> Sequence[str]:
        return [name_of(column) for column in self.numbers]

    @property
    def others(self) -> list[str | None]:
        """For each feature, the name of its rare and unseen values. Buckets leave none such."""
        return [n.other if self.has_others and not n.feature.buckets else None for n in self.namers]

    @property
    def reserved(self) -> Sequence[str]:
        return [*self.numeric_names, *filter(None, self.others)]

    def maps_target(self, schema: Schema) -> bool:
        return self.positive_label is not None and not schema.field(self.target).row_number

    def target_field(self, schema: Schema) -> Field:
        if self.maps_target(schema):
            return Field.typed(TARGET, "integer")
        return replace(schema.field(self.target), name=TARGET, row_label=False)

    def with_targets(self, batch: Batch) -> Batch:
        """The rows that have one."""
        cells = batch.cells(self.target)
        if self.maps_target(batch.schema):
            cells = self.targets(batch)
        elif batch.schema.field(self.target).missing is not None or cells.dtype.is_float():
            cells = batch.values(self.target)
        return batch.reject(unusable_ids(cells), lambda _: (self.target, NO_TARGET))

    def targets(self, batch: Batch) -> pl.Series:
        cells, field = batch.cells(self.target), batch.schema.field(self.target)
        if self.maps_target(batch.schema):
            return is_positive(cells, field, str(self.positive_label)).cast(pl.Int64)
        # Adding "" copies the text, which lets go of the buffers of the whole parsed part.
        return cells.str.strip_chars() + "" if cells.dtype == pl.String else cells

    def with_numbers(self, batch: Batch) -> tuple[Batch, Array]:
        if not self.numbers:
            return batch, np.zeros((0, len(batch)))
        read = Selection(self.numbers).numbers(batch)
        return batch.with_faults(read.batch.faults_since(batch)), read.values

    def read(self, batch: Batch) -> Instances:
        batch, values = self.with_numbers(batch)
        keys = self.encode(batch)
        if len(keys.batch) < len(batch):
            batch, values = keys.batch, values[:, np.isin(batch.records, keys.batch.records)]
        kept = {name: batch.cells(name) for name in self.keep if name in batch.columns}
        rest = Batch(Schema(()), {TARGET: self.targets(batch), **kept}, batch.records, batch.ledger)
        return Instances(**vars(replace(keys, batch=rest)), values=values)
