"""TargetEncode's options, its formulas, and its cross-fitted output."""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from typing import ClassVar, Literal

from pydantic import Field

from ftops import limits
from ftops.artifacts.model_file import saved
from ftops.columns.batch import Batch
from ftops.columns.labels import label_numbers
from ftops.columns.schema import Column, Schema
from ftops.core.step import Fitted, Results
from ftops.engines.shipped import Shipped
from ftops.engines.table import Table
from ftops.engines.vocabulary import owners
from ftops.errors import InputError, quoted
from ftops.libs import Array, np, pl
from ftops.option_types import Word
from ftops.sampling.draws import draw_key
from ftops.stats.evidence import information_value, weight_of_evidence
from ftops.transforms.categories.naming import GAP
from ftops.transforms.categories.statistic import (
    StatisticModel,
    StatisticTransform,
    Totals,
    ValueEncoder,
    ValueKeys,
)
from ftops.transforms.target_encode.folds import Folds
from ftops.transforms.target_encode.sums import Labels


@saved("encoded-feature")
@dataclass(frozen=True)
class Summary:
    """Of one feature, for the report."""

    values: int
    information_value: float | None
    """None unless the label is binary."""
    bins: tuple[tuple[str, int, float], ...]
    """If Discrete wrote the column: each bin, its rows and its encoding."""


@saved("target-encode")
@dataclass(frozen=True)
class TargetEncodeModel(StatisticModel):
    method: str
    summaries: tuple[Summary, ...]
    label_column: Column

    is_cross_fitted: ClassVar[bool] = True

    @property
    def label(self) -> Column:
        return self.label_column


@dataclass(frozen=True, kw_only=True)
class Labelled(ValueKeys):
    labels: Array

    @property
    def nbytes(self) -> int:
        return super().nbytes + int(self.labels.nbytes)


class TargetEncode(StatisticTransform):
    """Replace each value by the smoothed mean of its rows' labels, or its weight of evidence."""

    label_column: str = Field(description="A binary or a numeric label.")
    positive_label: Word | None = Field(
        default=None, description="The label that counts as 1. All others are 0."
    )
    method: Literal["mean", "woe"] = Field(default="mean", description="woe needs a binary label.")
    smoothing: float = Field(
        default=10.0, ge=0, description="For mean: how many rows the prior weighs."
    )
    folds: int = Field(
        default=5,
        ge=2,
        le=limits.ENCODING_FOLDS,
        description="A row of the fit is encoded from the other folds alone.",
    )

    @property
    def label_item(self) -> str:
        return self.label_column

    def column_items(self) -> list[str]:
        return [*super().column_items(), self.label_column]

    def _labels(self, batch: Batch) -> tuple[Batch, Array]:
        positive = None if self.positive_label is None else str(self.positive_label)
        return label_numbers(batch, batch.schema.key_column(self.label_column), positive)

    def check(self, table: Table[Batch]) -> Callable[[Batch], Batch]:
        return lambda batch: self._labels(batch)[0]

    def fit(self, table: Table[Batch]) -> Fitted:
        schema, label = table.schema, table.schema.key_column(self.label_column)
        encoder = self.reading(schema, table.context.storage)
        if label in encoder.columns:
            raise InputError(f"As a feature, {schema.label(label)} would give the label away.")

        def read(batch: Batch) -> Labelled:
            batch, labels = self._labels(batch)
            return Labelled(**vars(encoder.read(batch)), labels=labels)

        inputs = table.map(read).cache()
        parts = inputs.parts.collect("read", lambda own: Labels.of(own.labels))
        labels = self._checked(reduce(operator.add, parts), label, schema)
        folds = Folds.of(self.folds, draw_key(table, "folds"), parts, labels)
        totals = Totals.of(inputs, partial(_sums_by_fold, labels, folds))
        by_fold = totals.sums.reshape(len(totals.sums), self.folds, -1)
        sums = np.einsum("vfs->vs", by_fold)
        owner = owners(totals.names, [namer.prefix for namer in encoder.namers])
        of_folds = by_fold[:-1][owner == 0].sum(axis=0)  # Any one feature covers every row.
        statistics = self._encodings(labels, sums, of_folds.sum(axis=0))
        summaries = _summaries(encoder, schema, labels, totals.names, owner, sums, statistics)
        model = TargetEncodeModel(encoder, totals.index, statistics, self.method, summaries, label)
        shipped = Shipped(by_fold, table.context.scratch)
        cross_fitted = partial(self._from_other_folds, labels, folds, shipped, of_folds)
        return Fitted(model, inputs, cross_fitted=cross_fitted)

    def _checked(self, labels: Labels, column: Column, schema: Schema) -> Labels:
        shown, values = schema.label(column), ", ".join(f"{v:g}" for v in sorted(labels.values))
        if labels.rows < 2:
            raise InputError("TargetEncode needs two or more rows: 1 sample has no other folds.")
        if self.positive_label is not None and not labels.high:
            raise InputError(
                f"No row of {shown} is the positive_label {quoted(self.positive_label)}."
            )
        if self.method == "woe" and not labels.is_binary:
            raise InputError(
                f"woe needs a label with two values, and {shown} has more, such as {values}. "
                "Pass positive_label to set one against the rest."
            )
        if self.method == "woe" and not 2 <= labels.at_high <= labels.rows - 2:
            raise InputError(f"woe needs two or more rows of each of two classes in {shown}.")
        if self.method == "woe" and (labels.high != 1 or labels.low not in (0, -1)):
            raise InputError(
                f"Pass positive_label to say which of {values} in {shown} is positive."
            )
        return labels

    def _encodings(self, labels: Labels, of_values: Array, of_all: Array) -> Array:
        if self.method == "woe":
            return weight_of_evidence(*labels.classes(of_values), *labels.classes(of_all))
        counts, means = labels.counts_and_means(of_values)
        prior = labels.counts_and_means(of_all)[1]
        weights = counts / np.maximum(counts + self.smoothing, 1e-300)
        return np.asarray(means * weights + prior * (1 - weights))

    def _from_other_folds(
        self, labels: Labels, folds: Folds, by_fold: Shipped, of_folds: Array, inputs: Labelled
    ) -> Results:
        assert inputs.found is not None
        row_folds, results = folds.of_rows(inputs.batch.ledger.part, inputs.labels), []
        rest = of_folds.sum(axis=0) - of_folds
        for found, own in zip(inputs.by_feature(inputs.found, -1), inputs.features, strict=True):
            sums = by_fold.array.take(found, axis=0)
            table = self._encodings(labels, np.einsum("vfs->vs", sums)[:, None] - sums, rest)
            results.append(pl.Series(table.take(_slots(own.codes, row_folds, folds.count))))
        return results


