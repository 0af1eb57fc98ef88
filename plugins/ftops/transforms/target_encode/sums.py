"""Labels as integers, whose sums are exact and so the same in any order."""

from __future__ import annotations

import math
from dataclasses import dataclass

from ftops.libs import Array, np

HALF = 32  # bits


@dataclass(frozen=True)
class Labels:
    """What is known of a part's labels, or of all."""

    rows: int
    low: float
    high: float
    at_high: int
    """The rows that have the greatest label."""
    values: frozenset[float]
    """Up to three of the distinct labels."""

    @classmethod
    def of(cls, labels: Array) -> Labels:
        low, high = labels.min(initial=math.inf), labels.max(initial=-math.inf)
        between = labels[(labels > low) & (labels < high)][:1]
        values = frozenset([low, high, *between] if len(labels) else [])
        return cls(len(labels), float(low), float(high), int((labels == high).sum()), values)

    def __add__(self, other: Labels) -> Labels:
        high, values = max(self.high, other.high), sorted(self.values | other.values)
        at_high = sum(own.at_high for own in (self, other) if own.high == high)
        rows, low = self.rows + other.rows, min(self.low, other.low)
        return Labels(rows, low, high, at_high, frozenset(values[:2] + values[-1:]))

    @property
    def is_binary(self) -> bool:
        return len(self.values) <= 2

    @property
    def _packs(self) -> bool:
        """Whether one integer can count both the rows and those of the greater label."""
        return self.is_binary and self.rows < 2 ** (HALF - 1)

    @property
    def _scale(self) -> tuple[int, int]:
        """The exponent of the greatest magnitude, and the bits left to each row of a sum."""
        return math.frexp(max(-self.low, self.high))[1], 62 - self.rows.bit_length()

    def amounts(self, labels: Array) -> list[Array]:
        """What each row adds to the sums of its value."""
        if self._packs:
            return [(labels == self.high).astype(np.int64) << HALF | 1]
        exponent, bits = self._scale
        fine, coarse = np.modf(np.ldexp(labels, bits - exponent))
        pieces = np.ones(len(labels)), coarse, np.rint(np.ldexp(fine, bits))
        return [own.astype(np.int64) for own in pieces]

    def counts_and_means(self, sums: Array) -> tuple[Array, Array]:
        """Of sums whose last axis has those of the `amounts`. The mean of no rows is a label."""
        if self._packs:
            counts = sums[..., 0] & (1 << HALF) - 1
            share = (sums[..., 0] >> HALF) / np.maximum(counts, 1)
            is_plain = (self.low, self.high) == (0, 1)
            return counts, share if is_plain else self.low * (1 - share) + self.high * share
        (exponent, bits), counts = self._scale, sums[..., 0]
        total = sums[..., 1] + np.ldexp(sums[..., 2], -bits)
        return counts, np.ldexp(total / np.maximum(counts, 1), exponent - bits)

    def classes(self, sums: Array) -> tuple[Array, Array]:
        """For a binary label, the rows of the greater one, and the others."""
        counts, means = self.counts_and_means(sums)
        positives = np.rint(counts * (means - self.low) / (self.high - self.low))
        return positives, counts - positives
