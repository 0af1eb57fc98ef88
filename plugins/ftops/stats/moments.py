"""Extremes, means and deviations that stay exact at large offsets and extreme magnitudes."""

from __future__ import annotations

from dataclasses import dataclass

from ftops.libs import Array, np
from ftops.stats.blocks import row_blocks


def greater(first: Array, second: Array) -> Array:
    return np.asarray(np.maximum(first, second))


@dataclass(frozen=True)
class Extremes:
    count: Array
    """Values that are not missing. Where there are none, low and high are NaN."""
    low: Array
    high: Array

    @classmethod
    def of(cls, values: Array) -> Extremes:
        count = np.full(len(values), values.shape[1])
        if not values.size:
            return cls(count, np.full(len(values), np.nan), np.full(len(values), np.nan))
        low, high = values.min(axis=1), values.max(axis=1)
        if (gaps := np.isnan(low)).any():
            holed = values[gaps]
            count[gaps] -= np.isnan(holed).sum(axis=1)
            low[gaps], high[gaps] = np.fmin.reduce(holed, axis=1), np.fmax.reduce(holed, axis=1)
        return cls(count, low + 0.0, high + 0.0)

    def __add__(self, other: Extremes) -> Extremes:
        low, high = np.fmin(self.low, other.low), np.fmax(self.high, other.high)
        return Extremes(self.count + other.count, low, high)

    @property
    def magnitude(self) -> Array:
        return greater(abs(self.low), abs(self.high))

    @property
    def unit(self) -> Array:
        """A power of two to divide by, exactly, so that squares neither overflow nor vanish."""
        exponent = np.frexp(np.nan_to_num(self.magnitude))[1]
        return np.asarray(np.ldexp(1.0, np.where(abs(exponent) > 200, exponent - 1, 0)))


@dataclass(frozen=True)
class Moments:
    """The mean is kept as its distance above the least value, which a large offset cannot blur."""

    extremes: Extremes
    above: Array
    """mean − low, in `extremes.unit`."""
    squares: Array
    """The sum of squared deviations from the mean, in that unit."""

    @classmethod
    def of(cls, values: Array) -> Moments:
        extremes = Extremes.of(values)
        unit, (above, squares) = extremes.unit[:, None], np.zeros((2, len(values)))
        low, has_gaps = extremes.low[:, None] / unit, extremes.count < values.shape[1]
        for at in row_blocks(values):
            shifted = (values[at] / unit[at] if (unit[at] != 1).any() else values[at]) - low[at]
            gaps = np.isnan(shifted) if has_gaps[at].any() else slice(0)
            shifted[gaps] = 0
            above[at] = shifted.sum(axis=1) / np.maximum(extremes.count[at], 1)
            shifted -= above[at, None]
            shifted[gaps] = 0
            squares[at] = np.square(shifted, out=shifted).sum(axis=1)
        return cls(extremes, above, squares)

    def __add__(self, other: Moments) -> Moments:
        both = self.extremes + other.extremes
        (first, first_squares), (second, second_squares) = self._within(both), other._within(both)
        weight = other.extremes.count / np.maximum(both.count, 1)
        gap = second - first
        squares = first_squares + second_squares + gap * gap * self.extremes.count * weight
        return Moments(both, first + gap * weight, squares)

    def __getitem__(self, columns: Array) -> Moments:
        own = self.extremes
        extremes = Extremes(own.count[columns], own.low[columns], own.high[columns])
        return Moments(extremes, self.above[columns], self.squares[columns])

    def _within(self, wider: Extremes) -> tuple[Array, Array]:
        """`above` and `squares`, measured from the low and in the unit of a wider range."""
        unit = wider.unit
        ratio = np.minimum(self.extremes.unit, unit) / unit
        lift = np.nan_to_num(self.extremes.low / unit - wider.low / unit)
        return self.above * ratio + lift, self.squares * ratio * ratio

    @property
    def sample_std(self) -> Array:
        """In `extremes.unit`. Exactly 0 for a constant column."""
        return np.asarray(np.sqrt(self.squares / np.maximum(self.extremes.count - 1, 1)))
