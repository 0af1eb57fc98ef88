"""What a step asks of its columns. The runner reads them so, and sets aside rows that fail."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from ftops.artifacts.model_file import saved
from ftops.columns.batch import Batch
from ftops.columns.schema import Column, Schema
from ftops.columns.values import without
from ftops.engines.vocabulary import counted
from ftops.libs import Array, pl
from ftops.monitoring.surveys import ValueCounts


@dataclass(frozen=True)
class Inputs:
    """A batch, and some of its columns in the form that a step works on."""

    batch: Batch

    @property
    def nbytes(self) -> int:
        return self.batch.nbytes

    def numbers(self) -> Array | None:
        """The columns that are watched as numbers, if they are at hand as a matrix."""
        return None

    def value_counts(self) -> ValueCounts | None:
        """Of the columns that are watched as categories."""
        return None


class Reading[In: Inputs](ABC):
    columns: tuple[Column, ...]

    @abstractmethod
    def read(self, batch: Batch) -> In: ...

    @property
    def numeric(self) -> Sequence[Column]:
        """The columns that are read as numbers."""
        return ()

    @property
    def categorical(self) -> Sequence[Column]:
        """The columns whose values are looked up among those of the fit."""
        return ()

    @property
    def parsable(self) -> Sequence[Column]:
        """The numeric columns that a source may parse at once, as their text is not passed on."""
        return self.numeric

    @property
    def keeps_cells(self) -> bool:
        """Whether the step passes cells on as they were, so that their spelling matters."""
        return False

    @property
    def swells(self) -> bool:
        """Whether a row can give far more results than it has bytes."""
        return False

    def sizes(self, batch: Batch) -> Array:
        """For a reading that swells, how many results each row gives."""
        raise NotImplementedError

    @property
    def watched_numbers(self) -> Sequence[Column]:
        return ()

    def watched_values(self, schema: Schema) -> list[str]:
        """The title of each thing that `Inputs.value_counts` counts."""
        return []


@dataclass(frozen=True)
class Values(Inputs):
    values: list[pl.Series]
    """Each column's values in their usual spelling, with null for no value."""

    def value_counts(self) -> ValueCounts:
        return ValueCounts.of([counted(own) for own in self.values], len(self.batch))


@saved("categories")
@dataclass(frozen=True)
class Categories(Reading[Values]):
    """Columns of any type, each cell as one value."""

    columns: tuple[Column, ...]
    gaps: tuple[str, ...] = ()
    """Further texts that mean no value, unless `missing` says otherwise."""

    def read(self, batch: Batch) -> Values:
        values = []
        for column in self.columns:
            own, default = batch.values(column), batch.schema.field(column).missing is None
            values.append(without(own, own.is_in(self.gaps)) if self.gaps and default else own)
        return Values(batch, values)

    def watched_values(self, schema: Schema) -> list[str]:
        return [schema.title(column) for column in self.columns]
