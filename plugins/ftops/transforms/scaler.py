"""Scaler: min-max, standard, max-abs and robust scaling."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from ftops.artifacts.model_file import saved
from ftops.columns.schema import Schema
from ftops.engines.table import Table
from ftops.libs import Array, np
from ftops.option_types import ColumnList, ConfigSource
from ftops.options import Config
from ftops.stats.moments import Moments, greater
from ftops.stats.ranks import quantiles
from ftops.transforms.affine import Affine
from ftops.transforms.numeric import NumericModel, NumericTransform, checked, matrices
from ftops.transforms.selection import Entries, Selection


@dataclass(frozen=True)
class Statistics:
    """What is known of a group's columns."""

    moments: Moments
    quartiles: Array


class ColumnGroup(Config):
    columns: ColumnList = Field(alias="colStr", description="Such as 1-12,15, or names.")

    @abstractmethod
    def fit(self, known: Statistics) -> Affine: ...


class MinMax(ColumnGroup):
    """Map the least value to `min` and the greatest to `max`; a constant goes half way."""

    min: float = 0.0
    max: float = 1.0
    clip: bool = Field(default=False, description="Keep later data inside the range.")

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min >= self.max:
            raise ValueError("min must be less than max")
        return self

    def fit(self, known: Statistics) -> Affine:
        extremes = known.moments.extremes
        low, high = extremes.low / extremes.unit, extremes.high / extremes.unit
        return Affine.of(
            unit=extremes.unit,
            origin=low,
            spread=high - low,
            floor=np.where(low == high, self.min / 2 + self.max / 2, self.min),
            ceiling=self.max,
            clip=self.clip,
        )


class Standard(ColumnGroup):
    """Centre on the mean and divide by the sample standard deviation."""

    mean: bool = True
    std: bool = True

    def fit(self, known: Statistics) -> Affine:
        return Affine.standard(known.moments, self.mean, self.std)


class MaxAbs(ColumnGroup):
    """Divide by the greatest magnitude, which keeps zeros."""

    def fit(self, known: Statistics) -> Affine:
        return _by_magnitude(known.moments.extremes.magnitude)


class Robust(ColumnGroup):
    """Centre on the median and divide by the interquartile range, or by 1 where that is 0."""

    def fit(self, known: Statistics) -> Affine:
        extremes = known.moments.extremes
        unit = np.where(extremes.magnitude > 1e307, 4.0, 1.0)
        lower, median, upper = known.quartiles / unit
        spread = np.where(lower == upper, 1 / unit, upper - lower)
        return Affine.of(unit=unit, origin=median, spread=spread)


def _by_magnitude(magnitude: Array) -> Affine:
    return Affine.of(unit=np.ones(len(magnitude)), spread=np.where(magnitude == 0, 1, magnitude))


class ScalerConfig(Config):
    """Groups of columns, by how to scale them."""

    minmax: list[MinMax] = []
    standard: list[Standard] = []
    maxabs: list[MaxAbs] = []
    robust: list[Robust] = []

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        if not self.groups:
            raise ValueError("name some columns under minmax, standard, maxabs or robust")
        return self

    @property
    def groups(self) -> list[ColumnGroup]:
        return [*self.minmax, *self.standard, *self.maxabs, *self.robust]


@saved("scaler")
@dataclass(frozen=True)
class ScalerModel(NumericModel):
    affine: Affine

    def map(self, values: Array) -> Array:
        return self.affine.map(values)

    def unmap(self, values: Array) -> Array:
        return self.affine.unmap(values)

    def map_entries(self, entries: Entries) -> Array:
        return np.asarray(entries.values / self.affine.spread[entries.columns])

    def unmap_entries(self, entries: Entries) -> Array:
        return np.asarray(entries.values * self.affine.spread[entries.columns])


class Scaler(NumericTransform):
    """Scale columns in place: minmax, standard, maxabs or robust."""

    columns: ColumnList | None = Field(
        default=None, description="In place of a config: the columns to scale."
    )
    method: Literal["standard", "minmax", "maxabs", "robust"] | None = Field(
        default=None, description="With `columns`. Default: standard."
    )
    config: ScalerConfig | ConfigSource | None = Field(
        default=None, description="A JSON file, or its content."
    )

    short_form = ("columns", "method")

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        self.check_one_form()
        return self

    @property
    def groups(self) -> list[ColumnGroup]:
        config = self.config or {self.method or "standard": [{"colStr": self.columns}]}
        return ScalerConfig.model_validate(config).groups

    def column_items(self) -> list[str]:
        return [item for group in self.groups for item in group.columns]

    def select(self, schema: Schema) -> Selection:
        columns = schema.resolve(self.column_items())
        keeps_zeros = all(isinstance(group, MaxAbs) for group in self.groups)
        return Selection(columns, sparse=schema.sparse and keeps_zeros)

    def learn(self, selection: Selection, table: Table[Any]) -> ScalerModel:
        if selection.sparse:
            width = len(selection.columns)
            greatest = table.parts.reduce("read", lambda e: _magnitudes(e, width), greater)
            return ScalerModel(selection, _by_magnitude(greatest))

        moments = matrices(table).parts.reduce("read", Moments.of)
        counts = checked(moments.extremes, selection, table.schema).count
        sizes = [len(table.schema.resolve(group.columns)) for group in self.groups]
        robust = np.repeat([isinstance(group, Robust) for group in self.groups], sizes)
        quartiles = np.zeros((3, len(counts)))
        if robust.any():
            ranked = slice(int(robust.argmax()), None)  # They come last.
            shares = [0.25, 0.5, 0.75]
            quartiles[:, ranked] = quantiles(matrices(table, ranked), counts[ranked], shares)
        spans = np.split(np.arange(len(counts)), np.cumsum(sizes)[:-1])
        affines = [
            group.fit(Statistics(moments[span], quartiles[:, span]))
            for group, span in zip(self.groups, spans, strict=True)
        ]
        return ScalerModel(selection, Affine.joined(affines))


def _magnitudes(entries: Entries, width: int) -> Array:
    greatest = np.zeros(width)
    np.fmax.at(greatest, entries.columns, abs(entries.values))
    return greatest
