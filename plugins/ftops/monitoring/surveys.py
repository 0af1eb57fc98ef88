"""What a step notices as rows pass through it: the stuff of reports, profiles and drift."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

from ftops.artifacts.model_file import saved
from ftops.columns.vectors import offsets_of
from ftops.libs import Array, np, pl
from ftops.stats.moments import Extremes

SAMPLE_VALUES = 600_000
SAMPLE_ROWS = (1_000, 20_000)  # least, most
TOP_VALUES = 256
COMMON_SHARE = 0.01
SPARSE_COLUMNS = 200  # of a vector column, that are watched


@dataclass(frozen=True)
class Drift:
    """How one column differs from the training data."""

    psi: float
    missing: float
    outside: float | None = None
    unseen: float | None = None
    unseen_in_training: float = 0.0
    noise: float = 0.0
    """About the PSI that chance alone can reach at these sample sizes."""

    @property
    def unseen_rise(self) -> float:
        return (self.unseen or 0.0) - self.unseen_in_training


def _stability(expected: Array, actual: Array, *sizes: int) -> tuple[float, float]:
    """The population stability index of two sets of shares, and its noise."""
    smallest = max(min(sizes), 1)
    floor = max(1e-4, 0.5 / smallest)  # An empty bucket counts as half a row.
    p, q = np.maximum(expected, floor), np.maximum(actual, floor)
    return float(((q - p) * np.log(q / p)).sum()), 5 * np.count_nonzero(p > floor) / smallest


@saved("number-profile")
@dataclass(frozen=True)
class NumberProfile:
    low: Array
    high: Array
    deciles: Array
    shares: Array
    """Below the first decile, on it, between it and the next, and so on; last, missing."""
    sampled: int

    def of_columns(self, at: list[int]) -> NumberProfile:
        arrays = self.low, self.high, self.deciles, self.shares
        low, high, deciles, shares = (own[at] for own in arrays)
        return NumberProfile(low, high, deciles, shares, self.sampled)


def sample_rows(rows: int, columns: int, share: float) -> Array:
    """A part's rows for the sample."""
    least, most = SAMPLE_ROWS
    return evenly(rows, math.ceil(share * min(max(SAMPLE_VALUES // max(columns, 1), least), most)))


def evenly(rows: int, wanted: int) -> Array:
    """Some of the rows: spread evenly, but with no fixed period."""
    if wanted >= rows:
        return np.arange(rows)
    steps = np.arange(wanted)
    return ((steps + steps * 0.6180339887 % 1) * (rows / wanted)).astype(np.int64)


def _around(usual: float, ordered: Array) -> Array:
    """In place of nine equal deciles: that value, and the quintiles of each side of it."""
    below, above = (
        side[len(side) * np.arange(1, 5) // 5] if len(side) else np.full(4, usual)
        for side in (ordered[ordered < usual], ordered[ordered > usual])
    )
    return np.concatenate([below, [usual], above])


@dataclass(frozen=True)
class NumberSurvey:
    """Exact counts over all rows, and a sample of the values before and after the step."""

    rows: int
    extremes: Extremes
    outside: Array
    samples: list[tuple[Array, Array]]

    @classmethod
    def of(
        cls, values: Array, before: Array, after: Array, profile: NumberProfile | None
    ) -> NumberSurvey:
        extremes, outside = Extremes.of(values), np.zeros(len(values), np.int64)
        if profile:
            beyond = (extremes.low < profile.low) | (extremes.high > profile.high)
            for at in np.flatnonzero(beyond):
                strays = (values[at] < profile.low[at]) | (values[at] > profile.high[at])
                outside[at] = np.count_nonzero(strays)
        return cls(values.shape[1], extremes, outside, [(before, after)])

    def __add__(self, other: NumberSurvey) -> NumberSurvey:
        return NumberSurvey(
            self.rows + other.rows,
            self.extremes + other.extremes,
            self.outside + other.outside,
            self.samples + other.samples,
        )

    @cached_property
    def before(self) -> Array:
        """Each column's sample, sorted, with NaN last."""
        return np.sort(np.hstack([before for before, _ in self.samples]))

    @cached_property
    def after(self) -> Array:
        return np.sort(np.hstack([after for _, after in self.samples]))

    @cached_property
    def missing(self) -> Array:
        return np.asarray((self.rows - self.extremes.count) / max(self.rows, 1))

    def profile(self) -> NumberProfile:
        present = np.count_nonzero(~np.isnan(self.before), axis=1)
        at = np.outer(present, np.arange(1, 10)) // 10
        padded = np.pad(self.before, ((0, 0), (0, 1)), constant_values=np.nan)
        deciles = np.nan_to_num(np.take_along_axis(padded, at, axis=1))
        for column in np.flatnonzero(deciles[:, 0] == deciles[:, -1]):
            deciles[column] = _around(deciles[column, 0], self.before[column])
        low, high = self.extremes.low, self.extremes.high
        return NumberProfile(low, high, deciles, self.shares(deciles), self.before.shape[1])

    def shares(self, deciles: Array) -> Array:
        size = self.before.shape[1]
        starts = np.zeros((len(deciles), 2 * deciles.shape[1] + 3))
        for row, ordered, edges in zip(starts, self.before, deciles, strict=True):
            row[1:-2:2] = np.searchsorted(ordered, edges)
            row[2:-2:2] = np.searchsorted(ordered, edges, side="right")
            row[-2:] = np.searchsorted(ordered, np.nan), size
        # Equal deciles make one bucket, which the first of them stands for.
        return np.diff(np.maximum.accumulate(starts, axis=1)) / max(size, 1)

    def drift(self, profile: NumberProfile) -> list[Drift]:
        drifts = []
        actual = self.shares(profile.deciles)
        for at, expected in enumerate(profile.shares):
            psi, noise = _stability(expected, actual[at], profile.sampled, self.before.shape[1])
            outside = float(self.outside[at] / max(self.rows, 1))
            missing = float(self.missing[at])
            drifts.append(Drift(psi, missing, outside, noise=noise))
        return drifts


@saved("value-profile")
@dataclass(frozen=True)
class ValueProfile:
    common: tuple[tuple[str, ...], ...]
    shares: tuple[tuple[float, ...], ...]
    """For each feature: its common names, then all others, then rows with none."""
    rows: int
    unseen: tuple[float, ...] = ()
    """For each feature, the share of its training values that got no index."""


@dataclass(frozen=True)
class ValueCounts:
    """The distinct values of some features in one batch."""

    rows: int
    keys: pl.DataFrame
    """`name` and `count`, one feature after another."""
    starts: Array
    """Where each feature's keys start, and then their number."""
    empty: Array
    found: Array | None = None
    """Each key's index, or -1."""
    skipped: Array | None = None
    """For each feature, the values that its `skip_values` took."""

    @classmethod
    def of(cls, columns: list[pl.DataFrame], rows: int) -> ValueCounts:
        """For columns with at most one value in a row."""
        starts = offsets_of(np.array([own.height for own in columns]))
        empty = np.array([rows - own["count"].sum() for own in columns])
        return cls(rows, pl.concat([own.sort("name") for own in columns]), starts, empty)


@dataclass(frozen=True)
class ValueSurvey:
    """Counts for each categorical feature. Those of `top` are exact for its common values."""

    rows: int
    empty: Array
    """Rows that have no value."""
    uses: Array
    unseen: Array
    """Uses that have no index."""
    top: pl.DataFrame
    """feature, name, count."""
    skipped: Array

    @classmethod
    def of(cls, values: ValueCounts) -> ValueSurvey:
        counts, starts = values.keys["count"].to_numpy(), values.starts
        uses = np.diff(offsets_of(counts)[starts])
        lost = counts * (False if values.found is None else values.found < 0)
        # A key's position is below its count in one number, so every processor breaks ties alike.
        ranked = (
            counts[start:end] << 32 | np.arange(start, end) for start, end in pairwise(starts)
        )
        tops = [np.sort(own)[-TOP_VALUES:] & 0xFFFFFFFF for own in ranked]
        top = values.keys[np.concatenate(tops)].select(
            feature=np.repeat(np.arange(len(tops)), [len(own) for own in tops]),
            name=pl.col("name") + "",  # A copy, which lets go of the batch's buffers.
            count="count",
        )
        skipped = np.zeros_like(uses) if values.skipped is None else values.skipped
        return cls(values.rows, values.empty, uses, np.diff(offsets_of(lost)[starts]), top, skipped)

    @cached_property
    def unseen_rates(self) -> list[float]:
        return list((self.unseen / np.maximum(self.uses, 1)).tolist())

    def __add__(self, other: ValueSurvey) -> ValueSurvey:
        top = pl.concat([self.top, other.top])
        return ValueSurvey(
            self.rows + other.rows,
            self.empty + other.empty,
            self.uses + other.uses,
            self.unseen + other.unseen,
            _leaders(top) if top.height > 40 * TOP_VALUES * len(self.uses) else top,
            self.skipped + other.skipped,
        )

    @cached_property
    def leaders(self) -> list[dict[str, int]]:
        """For each feature, its most frequent names, in order, with their counts."""
        counts: list[dict[str, int]] = [{} for _ in self.uses]
        for feature, name, count in _leaders(self.top).iter_rows():
            counts[feature][name] = count
        return counts

    def shares(self, feature: int, names: tuple[str, ...]) -> Array:
        counts = [self.leaders[feature].get(name, 0) for name in names]
        counts += [self.uses[feature] - sum(counts), self.empty[feature]]
        return np.asarray(np.divide(counts, max(self.uses[feature] + self.empty[feature], 1)))

    def profile(self) -> ValueProfile:
        common = tuple(
            tuple(name for name, count in counts.items() if count >= COMMON_SHARE * uses)[:30]
            for counts, uses in zip(self.leaders, self.uses, strict=True)
        )
        shares = tuple(tuple(self.shares(at, names).tolist()) for at, names in enumerate(common))
        return ValueProfile(common, shares, self.rows, tuple(self.unseen_rates))

    def drift(self, profile: ValueProfile) -> list[Drift]:
        drifts = []
        for at, (names, expected) in enumerate(zip(profile.common, profile.shares, strict=True)):
            actual = self.shares(at, names)
            psi, noise = _stability(np.array(expected), actual, profile.rows, self.rows)
            unseen = self.unseen_rates[at], profile.unseen[at] if profile.unseen else 0.0
            drifts.append(Drift(psi, float(actual[-1]), None, *unseen, noise))
        return drifts


def _leaders(top: pl.DataFrame) -> pl.DataFrame:
    summed = top.group_by("feature", "name").agg(pl.col("count").sum())
    ordered = summed.sort("feature", "count", "name", descending=[False, True, False])
    return ordered.filter(pl.int_range(pl.len()).over("feature") < TOP_VALUES)


@saved("profile")
@dataclass(frozen=True)
class Profile:
    """What a model keeps of a step's training data."""

    numbers: NumberProfile | None = None
    values: ValueProfile | None = None


@dataclass(frozen=True)
class Survey:
    """Of one step's input, by the types that it reads."""

    numbers: NumberSurvey | None
    values: ValueSurvey | None
    tally: Array
    """Whatever else the step counts."""

    def __add__(self, other: Survey) -> Survey:
        return Survey(
            self.numbers and other.numbers and self.numbers + other.numbers,
            self.values and other.values and self.values + other.values,
            self.tally + other.tally,
        )

    def profile(self, learned: bool) -> Profile:
        values = self.values.profile() if self.values else None
        if values and not learned:  # What an index that was only read lacks is no baseline.
            values = replace(values, unseen=())
        return Profile(self.numbers.profile() if self.numbers else None, values)


def add_surveys(first: Mapping[int, Survey], second: Mapping[int, Survey]) -> Mapping[int, Survey]:
    """Of two parts, step by step."""
    return {**first, **second, **{n: own + second[n] for n, own in first.items() if n in second}}
