"""Impute: fill missing values."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from ftops.artifacts.model_file import saved
from ftops.engines.table import Table
from ftops.errors import InputError, quoted
from ftops.formats.batch import Batch
from ftops.formats.cells import MISSING, as_text, is_missing, to_numbers
from ftops.formats.schema import Column, Schema
from ftops.libs import Array, np, pl
from ftops.options import ColumnList, Config, ConfigSource
from ftops.report_model import Section
from ftops.stats.moments import Moments
from ftops.stats.ranks import quantiles
from ftops.stats.surveys import NumberProfile, NumberSurvey
from ftops.transforms.base import RowFunction
from ftops.transforms.numeric import NumericModel, NumericTransform, checked, extremes_of, matrices
from ftops.transforms.selection import Entries, Numbers, Selection


class Filling(Config):
    columns: ColumnList = Field(alias="id", description="Such as 1-12,15, or names.")
    method: Literal["mean", "median", "count", "missingValue"] = Field(
        default="missingValue", alias="fillMethod", description="count is the most frequent value."
    )
    constant: str | None = Field(
        default=None, alias="missingValue", description="What to fill with."
    )

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if (self.method == "missingValue") != (self.constant is not None):
            raise ValueError("give either a fillMethod or a missingValue")
        return self


class ImputeConfig(Config):
    """Columns, and how to fill each."""

    feature: list[Filling] = Field(min_length=1)


@saved("impute")
@dataclass(frozen=True)
class ImputeModel(NumericModel):
    """Means and medians go into columns of numbers. Other columns keep their cells as they are."""

    numbers: Array
    cells: tuple[tuple[Column, str], ...]

    @property
    def needs(self) -> Sequence[Column]:
        return [*self.selection.columns, *(column for column, _ in self.cells)]

    def map(self, values: Array) -> Array:
        gaps = np.isnan(values)
        return np.where(gaps, self.numbers[:, None], values) if gaps.any() else values

    def apply(self, prepared: Numbers | Entries, profile: NumberProfile | None = None) -> Batch:
        assert isinstance(prepared, Numbers)
        batch, filled = prepared.batch, []
        for column, fill in self.cells:
            cells = batch.cells(column)
            gaps = is_missing(cells)
            filled.append(int(gaps.sum()))
            typed = _typed(fill, cells, batch.trail.reader.decimal)
            if typed is None:
                label = batch.trail.reader.label(column)
                raise InputError(f"{label} holds {cells.dtype}, so {quoted(fill)} cannot fill it.")
            batch = batch.with_cells(column, cells.cast(typed.dtype).zip_with(~gaps, typed))
        batch = super().apply(replace(prepared, batch=batch), profile)
        *earlier, survey = batch.trail.observations
        trail = replace(batch.trail, observations=tuple(earlier))
        return replace(batch, trail=trail).observed(replace(survey, tally=np.array(filled)))

    def row_function(self, schema: Schema) -> RowFunction:
        fill_numbers = super().row_function(schema)
        assert fill_numbers
        fills = [(schema.position(column), fill) for column, fill in self.cells]

        def transform(row: list[Any]) -> list[Any]:
            for at, fill in fills:
                cell = row[at]
                if (
                    cell is None
                    or cell != cell
                    or (isinstance(cell, str) and cell.strip() in MISSING)
                ):
                    row[at] = fill
            return fill_numbers(row)

        return transform

    def sections(self, schema: Schema, survey: NumberSurvey) -> list[Section]:
        fills = [*self.numbers.tolist(), *(fill for _, fill in self.cells)]
        gaps = [*(survey.rows - survey.extremes.count).tolist(), *survey.tally.tolist()]
        rows = zip(map(schema.title, self.needs), fills, gaps, strict=True)
        columns = ["Column", "Filled with", "Cells filled"]
        return [Section(title="Fills", columns=columns, rows=[list(row) for row in rows])]


def _typed(fill: str, cells: pl.Series, decimal: str) -> pl.Series | None:
    """The fill in the column's own type, or None where it has no such value."""
    text = pl.Series([fill])
    if cells.dtype in (pl.String, pl.Null):
        return text.str.replace(".", decimal, literal=True) if to_numbers(text)[1] is None else text
    if cells.dtype == pl.Boolean:
        typed = text.str.to_lowercase().replace_strict({"true": True, "false": False}, default=None)
    elif cells.dtype.is_temporal():
        typed = text.str.strptime(cells.dtype, strict=False)  # type: ignore[arg-type]
    elif cells.dtype.is_integer():
        typed = text.str.strip_suffix(".0").cast(cells.dtype, strict=False)
        typed = text.cast(pl.Float64, strict=False) if typed.has_nulls() else typed
    else:
        typed = text.cast(cells.dtype, strict=False)
    return None if typed.has_nulls() else typed


