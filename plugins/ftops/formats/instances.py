"""A batch of Dummy's output: a target and a list of features for each row."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Self

from ftops.formats.batch import Batch, DenseBatch
from ftops.formats.schema import TARGET
from ftops.formats.sparse import offsets_of, ranges
from ftops.libs import Array, np, pl


@dataclass(frozen=True, kw_only=True)
class Instances(DenseBatch):
    """The frame holds the target. Rows point into `items`, so each is formatted only once."""

    lengths: Array
    codes: Array
    items: pl.Series
    """Feature indices or, after an inverse, feature names."""

    @classmethod
    def of(
        cls, source: Batch, targets: pl.Series, lengths: Array, codes: Array, items: pl.Series
    ) -> Self:
        frame = targets.to_frame(TARGET)
        return cls(frame, source.records, source.trail, lengths=lengths, codes=codes, items=items)

    @property
    def targets(self) -> pl.Series:
        return self.cells(TARGET)

    def flat(self) -> pl.Series:
        return self.items.gather(self.codes)

    def indices(self) -> Array:
        return np.asarray(self.items.cast(pl.Int64).fill_null(-1).to_numpy()[self.codes])

    def take(self, rows: Array) -> Self:
        codes = self.codes[ranges(offsets_of(self.lengths)[rows], self.lengths[rows])]
        return replace(super().take(rows), lengths=self.lengths[rows], codes=codes)
