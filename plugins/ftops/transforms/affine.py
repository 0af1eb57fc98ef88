"""Shifting and dividing each column."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property

from ftops.artifacts.model_file import saved
from ftops.libs import Array, np
from ftops.stats.blocks import row_blocks
from ftops.stats.moments import Moments


@saved("affine")
@dataclass(frozen=True)
class Affine:
    """t = (x / unit − origin − offset) / spread, then floor + t · (ceiling − floor).

    The centre is two numbers because one cannot hold the mean of 4e12 + (1, 2, 4). A spread of 0
    marks a constant column, whose t is 0.
    """

    unit: Array
    origin: Array
    offset: Array
    spread: Array
    floor: Array
    ceiling: Array
    clip: Array

    @classmethod
    def of(
        cls,
        *,
        unit: Array,
        spread: Array,
        origin: Array | float = 0.0,
        offset: Array | float = 0.0,
        floor: Array | float = 0.0,
        ceiling: Array | float = 1.0,
        clip: bool = False,
    ) -> Affine:
        given = (unit, origin, offset, spread, floor, ceiling, clip)
        return cls(*(np.broadcast_to(value, len(unit)).copy() for value in given))

    @classmethod
    def standard(cls, moments: Moments, mean: bool = True, std: bool = True) -> Affine:
        unit, low = moments.extremes.unit, moments.extremes.low
        spread = moments.sample_std if std else 1 / unit
        centred = mean | (spread == 0)  # The inverse restores a constant from its origin.
        return cls.of(
            unit=unit, origin=low / unit * centred, offset=moments.above * centred, spread=spread
        )

    @classmethod
    def joined(cls, several: Sequence[Affine]) -> Affine:
        return cls(*(np.concatenate([getattr(a, f.name) for a in several]) for f in fields(cls)))

    @cached_property
    def _shortcuts(self) -> tuple[bool, bool, bool, Array]:
        ranged = bool((self.floor != 0).any() or (self.ceiling != 1).any())
        divisor = np.where(self.spread == 0, np.inf, self.spread)[:, None]
        return bool((self.unit != 1).any()), ranged, bool(self.clip.any()), divisor

    def map(self, values: Array) -> Array:
        scaled, ranged, clipped, divisor = self._shortcuts
        results = np.empty(values.shape)
        for at in row_blocks(values):
            t, x = results[at], values[at] / self.unit[at, None] if scaled else values[at]
            np.subtract(x, self.origin[at, None], out=t)
            t -= self.offset[at, None]
            t /= divisor[at]
            if clipped:
                t[self.clip[at]] = t[self.clip[at]].clip(0, 1)
            if ranged:  # This form is exact at both ends.
                t[:] = self.floor[at, None] * (1 - t) + self.ceiling[at, None] * t
            t += 0.0  # −0.0 becomes 0.0
        return results

    def unmap(self, values: Array) -> Array:
        width = np.where(self.spread == 0, 1, self.ceiling - self.floor)
        t = (values - self.floor[:, None]) / width[:, None]
        shifted = t * self.spread[:, None] + self.offset[:, None] + self.origin[:, None]
        return np.asarray(shifted * self.unit[:, None])