class Impute(NumericTransform):
    """Fill missing values with the mean, the median, the most frequent value or a constant."""

    config: ImputeConfig | ConfigSource = Field(description="A JSON file, or its content.")

    @property
    def fillings(self) -> list[Filling]:
        assert isinstance(self.config, ImputeConfig)
        return self.config.feature

    @property
    def learns(self) -> bool:
        return any(one.constant is None for one in self.fillings)

    def column_items(self) -> list[str]:
        return [item for one in self.fillings for item in one.columns]

    def _columns(self, schema: Schema, method: str) -> tuple[Column, ...]:
        return schema.resolve(
            c for one in self.fillings if one.method == method for c in one.columns
        )

    def select(self, schema: Schema) -> Selection:
        schema.resolve(self.column_items())  # No column may be named twice.
        return Selection(self._columns(schema, "mean") + self._columns(schema, "median"))

    def learn(self, selection: Selection, table: Table[Numbers]) -> ImputeModel:
        schema, numbers = table.schema, np.zeros(0)
        if selection.columns:
            if means := len(self._columns(schema, "mean")):
                moments = matrices(table).parts.reduce("read", Moments.of)
                extremes = checked(moments.extremes, selection, schema)
                numbers = ((extremes.low / extremes.unit + moments.above) * extremes.unit)[:means]
            else:
                extremes = extremes_of(table, selection)
            if len(counts := extremes.count[means:]):
                medians = quantiles(matrices(table, slice(means, None)), counts, [0.5])
                numbers = np.append(numbers, medians)
        cells = _most_frequent(table, self._columns(schema, "count"))
        for one in self.fillings:
            if one.constant is not None:
                cells += [(column, one.constant) for column in schema.resolve(one.columns)]
        return ImputeModel(selection, numbers, tuple(cells))


def _most_frequent(table: Table[Numbers], columns: Sequence[Column]) -> list[tuple[Column, str]]:
    def summed(*frames: pl.DataFrame) -> pl.DataFrame:
        return pl.concat(frames).group_by("at", "value").agg(pl.col("count").sum())

    def tally(numbers: Numbers) -> pl.DataFrame:
        frames = []
        for at, column in enumerate(columns):
            cells = numbers.batch.categories(column)
            values = as_text(cells.filter(~is_missing(cells))).str.strip_chars().alias("value")
            frames.append(values.value_counts().cast({"count": pl.Int64}).with_columns(at=at))
        return summed(*frames)

    counts = table.parts.reduce("fit", tally, summed) if columns else pl.DataFrame()
    fills = []
    for at, column in enumerate(columns):
        own = counts.filter(pl.col("at") == at)
        if not own.height:
            raise InputError(f"There is no value in {table.schema.label(column)} to fit on.")
        # In a column of numbers, 1 and 1.0 are one value, and 9 is less than 10.
        numbers, wrong = to_numbers(own["value"])
        as_numbers = wrong is None and (numbers.abs() < 2**53).all()
        groups = own.group_by((numbers if as_numbers else own["value"]).alias("key"))
        totals = groups.agg(pl.col("count").sum(), pl.col("value").min())
        fills.append((column, totals.sort("count", "key", descending=[True, False])["value"][0]))
    return fills
