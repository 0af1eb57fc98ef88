"""The features of a batch as names."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from ftops.columns.vectors import offsets_of
from ftops.core.reading import Inputs
from ftops.libs import Array, np, pl
from ftops.monitoring.surveys import ValueCounts
from ftops.transforms.categories.coding import Codes
from ftops.transforms.categories.features import SourceColumn
from ftops.transforms.categories.trained_values import HashedValues


@dataclass(frozen=True)
class Keys(Inputs):
    """A batch's features by name."""

    keys: pl.DataFrame
    features: list[Codes]
    is_key: Array
    """For each feature's distinct values in turn, whether it has a name in `keys`."""
    hashed: Mapping[SourceColumn, HashedValues]
    found: Array | None = None
    """Each key's index, or -1."""
    skipped: Array | None = None

    @property
    def nbytes(self) -> int:
        codes = sum(
            own.codes.nbytes + 8 * len(self.batch) * (own.lengths is not None)
            for own in self.features
        )
        return self.batch.nbytes + int(codes + self.keys.estimated_size()) + 17 * len(self.is_key)

    def by_feature(self, for_keys: Array, otherwise: int) -> list[Array]:
        """For each feature, a table from its codes to what is given for their keys."""
        spread = np.full(len(self.is_key), otherwise, for_keys.dtype)
        spread[self.is_key] = for_keys
        return np.split(spread, np.cumsum([own.size for own in self.features], dtype=int))[:-1]

    def value_counts(self) -> ValueCounts | None:
        if not self.features:
            return None
        counts, rows = self.keys["count"].to_numpy(), len(self.batch)
        starts = offsets_of(self.is_key)[offsets_of(np.array([own.size for own in self.features]))]
        empty = rows - np.diff(offsets_of(counts)[starts])
        named = self.by_feature(np.ones(len(counts), bool), False)
        for at, own in enumerate(self.features):
            if own.lengths is not None:
                empty[at] = rows - np.count_nonzero(np.bincount(own.rows()[named[at][own.codes]]))
        return ValueCounts(rows, self.keys, starts, empty, self.found, self.skipped)
