"""Power: Box-Cox and Yeo-Johnson, with λ by maximum likelihood on all rows."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

from pydantic import Field

from ftops.artifacts.model_file import saved
from ftops.columns.schema import Schema
from ftops.engines.table import Table
from ftops.errors import InputError
from ftops.libs import Array, np
from ftops.monitoring.surveys import sample_rows
from ftops.stats.moments import Moments
from ftops.transforms.affine import Affine
from ftops.transforms.numeric import ColumnsTransform, NumericModel, extremes_of, matrices
from ftops.transforms.selection import Limit, Numbers, Selection

STENCIL = (-2, -1, 0, 1, 2)
STENCIL_STEP = 0.02  # over the deviation of the logarithms
MOST_ROUNDS = 200


def _box_cox(logs: Array, power: float) -> Array:
    return np.asarray(np.expm1(power * logs) / power) if abs(power) > 1e-290 else logs


def _box_cox_logs(results: Array, power: float) -> Array:
    if abs(power) <= 1e-290:
        return results
    return np.asarray(np.log1p(np.maximum(power * results, -1)) / power)


@saved("power-curve")
@dataclass(frozen=True)
class PowerCurve:
    """One column's transform: Box-Cox of (|x| + shift) / (|anchor| + shift), with x's sign.

    An anchor amid the data changes the result only by a shift and a scale, which standardizing
    removes, and keeps x^λ from overflowing or collapsing to a constant.
    """

    shift: float
    """0 for Box-Cox, 1 for Yeo-Johnson."""
    anchor: float
    power: float = 1.0
    narrow: bool = False
    """Whether the data lie so near the anchor that their differences from it carry the digits."""

    @classmethod
    def textbook(cls, shift: float, power: float = 1.0) -> PowerCurve:
        return cls(shift, 1 - shift, power)

    @property
    def _side(self) -> float:
        return -1.0 if self.anchor < 0 else 1.0

    @property
    def _anchor_log(self) -> float:
        return math.log1p(abs(self.anchor)) if self.shift else math.log(self.anchor)

    def _powers(self) -> tuple[float, float]:
        """On the anchor's side of zero, and on the other."""
        return (2 - self.power, self.power) if self.anchor < 0 else (self.power, 2 - self.power)

    def logs(self, column: Array) -> tuple[Array, Array]:
        """The logarithms of the values on the anchor's side of zero, and of the others."""
        return self._logs(column, self._sides(column))

    def _sides(self, column: Array) -> tuple[Array, Array] | None:
        """The positions on the anchor's side of zero and on the other, if there are any there.

        Positions are several times quicker than a mask that alternates at random.
        """
        across = column > 0 if self.anchor < 0 else column < 0
        return (np.flatnonzero(~across), np.flatnonzero(across)) if across.any() else None

    def _logs(self, column: Array, sides: tuple[Array, Array] | None) -> tuple[Array, Array]:
        column, anchor = -column if self.anchor < 0 else column, abs(self.anchor)
        near, far = (column[sides[0]], -column[sides[1]]) if sides else (column, column[:0])
        if self.narrow:
            return np.log1p((near - anchor) / (anchor + self.shift)), np.log1p(far)
        return (np.log1p(near) if self.shift else np.log(near)) - self._anchor_log, np.log1p(far)

    def _zero_and_scale(self) -> tuple[float, float]:
        """The result for x = 0, and the factor by which the anchor scales results."""
        power, log = self._powers()[0], np.array(-self._anchor_log)
        return float(_box_cox(log, power)), float(np.exp(power * log))

    def from_logs(self, near: Array, far: Array) -> tuple[Array, Array]:
        near_power, far_power = self._powers()
        if len(far):
            zero, scale = self._zero_and_scale()
            far = zero - scale * _box_cox(far, far_power)
        return _box_cox(near, near_power), far

    def map(self, column: Array) -> Array:
        sides = self._sides(column)
        results, far = self.from_logs(*self._logs(column, sides))
        if sides:
            near, results = results, np.empty(len(column))
            results[sides[0]], results[sides[1]] = near, far
        return -results if self.anchor < 0 else results

    def unmap(self, results: Array) -> Array:
        results, (near_power, far_power) = results * self._side, self._powers()
        logs, anchor = _box_cox_logs(results, near_power), abs(self.anchor)
        if self.narrow:
            column = np.expm1(logs) * (anchor + self.shift) + anchor
        else:
            column = (np.expm1 if self.shift else np.exp)(logs + self._anchor_log)
        if self.shift:
            zero, scale = self._zero_and_scale()
            far = -np.expm1(_box_cox_logs((zero - results) / scale, far_power))
            column = np.where(results < zero, far, column)
        return np.asarray(column * self._side)


