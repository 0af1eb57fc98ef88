"""Select's options, and the columns that it keeps."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from ftops.artifacts.model_file import saved
from ftops.artifacts.paths import Folder, Storage
from ftops.columns.batch import Batch
from ftops.columns.labels import NO_LABEL, is_positive, label_numbers
from ftops.columns.schema import Column, Schema
from ftops.columns.vectors import check_fillable
from ftops.core.reading import Categories, Inputs, Reading, Values
from ftops.core.step import Fitted, Results, RowFunction, Step, Transform
from ftops.engines.base import Each
from ftops.engines.table import Table
from ftops.errors import InputError, quoted
from ftops.libs import Array, np, pl
from ftops.option_types import ColumnList, Word
from ftops.stats.evidence import information_value, mutual_information
from ftops.stats.moments import Extremes
from ftops.transforms.select import scores
from ftops.transforms.select.packing import Packed
from ftops.transforms.selection import Selection


@saved("winners")
@dataclass(frozen=True)
class Winners(Reading[Inputs]):
    """The selected columns are only watched. New data need not have the others."""

    numbers: tuple[Column, ...]
    categories: tuple[Column, ...]
    dropped: tuple[Column, ...] = ()

    @property
    def columns(self) -> tuple[Column, ...]:  # type: ignore[override]
        return self.numbers + self.categories

    @property
    def numeric(self) -> Sequence[Column]:
        return self.numbers

    @property
    def parsable(self) -> Sequence[Column]:
        return ()

    @property
    def watched_numbers(self) -> Sequence[Column]:
        return self.numbers

    def watched_values(self, schema: Schema) -> list[str]:
        return Categories(self.categories).watched_values(schema)

    def read(self, batch: Batch) -> Inputs | Values:
        batch = batch.without(self.dropped)
        return Categories(self.categories).read(batch) if self.categories else Inputs(batch)


@saved("select")
@dataclass(frozen=True)
class SelectModel(Step[Inputs]):
    winners: Winners
    method: str
    candidates: tuple[Column, ...]
    scores: Array
    label_column: Column | None

    exports: ClassVar[str | None] = "scores"

    @property
    def label(self) -> Column | None:
        return self.label_column

    @property
    def reading(self) -> Winners:
        return self.winners

    @property
    def outputs(self) -> Sequence[Column]:
        return ()

    def transform(self, inputs: Inputs) -> Results:
        return []

    def output_schema(self, schema: Schema) -> Schema:
        return schema.without(self.winners.dropped)

    def row_function(self, schema: Schema) -> RowFunction:
        return lambda _: []

    def table(self) -> pl.DataFrame:
        kept, names = set(self.winners.columns), list(map(str, self.candidates))
        selected = [column in kept for column in self.candidates]
        return pl.DataFrame({"column": names, "score": self.scores, "selected": selected})

    def export(self, schema: Schema, out: Folder, each: Each) -> dict[str, Any]:
        table = self.table()
        out.write(name := "scores.csv", table.write_csv().encode())
        selected = table.filter("selected")["column"].to_list()
        return {"selected": selected, "scores": Folder(out.path / name, out.drafts)}


class Select(Transform):
    """Keep the columns that say most about the label, or that vary most."""

    columns: ColumnList | None = Field(
        default=None, description="The candidates. Default: all but the label."
    )
    label_column: str | None = Field(default=None, description="Only variance needs none.")
    positive_label: Word | None = Field(
        default=None, description="The label that counts as 1. All others are 0."
    )
    method: Literal["mutual_info", "iv", "correlation", "variance"] = Field(
        default="mutual_info", description="How to score a candidate."
    )
    k: int | None = Field(default=None, ge=1, description="Keep this many of the best.")
    threshold: float | None = Field(default=None, description="Keep those that score above this.")

    counts_rows = True
    extra_keys = ("selected", "scores")

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if (self.k is None) == (self.threshold is None):
            raise ValueError("give either k or a threshold")
        if self.label_column is None and self.method != "variance":
            raise ValueError(f"{self.method} needs a label_column")
        return self

    @property
    def label_item(self) -> str | None:
        return self.label_column

    @property
    def _positive(self) -> str | None:
        return None if self.positive_label is None else str(self.positive_label)

    def column_items(self) -> list[str | None]:
        return [*(self.columns or ()), self.label_column]

    def _label(self, schema: Schema) -> Column:
        return schema.key_column(self.label_column or "")

    def reading(self, schema: Schema, storage: Storage) -> Winners:
        """With every candidate."""
        label = self._label(schema) if self.label_column else None
        given = schema.resolve(self.columns)
        if self.columns and label in given:
            raise InputError(f"The label, {schema.label(label)}, cannot be a candidate.")
        candidates = tuple(sorted((own for own in given if own != label), key=schema.position))
        if not candidates:
            raise InputError("There is no column to select from.")
        if schema.sparse:
            check_fillable(len(candidates))
        by_value = self.method in ("mutual_info", "iv")
        return Winners((), candidates) if by_value else Winners(candidates, ())

    def check(self, table: Table[Batch]) -> Callable[[Batch], Batch]:
        numbers = Selection(self.reading(table.schema, table.context.storage).numbers)

        def check(batch: Batch) -> Batch:
            if self.method == "correlation":
                batch = label_numbers(batch, self._label(batch.schema), self._positive)[0]
            elif self.method != "variance":
                gaps = self._classes(batch, {}).is_null().to_numpy()
                return batch.reject(gaps, lambda _: (self._label(batch.schema), NO_LABEL))
            return batch.with_faults(numbers.read(batch).batch.faults_since(batch))

        return check

    def fit(self, table: Table[Batch]) -> Fitted:
        every = self.reading(table.schema, table.context.storage)
        candidates, to_pack = every.columns, set(every.categories)
        rows = table.map(self.check(table)).map(lambda batch: Packed.of(batch, to_pack)).cache()
        if not rows.parts.reduce("read", lambda own: len(own.batch)):
            raise InputError("There is no row to fit Select on.")
        with np.errstate(all="ignore"):
            if every.numbers:
                batches = rows.map(lambda own: own.batch)
                found, numeric = self._of_numbers(batches, candidates), set(candidates)
            else:
                found, numeric, rows = self._of_values(rows, candidates)
        ranked = np.argsort(-_rounded(found), kind="stable")[: self.k]
        kept = {
            candidates[at] for at in ranked if self.threshold is None or found[at] > self.threshold
        }
        if not kept:
            raise InputError(
                f"No column scores above the threshold: the best has {found.max():.4g}."
            )
        winners = Winners(
            tuple(own for own in candidates if own in kept and own in numeric),
            tuple(own for own in candidates if own in kept and own not in numeric),
            tuple(own for own in candidates if own not in kept),
        )
        label = self._label(table.schema) if self.label_column else None
        model = SelectModel(winners, self.method, candidates, found, label)
        dropped = set(winners.dropped)
        return Fitted(model, rows.map(lambda own: winners.read(own.unpacked(dropped))))

    def _of_numbers(self, table: Table[Batch], candidates: Sequence[Column]) -> Array:
        if self.method == "variance":
            return np.nan_to_num(scores.variances(table.map(lambda b: b.numbers(candidates)[1])))
        label = self._label(table.schema)

        def with_labels(batch: Batch) -> Array:
            labels = label_numbers(batch, label, self._positive)[1]
            return np.vstack([batch.numbers(candidates)[1], labels])

        values = table.map(with_labels)
        extremes = values.parts.reduce("read", lambda own: Extremes.of(own[-1:]))
        if extremes.low == extremes.high:
            raise self._one_class(table.schema)
        return scores.correlations(values)

    def _classes(self, batch: Batch, bounds: dict[Column, Array]) -> pl.Series:
        label = self._label(batch.schema)
        if self._positive is None:
            return scores.binned(batch.schema.field(label), bounds.get(label), batch.cells(label))
        return is_positive(batch.cells(label), batch.schema.field(label), self._positive)

    def _of_values(
        self, table: Table[Packed], candidates: Sequence[Column]
    ) -> tuple[Array, set[Column], Table[Packed]]:
        """The scores, the columns of numbers, and the rows that have a label."""
        label = self._label(table.schema)
        bounds = scores.find_bounds(table, [*candidates, label])

        def labelled(rows: Packed) -> Packed:
            """Only now is it known whether a text such as NA is a class or a gap."""
            gaps = self._classes(rows.batch, bounds).is_null().to_numpy()
            return rows.with_rows(rows.batch.reject(gaps, lambda _: (label, NO_LABEL)))

        def counts(rows: Packed) -> pl.DataFrame:
            classes = self._classes(rows.batch, bounds)
            return pl.concat(scores.pair_counts(rows, candidates, bounds, classes))

        table = table.map(labelled)
        tables = scores.contingencies(table.parts.sum_by_key("score", counts).totals())
        if (classes := tables[0]["label"].n_unique()) < 2:
            raise self._one_class(table.schema)
        if self.method == "iv" and classes > 2:
            raise InputError(
                f"iv needs a label with two values, and {table.schema.label(label)} has more. "
                "Pass positive_label to set one against the rest."
            )
        score = _information_value if self.method == "iv" else _mutual_information
        return np.array(list(map(score, tables))), set(bounds), table

    def _one_class(self, schema: Schema) -> InputError:
        shown = schema.label(self._label(schema))
        if self._positive is None:
            return InputError(f"The label, {shown}, has only one class.")
        return InputError(
            f"No row of {shown}, or every row, is the positive_label {quoted(self._positive)}."
        )


def _rounded(found: Array) -> Array:
    """Scores that differ by rounding alone, as a column's and its double's do, are a tie."""
    return np.array([float(f"{score:.12g}") for score in found])


def _information_value(counts: pl.DataFrame) -> float:
    is_first, rows = pl.col("label") == counts["label"].min(), pl.col("count")
    classes = counts.group_by("value").agg(a=(rows * is_first).sum(), b=(rows * ~is_first).sum())
    return information_value(classes["a"].to_numpy(), classes["b"].to_numpy())


def _mutual_information(counts: pl.DataFrame) -> float:
    rows = pl.col("count")
    margins = counts.select(rows, a=rows.sum().over("value"), b=rows.sum().over("label"))
    return mutual_information(*(own.to_numpy() for own in margins))
