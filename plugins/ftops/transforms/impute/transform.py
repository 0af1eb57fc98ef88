"""Impute's options, and how it finds each column's fill."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Literal, Self

from pydantic import Field, model_validator

from ftops.artifacts.paths import Storage
from ftops.columns.batch import Batch
from ftops.columns.schema import Column, Schema
from ftops.columns.values import BOOLEAN_WORDS, to_numbers, to_values, written
from ftops.core.reading import Categories
from ftops.core.step import Fitted, Transform
from ftops.engines.table import Table
from ftops.engines.vocabulary import counted, numbered, unnumbered
from ftops.errors import InputError
from ftops.libs import Array, np, pl
from ftops.option_types import ColumnList, ConfigSource, Word
from ftops.options import Config
from ftops.stats.moments import Moments
from ftops.stats.ranks import quantiles
from ftops.transforms.impute.model import EXACT_FLOATS, GAPS_AMONG_WORDS, Fill, Gaps, ImputeModel
from ftops.transforms.numeric import checked, extremes_of, matrices
from ftops.transforms.selection import Numbers, Selection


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


class Impute(Transform):
    """Fill missing values with the mean, the median, the most frequent value or a constant."""

    columns: ColumnList | None = Field(
        default=None, description="In place of a config: the columns to fill."
    )
    method: Literal["median", "mean", "count"] | None = Field(
        default=None, description="With `columns`. count is the most frequent. Default: median."
    )
    value: Word | None = Field(default=None, description="With `columns`: a constant to fill with.")
    config: ImputeConfig | ConfigSource | None = Field(
        default=None, description="A JSON file, or its content."
    )

    short_form = ("columns", "method", "value")

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        self.check_one_form()
        if self.method and self.value is not None:
            raise ValueError("give either a method or a value")
        return self

    @property
    def fillings(self) -> list[Filling]:
        if self.columns is None:
            return ImputeConfig.model_validate(self.config).feature
        if self.value is None:
            return [Filling(id=self.columns, fillMethod=self.method or "median")]
        return [Filling(id=self.columns, missingValue=str(self.value))]

    @property
    def learns(self) -> bool:
        return any(one.constant is None for one in self.fillings)

    def column_items(self) -> list[str]:
        return [item for one in self.fillings for item in one.columns]

    def _columns(self, schema: Schema, method: str) -> tuple[Column, ...]:
        return schema.resolve(
            c for one in self.fillings if one.method == method for c in one.columns
        )

    def reading(self, schema: Schema, storage: Storage) -> Selection:
        schema.resolve(self.column_items())  # No column may be named twice.
        averaged = self._columns(schema, "mean") + self._columns(schema, "median")
        return Selection(averaged, keeps_cells=True)

    def columns_read(self, schema: Schema, storage: Storage) -> tuple[Column, ...]:
        return schema.resolve(self.column_items())

    def fit(self, table: Table[Batch]) -> Fitted:
        schema, selection = table.schema, self.reading(table.schema, table.context.storage)
        inputs = table.map(selection.numbers).cache()
        with np.errstate(all="ignore"):
            averages, huge = self._averages(selection, inputs)
        frequent = self._columns(schema, "count")
        constants = {
            column: one.constant
            for one in self.fillings
            if one.constant is not None
            for column in schema.resolve(one.columns)
        }
        others, batches = (*frequent, *constants), inputs.map(lambda own: own.batch)
        worded = _worded(batches, others)
        constants |= _as_booleans(batches, constants)
        texts = _most_frequent(batches, frequent, worded) | constants
        words = Categories(tuple(c for c in others if c in worded), GAPS_AMONG_WORDS)
        gaps = Gaps(selection, tuple(c for c in others if c not in worded), words)
        fills = tuple(
            Fill.of(texts[column], schema.field(column), column in worded)
            for column in (*gaps.other_numbers, *words.columns)
        )
        return Fitted(ImputeModel(gaps, averages, fills, huge), inputs.map(gaps.completed))

    def _averages(
        self, selection: Selection, table: Table[Numbers]
    ) -> tuple[Array, tuple[Column, ...]]:
        """The means and then the medians, and the columns with more digits than a float holds."""
        if not selection.columns:
            return np.zeros(0), ()
        averages = np.zeros(0)
        if means := len(self._columns(table.schema, "mean")):
            moments = matrices(table).parts.reduce("read", Moments.of)
            extremes = checked(moments.extremes, selection, table.schema)
            averages = ((extremes.low / extremes.unit + moments.above) * extremes.unit)[:means]
        else:
            extremes = extremes_of(table, selection)
        if len(counts := extremes.count[means:]):
            medians = quantiles(matrices(table, slice(means, None)), counts, [0.5])
            averages = np.append(averages, medians)
        huge = np.flatnonzero(extremes.magnitude >= EXACT_FLOATS)
        return averages, tuple(selection.columns[at] for at in huge)


def _worded(table: Table[Batch], columns: Sequence[Column]) -> set[Column]:
    """Those of the columns that hold anything but numbers and gaps."""

    def with_words(batch: Batch) -> set[Column]:
        fields = {column: batch.schema.field(column) for column in columns}
        return {
            column
            for column, field in fields.items()
            if (field.declared and field.read_as == "text")
            or to_numbers(batch.cells(column), field)[1] is not None
        }

    return table.parts.reduce("read", with_words, set.union) if columns else set()


def _as_booleans(table: Table[Batch], constants: Mapping[Column, str]) -> dict[Column, str]:
    """Among booleans, the constant 0 is false."""
    words = {c: word for c, text in constants.items() if (word := BOOLEAN_WORDS.get(text.lower()))}

    def kinds(batch: Batch) -> set[tuple[Column, bool]]:
        found = ((c, batch.values(c).drop_nulls().is_in(["true", "false"]).unique()) for c in words)
        return {(column, is_boolean) for column, own in found for is_boolean in own}

    if not words:
        return {}
    seen: set[tuple[Column, bool]] = table.parts.reduce("read", kinds, set.union)
    return {c: word for c, word in words.items() if (c, True) in seen and (c, False) not in seen}


def _most_frequent(
    table: Table[Batch], columns: Sequence[Column], worded: set[Column]
) -> dict[Column, str]:
    """Each column's commonest value, or the least of several, in a spelling that the data has."""

    def tally(batch: Batch) -> pl.DataFrame:
        keys = []
        for at, column in enumerate(columns):
            cells, field = batch.cells(column), batch.schema.field(column)
            if column in worded:
                present = (
                    Categories((column,), GAPS_AMONG_WORDS).read(batch).values[0].is_not_null()
                )
            else:
                present = to_numbers(cells, field)[0].is_not_nan().fill_null(False)
            own = counted(written(cells.filter(present), field).str.strip_chars())
            keys.append(own.with_columns(numbered(at, own["name"])))
        return pl.concat(keys)

    fills: dict[Column, str] = {}
    totals = (
        unnumbered(table.parts.sum_by_key("fit", tally).totals()) if columns else pl.DataFrame()
    )
    for at, column in enumerate(columns):
        own = totals.filter(pl.col("number") == at)
        if not own.height:
            raise InputError(f"There is no value in {table.schema.label(column)} to fit on.")
        # Among numbers, 1 and 1.0 are one value, and 9 is less than 10.
        numbers = to_numbers(own["name"])[0]
        exact = column not in worded and (numbers.abs() < EXACT_FLOATS).all(ignore_nulls=False)
        values = own.group_by((numbers if exact else to_values(own["name"])).alias("value"))
        counts = values.agg(pl.col("count").sum(), pl.col("name").min())
        fills[column] = counts.sort("count", "value", descending=[True, False])["name"][0]
    return fills