@saved("power")
@dataclass(frozen=True)
class PowerModel(NumericModel):
    curves: tuple[PowerCurve, ...]
    affine: Affine | None

    def map(self, values: Array) -> Array:
        results = np.empty(values.shape)
        for at, curve in enumerate(self.curves):
            results[at] = curve.map(values[at])
        return self.affine.map(results) if self.affine else results

    def unmap(self, values: Array) -> Array:
        values = self.affine.unmap(values) if self.affine else values
        return np.array([curve.unmap(row) for curve, row in zip(self.curves, values, strict=True)])


@dataclass(frozen=True)
class Trial:
    """Sums from which the likelihood follows, for one column at each of several powers."""

    moments: Moments
    signed_logs: float

    @classmethod
    def of(cls, curve: PowerCurve, powers: Array, column: Array) -> Trial:
        near, far = curve.logs(column[~gaps] if (gaps := np.isnan(column)).any() else column)
        results = np.empty((len(powers), len(near) + len(far)))
        for row, power in zip(results, powers.tolist(), strict=True):
            row[: len(near)], row[len(near) :] = replace(curve, power=power).from_logs(near, far)
        signed_logs = math.copysign(1, curve.anchor) * float(near.sum() - far.sum())
        return cls(Moments.of(results), signed_logs)

    def __add__(self, other: Trial) -> Trial:
        return Trial(self.moments + other.moments, self.signed_logs + other.signed_logs)

    def likelihood(self, powers: Array) -> Array:
        """Per row, less a constant."""
        extremes = self.moments.extremes
        deviation = np.log(self.moments.sample_std) + np.log(extremes.unit)
        return np.asarray((powers - powers[2]) * self.signed_logs / extremes.count - deviation)


@dataclass
class Search:
    """Newton's method within a bracket, on five powers at a time. The likelihood has one peak."""

    curve: PowerCurve
    step: float
    low: float = -math.inf
    high: float = math.inf
    reach: float = 50.0  # steps
    done: bool = False

    @property
    def powers(self) -> Array:
        return np.asarray(self.curve.power + self.step * np.array(STENCIL))

    def advance(self, trial: Trial) -> None:
        power, heights = self.curve.power, trial.likelihood(self.powers)
        if np.isfinite(heights).all():
            slope = np.polynomial.Polynomial.fit(STENCIL, heights, 4, domain=[-1, 1]).deriv()
            if slope(-2) > 0 > slope(2):
                roots = np.asarray(slope.roots(), complex)
                peak = float(roots[abs(roots).argmin()].real)
                self.curve, self.done = replace(self.curve, power=power + peak * self.step), True
                return
            rising, bend = slope(0) > 0, slope.deriv()(0)
            distance = abs(slope(0) / bend) if bend < 0 else math.inf
        else:  # Overflow, which happens only far out.
            rising, distance = power < 1, math.inf
        self.low, self.high = (power, self.high) if rising else (self.low, power)
        guess = power + (1 if rising else -1) * min(distance, self.reach) * self.step
        self.reach *= 2
        if not self.low < guess < self.high:
            guess = (self.low + self.high) / 2
        self.curve = replace(self.curve, power=float(guess))
        self.done = self.high - self.low < 1e-6 * self.step


def _trials(plans: dict[int, tuple[PowerCurve, Array]], values: Array) -> list[Trial]:
    with np.errstate(all="ignore"):
        return [Trial.of(curve, powers, values[at]) for at, (curve, powers) in plans.items()]


