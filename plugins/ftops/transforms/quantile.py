"""Quantile: the empirical distribution function, from exact order statistics."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from pydantic import Field

from ftops import limits
from ftops.artifacts.model_file import saved
from ftops.engines.table import Table
from ftops.libs import Array, np, special
from ftops.stats.ranks import order_statistics
from ftops.transforms.numeric import ColumnsTransform, NumericModel, extremes_of, matrices
from ftops.transforms.selection import Numbers, Selection

TAIL = 1e-7


@saved("quantile")
@dataclass(frozen=True)
class QuantileModel(NumericModel):
    """For each column, a row of knots, and the first and last share of the data at each."""

    knots: Array
    first: Array
    last: Array
    normal: bool

    @cached_property
    def curves(self) -> list[Curve]:
        return [Curve.of(*own) for own in zip(self.knots, self.first, self.last, strict=True)]

    def map(self, values: Array) -> Array:
        shares = np.array([curve(row) for curve, row in zip(self.curves, values, strict=True)])
        return special.ndtri(shares.clip(TAIL, 1 - TAIL)) if self.normal else shares

    def unmap(self, values: Array) -> Array:
        if self.normal:
            edge = -special.ndtri(TAIL) - 1e-9
            values = np.where(abs(values) >= edge, values > 0, special.ndtr(values))
        pairs = zip(self.curves, values, strict=True)
        return np.array([np.interp(row, curve.shares, curve.values) for curve, row in pairs])


@dataclass(frozen=True)
class Curve:
    values: Array
    shares: Array

    @classmethod
    def of(cls, knots: Array, first: Array, last: Array) -> Curve:
        """A tied value has three points: where its ranks start, their mean, and where they end."""
        knots, at = np.unique(knots, return_index=True)
        first, last = first[at], last[at]
        middle = (first + last) / 2
        middle[-1], middle[0] = 1, 0
        tied = first < last
        used = np.column_stack([tied, np.ones_like(tied), tied]).ravel()
        return cls(np.repeat(knots, 3)[used], np.column_stack([first, middle, last]).ravel()[used])

    @cached_property
    def _steps(self) -> Array:
        """The values, with each tie's outer points nudged off it."""
        same = np.diff(self.values) == 0
        has_next, has_previous = np.append(same, False), np.append(False, same)
        direction = np.where(has_next, -np.inf, np.inf)
        nudged = np.where(
            has_next != has_previous, np.nextafter(self.values, direction), self.values
        )
        return np.asarray(np.maximum.accumulate(nudged))

    def __call__(self, column: Array) -> Array:
        # np.interp starts each search where the last one ended, so it is far quicker in order.
        order, shares = np.argsort(column), np.empty(len(column))
        shares[order] = np.interp(column[order], self._steps, self.shares)
        return shares if len(self.values) > 1 else np.where(column == column, shares, np.nan)


class Quantile(ColumnsTransform):
    """Replace each value by its rank, as a uniform or a normal variable."""

    distribution: Literal["uniform", "normal"] = Field(
        default="uniform", description="The output's shape."
    )
    quantiles: int = Field(
        default=1000,
        ge=2,
        le=limits.BINS,
        description="How many order statistics to interpolate between.",
    )

    def learn(self, selection: Selection, table: Table[Numbers]) -> QuantileModel:
        counts = extremes_of(table, selection).count
        steps = np.linspace(0, 1, min(self.quantiles, counts.max()))
        ranks = np.rint(np.outer(counts - 1, steps)).astype(np.int64)
        found = order_statistics(matrices(table), counts, list(ranks))
        top = np.maximum(counts - 1, 1)[:, None]
        return QuantileModel(
            selection,
            knots=np.array([ranked.value for ranked in found]),
            first=np.array([ranked.first for ranked in found]) / top,
            last=np.array([ranked.last for ranked in found]) / top,
            normal=self.distribution == "normal",
        )
