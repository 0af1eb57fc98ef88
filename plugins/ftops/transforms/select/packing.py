"""Select's rows between its passes. Text waits as codes, in a fraction of the memory."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

from ftops.columns.batch import Batch
from ftops.columns.schema import Column
from ftops.libs import Array, np, pl
from ftops.transforms.categories.coding import distinct


@dataclass(frozen=True)
class Packed:
    batch: Batch
    """Without the packed columns."""
    values: Mapping[Column, pl.Series]
    """The distinct cells of each of those."""
    codes: Mapping[Column, Array]

    @classmethod
    def of(cls, batch: Batch, columns: Collection[Column]) -> Packed:
        values, codes = dict[Column, pl.Series](), dict[Column, Array]()
        for name, cells in batch.columns.items():
            if name in columns and cells.dtype == pl.String:
                found, own = distinct(cells)
                values[name] = found + ""  # A copy, which lets go of the batch's buffers.
                codes[name] = own.astype(np.min_scalar_type(len(found)))
        return cls(batch.without(values) if values else batch, values, codes)

    @property
    def nbytes(self) -> int:
        texts = sum(own.estimated_size() + 16 * len(own) for own in self.values.values())
        return self.batch.nbytes + int(texts) + sum(own.nbytes for own in self.codes.values())

    def some_cells(self, column: Column) -> pl.Series:
        """Every cell of the column is among these."""
        return self.values[column] if column in self.values else self.batch.cells(column)

    def mapped(self, column: Column, function: Callable[[pl.Series], pl.Series]) -> pl.Series:
        """A function of each cell, which runs once for equal ones."""
        results = function(self.some_cells(column))
        return results.gather(self.codes[column]) if column in self.codes else results

    def with_rows(self, left: Batch) -> Packed:
        """Given its batch less some rows."""
        if left is self.batch:
            return self
        kept = np.isin(self.batch.records, left.records)
        return Packed(left, self.values, {name: own[kept] for name, own in self.codes.items()})

    def unpacked(self, unwanted: Collection[Column]) -> Batch:
        wanted = (column for column in self.values if column not in unwanted)
        return self.batch.with_cells({c: self.values[c].gather(self.codes[c]) for c in wanted})
