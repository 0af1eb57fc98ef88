"""The features of a batch as names, and then as rows of indices."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from ftops.columns.vectors import Vectors, offsets_of
from ftops.core.reading import Inputs
from ftops.libs import Array, np, pl
from ftops.monitoring.surveys import ValueCounts
from ftops.transforms.categories.coding import Codes
from ftops.transforms.categories.features import SourceColumn
from ftops.transforms.categories.trained_values import HashedValues

NO_INDEX = 2**32 - 1  # Sorts after every index.


@dataclass(frozen=True)
class Keys(Inputs):
    """A batch's features by name. The batch itself is down to its target."""

    keys: pl.DataFrame
    features: list[Codes]
    is_key: Array
    """For each feature's distinct values in turn, whether it has a name in `keys`."""
    hashed: Mapping[SourceColumn, HashedValues]
    found: Array | None = None
    """Each key's index, or -1."""

    @property
    def nbytes(self) -> int:
        codes = sum(
            own.codes.nbytes + 8 * len(self.batch) * (own.lengths is not None)
            for own in self.features
        )
        return self.batch.nbytes + int(codes + self.keys.estimated_size()) + 17 * len(self.is_key)

    def _by_feature(self, for_keys: Array, otherwise: int) -> list[Array]:
        spread = np.full(len(self.is_key), otherwise, for_keys.dtype)
        spread[self.is_key] = for_keys
        return np.split(spread, np.cumsum([own.size for own in self.features])[:-1])

    def vectors(self) -> Vectors:
        assert self.found is not None
        items, ranks = np.unique(self.found, return_inverse=True)
        unseen = int(len(items) > 0 and items[0] < 0)
        tables = self._by_feature((ranks - unseen).astype(np.uint32), NO_INDEX)
        codes, lengths = self._rows(list(zip(tables, self.features, strict=True)))
        return Vectors(lengths, codes, items=pl.Series(items[unseen:]))

    def _rows(self, tables: list[tuple[Array, Codes]]) -> tuple[Array, Array]:
        singles = [(table, own) for table, own in tables if own.lengths is None]
        matrix = np.empty((len(singles), len(self.batch)), np.uint32)
        for row, (table, own) in zip(matrix, singles, strict=True):
            table.take(own.codes, out=row, mode="clip")
        lengths = (matrix != NO_INDEX).sum(axis=0, dtype=np.int32)
        matrix = np.ascontiguousarray(matrix.T)
        matrix.sort(axis=1)
        flat = matrix[matrix != NO_INDEX]
        if len(singles) == len(tables):
            return flat, lengths
        pairs = [np.repeat(np.arange(len(lengths)), lengths) << 32 | flat]
        for table, own in tables:
            if own.lengths is not None:
                found = table[own.codes]
                pairs.append((own.rows() << 32 | found)[found != NO_INDEX])
        ordered = np.sort(np.concatenate(pairs))
        ordered = ordered[np.diff(ordered, prepend=-1) != 0]  # Two values can share a bucket.
        return ordered.astype(np.uint32), np.bincount(ordered >> 32, minlength=len(lengths))

    def value_counts(self) -> ValueCounts:
        counts, rows = self.keys["count"].to_numpy(), len(self.batch)
        starts = offsets_of(self.is_key)[offsets_of(np.array([own.size for own in self.features]))]
        empty = rows - np.diff(offsets_of(counts)[starts])
        named = self._by_feature(np.ones(len(counts), bool), False)
        for at, own in enumerate(self.features):
            if own.lengths is not None:
                empty[at] = rows - np.count_nonzero(np.bincount(own.rows()[named[at][own.codes]]))
        return ValueCounts(rows, self.keys, starts, empty, self.found)