def _add_trials(first: list[Trial], second: list[Trial]) -> list[Trial]:
    with np.errstate(all="ignore"):
        return [a + b for a, b in zip(first, second, strict=True)]


def _maximise(searches: list[Search], run: Callable[[Callable[[Array], Any]], list[Trial]]) -> None:
    for _ in range(MOST_ROUNDS):
        plans = {at: (s.curve, s.powers) for at, s in enumerate(searches) if not s.done}
        if not plans:
            return
        for at, trial in zip(plans, run(partial(_trials, plans)), strict=True):
            searches[at].advance(trial)


def _first_search(shift: float, sample: Array, low: float, high: float) -> Search:
    """Start from the logarithm, anchored at the geometric mean if the data keep to one side."""
    if low == high:
        return Search(PowerCurve.textbook(shift), 0, done=True)
    sample = np.append(sample[sample == sample], [low, high])
    curve = PowerCurve.textbook(shift)
    if not low < 0 < high:
        side, least, most = (1, low, high) if high > 0 else (-1, -high, -low)
        edge = PowerCurve(shift, side * most, narrow=most + shift < 2 * (least + shift))
        middle = replace(edge, power=1 - side).unmap(
            side * edge.logs(sample)[0].mean(keepdims=True)
        )
        curve = replace(edge, anchor=float(middle[0]) or edge.anchor, power=1 - side)
    near, far = curve.logs(sample)
    logs = np.append(near, -far)
    size = abs(logs).max()
    return Search(curve, float(STENCIL_STEP / max(np.std(logs / size), 0.05) / size))


class Power(ColumnsTransform):
    """Make columns more nearly normal by a fitted power: Yeo-Johnson or Box-Cox."""

    method: Literal["yeo-johnson", "box-cox"] = Field(
        default="yeo-johnson", description="Box-Cox needs positive values."
    )
    standardize: bool = Field(default=True, description="Then scale to mean 0 and deviation 1.")

    def select(self, schema: Schema) -> Selection:
        columns = schema.resolve(self.columns)
        problem = "is not positive, as Box-Cox needs; Yeo-Johnson takes any number"
        positive = tuple(Limit(at, math.ulp(0), math.inf, problem) for at in range(len(columns)))
        return Selection(columns, limits=positive if self.method == "box-cox" else ())

    def learn(self, selection: Selection, table: Table[Numbers]) -> PowerModel:
        extremes, parts = extremes_of(table, selection), matrices(table).parts
        shift = float(self.method == "yeo-johnson")
        sample = np.hstack(table.parts.collect("fit", _sample))
        ranges = zip(sample, extremes.low.tolist(), extremes.high.tolist(), strict=True)
        searches = [_first_search(shift, *own) for own in ranges]
        # The sample gives a start so near that one pass over all rows usually finishes.
        sample = np.column_stack([sample, extremes.low, extremes.high])
        _maximise(searches, lambda trials: trials(sample))
        searches = [Search(s.curve, s.step, done=not s.step) for s in searches]
        _maximise(searches, lambda trials: parts.reduce("fit", trials, _add_trials))

        curves = tuple(replace(s.curve, power=float(s.curve.power)) for s in searches)
        if self.standardize:
            raw = PowerModel(selection, curves, None)
            moments = parts.reduce("fit", lambda values: Moments.of(raw.map(values)))
            return PowerModel(selection, curves, Affine.standard(moments))
        curves = tuple(PowerCurve.textbook(shift, curve.power) for curve in curves)
        model = PowerModel(selection, curves, None)
        ends = model.map(np.column_stack([extremes.low, extremes.high]))
        lost = np.isinf(ends).any(axis=1) | (ends[:, 0] == ends[:, 1]) & (
            extremes.low < extremes.high
        )
        for at in np.flatnonzero(lost):
            raise InputError(
                f"At λ = {curves[at].power:.6g}, {table.schema.label(selection.columns[at])} "
                "overflows a 64-bit float, or collapses to one value. Leave standardize on."
            )
        return model


def _sample(numbers: Numbers) -> Array:
    columns, rows = numbers.values.shape
    return numbers.values[:, sample_rows(rows, columns, numbers.batch.ledger.share)]
