"""Discrete: numbers into bins of equal frequency, of equal width, or with given bounds."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import pairwise
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, field_validator, model_validator

from ftops import limits
from ftops.artifacts.model_file import saved
from ftops.artifacts.paths import Folder, Storage
from ftops.columns.batch import Batch
from ftops.columns.fields import Type
from ftops.columns.schema import Column, Schema
from ftops.columns.shapes import Shape, combined
from ftops.core.step import Fitted
from ftops.engines.base import Each
from ftops.engines.table import Table
from ftops.errors import InputError
from ftops.libs import Array, np
from ftops.option_types import ColumnList, ConfigSource
from ftops.options import Config
from ftops.stats.moments import greater
from ftops.stats.ranks import order_statistics
from ftops.transforms.bounds_text import fitted_on, format_bounds, read_bounds
from ftops.transforms.numeric import NumericModel, NumericTransform, extremes_of, matrices
from ftops.transforms.selection import Limit, Numbers, Selection, plain

MOST_COMPARED_BOUNDS = 64


class Binning(Config):
    columns: ColumnList = Field(alias="id", description="Such as 1-12,15, or names.")
    method: Literal["equFre", "equVal", "fixed"] = Field(alias="discreteType")
    bins: int | None = Field(default=None, alias="numBin", ge=1, le=limits.BINS)
    bounds: list[float] | None = Field(
        default=None, max_length=limits.BINS, description="For fixed."
    )
    min: float | None = Field(default=None, description="A value below this is a bad row.")
    max: float | None = Field(default=None, description="A value above this is a bad row.")

    @field_validator("min", "max", mode="before")
    @classmethod
    def _blank_is_none(cls, limit: Any) -> Any:
        """Angel's manual says to leave an unwanted limit blank."""
        return None if limit == "" else limit

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.method != "fixed":
            if self.bins is None or self.bounds is not None:
                raise ValueError(f"{self.method} takes numBin, and no bounds")
        elif not self.bounds or any(a >= b for a, b in pairwise(self.bounds)):
            raise ValueError("fixed takes bounds, in increasing order")
        elif self.bins not in (None, len(self.bounds) + 1):
            raise ValueError(f"{len(self.bounds)} bounds make {len(self.bounds) + 1} bins")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("min is greater than max")
        return self

    def limits(self, at: int) -> list[Limit]:
        if self.min is None and self.max is None:
            return []
        low = -math.inf if self.min is None else self.min
        high = math.inf if self.max is None else self.max
        return [Limit(at, low, high, f"is outside the config's {plain(low)} to {plain(high)}")]


class DiscreteConfig(Config):
    """Columns, and how to bin each."""

    feature: list[Binning] = Field(min_length=1)


@saved("discrete")
@dataclass(frozen=True)
class DiscreteModel(NumericModel):
    bounds: tuple[Array, ...]
    gives: ClassVar[Type] = "integer"
    exports: ClassVar[str | None] = "bounds"

    def map(self, values: Array) -> Array:
        gaps = np.isnan(values)
        bins = np.empty(values.shape, float if gaps.any() else np.int32)
        for row, column, bounds in zip(bins, values, self.bounds, strict=True):
            row[:] = _bins(column, bounds)
        if bins.dtype == float:
            bins[gaps] = np.nan
        return bins

    def tally(self, inputs: Any, results: Array) -> Array:
        rows = (row[row == row].astype(int) if row.dtype == float else row for row in results)
        counts = zip(rows, self.bounds, strict=True)
        return np.concatenate([np.bincount(row, minlength=len(own) + 1) for row, own in counts])

    def output_schema(self, schema: Schema) -> Schema:
        schema = super().output_schema(schema)
        return replace(schema, binned=schema.binned + self.selection.columns)

    def shapes(self, schema: Schema, learned: bool) -> Mapping[Column, Shape]:
        pairs = zip(self.outputs, self.bounds, strict=True)
        return {c: combined([schema.shape(c), self.shaped_by(bounds)]) for c, bounds in pairs}

    def export(self, schema: Schema, out: Folder, each: Each) -> dict[str, Any]:
        folder = out.child("bounds")
        folder.write("part-00000.txt", format_bounds(schema, self.selection.columns, self.bounds))
        return {"bounds": folder}


def _bins(column: Array, bounds: Array) -> Array:
    """How many bounds lie below each value."""
    if len(bounds) > MOST_COMPARED_BOUNDS or len(column) < 100:
        return np.searchsorted(bounds, column)
    bins = np.zeros(len(column), np.uint8)
    for bound in bounds:  # Comparisons vectorise, where a binary search does not.
        bins += (column > bound).view(np.uint8)
    return bins


def equal_widths(low: float, high: float, bins: int) -> Array:
    """Worked out on the decimals as written, so that 0.1 is on the bound of 0 to 0.3 in 3."""
    start, end = Fraction(repr(low)), Fraction(repr(high))
    bounds = []
    for step in range(1, bins):
        exact = start + (end - start) * step / bins
        bound = float(exact)
        bounds.append(bound if Fraction(repr(bound)) <= exact else math.nextafter(bound, -math.inf))
    return np.array(bounds)