def _slots(codes: Array, row_folds: Array, folds: int) -> Array:
    return np.asarray(codes.astype(np.int64) * folds + row_folds)


def _sums_by_fold(labels: Labels, folds: Folds, inputs: Labelled) -> pl.DataFrame:
    row_folds = folds.of_rows(inputs.batch.ledger.part, inputs.labels)
    amounts, start = labels.amounts(inputs.labels), 0
    sums = np.zeros((len(amounts), len(inputs.is_key) * folds.count), np.int64)
    for own in inputs.features:
        slots = _slots(own.codes, row_folds, folds.count)
        for row, amount in zip(sums, amounts, strict=True):
            np.add.at(row[start * folds.count :], slots, amount)
        start += own.size
    columns = (row[fold :: folds.count] for fold in range(folds.count) for row in sums)
    named = {f"sum{at}": own[inputs.is_key] for at, own in enumerate(columns)}
    return inputs.keys.select("name", **named)


def _summaries(
    encoder: ValueEncoder,
    schema: Schema,
    labels: Labels,
    names: pl.Series,
    owner: Array,
    sums: Array,
    statistics: Array,
) -> tuple[Summary, ...]:
    summaries = []
    for at, namer in enumerate(encoder.namers):
        rows, bins = np.flatnonzero(owner == at), list[tuple[str, int, float]]()
        value = information_value(*labels.classes(sums[rows])) if len(labels.values) == 2 else None
        if namer.feature.output in schema.binned:
            titles = names.gather(rows).str.strip_prefix(namer.prefix).replace(GAP, GAP.strip())
            counts = labels.counts_and_means(sums[rows])[0].tolist()
            bins = list(zip(titles, counts, statistics[rows].tolist(), strict=True))
        ordered = sorted(bins, key=lambda own: (len(own[0]), own[0]))
        summaries.append(Summary(len(rows), value, tuple(ordered)))
    return tuple(summaries)
