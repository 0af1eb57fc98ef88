"""Dealing the rows of a fit into folds of equal size and, for a binary label, equal balance."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ftops.columns.vectors import offsets_of
from ftops.libs import Array, np
from ftops.sampling.draws import shuffled
from ftops.transforms.target_encode.sums import Labels


@dataclass(frozen=True)
class Folds:
    count: int
    key: int
    positive: float
    """The label that is dealt first, or NaN."""
    starts: Array
    """For those rows and then the others: how many come before each part, and how many in all."""

    @classmethod
    def of(cls, count: int, key: int, parts: Sequence[Labels], whole: Labels) -> Folds:
        positive = whole.high if whole.is_binary else np.nan
        firsts = np.array([own.at_high * (own.high == positive) for own in parts])
        others = np.array([own.rows for own in parts]) - firsts
        return cls(count, key, positive, np.array([offsets_of(firsts), offsets_of(others)]))

    def of_rows(self, part: int, labels: Array) -> Array:
        folds, dealt = np.empty(len(labels), np.int64), 0
        is_first = labels == self.positive
        for starts, rows in zip(self.starts, (is_first, ~is_first), strict=True):
            ordinals = np.arange(starts[part], starts[part + 1])
            sizes, keys = (
                np.full(len(ordinals), starts[-1]),
                np.full(len(ordinals), self.key, np.uint64),
            )
            folds[rows] = (dealt + shuffled(ordinals, sizes, keys)) % self.count
            dealt += starts[-1]
        return folds