class Discrete(NumericTransform):
    """Replace columns by their bin numbers, from 0."""

    columns: ColumnList | None = Field(
        default=None, description="In place of a config: the columns to bin."
    )
    bins: int | None = Field(
        default=None, ge=1, le=limits.BINS, description="With `columns`. Default: 10."
    )
    method: Literal["equFre", "equVal"] | None = Field(
        default=None, description="With `columns`: equal frequency, the default, or equal width."
    )
    config: DiscreteConfig | ConfigSource | None = Field(
        default=None, description="A JSON file, or its content."
    )
    bounds: str | None = Field(
        default=None, description="The `bounds` of an earlier fit, to bin by."
    )
    duplicates: Literal["error", "merge"] = Field(
        default="error", description="What to do when ties make two equFre bounds equal."
    )
    path_options = ("bounds",)
    extra_keys = ("bounds",)
    short_form = ("columns", "bins", "method")

    @model_validator(mode="after")
    def _has_bins(self) -> Self:
        if self.config or self.columns or self.bins or self.method:
            self.check_one_form()
        elif self.bounds is None:
            raise ValueError("give columns or a config to fit, or the bounds of an earlier fit")
        return self

    @property
    def binnings(self) -> list[Binning]:
        if self.columns:
            method, bins = self.method or "equFre", self.bins or 10
            return [Binning(id=self.columns, discreteType=method, numBin=bins)]
        return self.config.feature if isinstance(self.config, DiscreteConfig) else []

    @property
    def learns(self) -> bool:
        return self.bounds is None and any(one.method != "fixed" for one in self.binnings)

    def column_items(self) -> list[str]:
        return [item for one in self.binnings for item in one.columns]

    def _by_column(self, schema: Schema) -> dict[Column, Binning]:
        pairs = [(column, one) for one in self.binnings for column in schema.resolve(one.columns)]
        schema.check_distinct(column for column, _ in pairs)
        return dict(pairs)

    def _selection(self, columns: tuple[Column, ...], schema: Schema) -> Selection:
        binnings = self._by_column(schema)
        ranges = (binnings[c].limits(at) for at, c in enumerate(columns) if c in binnings)
        return Selection(columns, limits=tuple(limit for own in ranges for limit in own))

    def select(self, schema: Schema) -> Selection:
        return self._selection(tuple(self._by_column(schema)), schema)

    def reading(self, schema: Schema, storage: Storage) -> Selection:
        if self.bounds is None:
            return self.select(schema)
        return self._selection(tuple(read_bounds(storage, self.bounds, schema)), schema)

    def fit(self, table: Table[Batch]) -> Fitted:
        if self.bounds is None:
            return super().fit(table)
        storage = table.context.storage
        given = read_bounds(storage, self.bounds, table.schema)
        model = DiscreteModel(self._selection(tuple(given), table.schema), tuple(given.values()))
        inputs = table.map(model.selection.read)
        return Fitted(model, inputs, borrowed_from=fitted_on(storage, self.bounds))

    def learn(self, selection: Selection, table: Table[Numbers]) -> DiscreteModel:
        binnings = list(self._by_column(table.schema).values())
        bounds = [np.array(one.bounds or [], float) for one in binnings]
        if not self.learns:
            return DiscreteModel(selection, tuple(bounds))
        extremes = extremes_of(table, selection)
        for at, one in enumerate(binnings):
            if one.method == "equVal":
                low, high = float(extremes.low[at]), float(extremes.high[at])
                bounds[at] = equal_widths(low, high, one.bins or 1)
        ranked = {at: one.bins or 1 for at, one in enumerate(binnings) if one.method == "equFre"}
        if ranked:
            rows = np.array(list(ranked))
            values = matrices(table, slice(None) if len(rows) == len(bounds) else rows)
            counts, tops = extremes.count[rows], extremes.high[rows]
            for at, found in zip(
                ranked, equal_frequencies(values, counts, tops, ranked), strict=True
            ):
                bounds[at] = self._distinct(found, table.schema.label(selection.columns[at]))
        return DiscreteModel(selection, tuple(bounds))

    def _distinct(self, bounds: Array, label: str) -> Array:
        distinct = np.unique(bounds[np.isfinite(bounds)])
        if len(distinct) < len(bounds) and self.duplicates == "error":
            raise InputError(
                f"{label} has too many equal values for {len(bounds) + 1} bins of equal "
                'frequency: some bounds are equal. Ask for fewer bins, or pass duplicates="merge".'
            )
        return distinct


def equal_frequencies(
    table: Table[Array], counts: Array, tops: Array, bins: dict[int, int]
) -> list[Array]:
    """Bound i is the ⌈i·n / bins⌉-th smallest value. One on the greatest moves down a value."""
    ranks = [-(-np.arange(1, k) * n // k) - 1 for n, k in zip(counts, bins.values(), strict=True)]
    bounds = [ranked.value for ranked in order_statistics(table, counts, ranks)]
    if not any(top in own for own, top in zip(bounds, tops, strict=True)):
        return bounds

    def below_top(values: Array) -> Array:
        return np.asarray(values.max(axis=1, where=values < tops[:, None], initial=-np.inf))

    seconds = table.parts.reduce("ranks", below_top, greater)
    return [np.minimum(own, second) for own, second in zip(bounds, seconds, strict=True)]
