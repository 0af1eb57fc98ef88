"""Classes of rows, and each row's ordinal within its class."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

from ftops import limits
from ftops.columns.batch import Batch
from ftops.columns.schema import Column
from ftops.columns.values import as_type, to_numbers
from ftops.columns.vectors import offsets_of
from ftops.engines.table import Table
from ftops.engines.vocabulary import counted, numbered, unnumbered
from ftops.errors import InputError
from ftops.libs import Array, np, pl
from ftops.sampling.draws import mix, shuffled

Classifier = Callable[[Batch], "pl.Series"]


def by_column(column: Column | None, as_numbers: bool = False) -> Classifier:
    """Rows with one value in a column are one class. With no column, all rows are."""

    def classify(batch: Batch) -> pl.Series:
        if column is None:
            return pl.repeat("", len(batch), eager=True).alias("class")
        values = batch.values(column)
        if as_numbers:  # A column has few classes, so each is respelt only once.
            distinct = values.unique().drop_nulls()
            usual = as_type(
                distinct, replace(batch.schema.field(column), read_as="number"), pl.String
            )
            values = values.replace_strict(distinct, usual, default=None, return_dtype=pl.String)
        return values.str.replace(r"^\+([0-9]+)$", "${1}").fill_null("").alias("class")

    return classify


def _check_count(classes: int) -> None:
    if classes > limits.CLASSES:
        raise InputError(
            f"The class column has over {limits.CLASSES:,} different values. "
            "Name a column of labels, or bin this one with Discrete first."
        )


@dataclass(frozen=True)
class Strata:
    classify: Classifier
    classes: pl.Series
    starts: Array
    """For each part and class, the rows of that class in earlier parts; last, in all."""

    @classmethod
    def count(cls, table: Table[Batch], classify: Classifier) -> Strata:
        def tally(batch: Batch) -> pl.DataFrame:
            counts = counted(classify(batch))
            _check_count(counts.height)
            return counts.with_columns(numbered(batch.ledger.part, counts["name"]))

        totals = unnumbered(table.parts.sum_by_key("read", tally).totals())
        classes = totals["name"].unique().sort()
        _check_count(len(classes))
        if not len(classes):
            raise InputError("The input has no rows to choose from.")
        counts = np.zeros((len(table.parts) + 1, len(classes)), np.int64)
        counts[totals["number"] + 1, classes.search_sorted(totals["name"])] = totals["count"]
        return cls(classify, classes, counts.cumsum(axis=0))

    @property
    def sizes(self) -> Array:
        return np.asarray(self.starts[-1])

    def codes(self, batch: Batch) -> Array:
        return self.classes.search_sorted(self.classify(batch)).to_numpy().astype(np.int16)

    def locate(self, batch: Batch) -> tuple[Array, Array]:
        """Each row's class, and how many rows of that class come before it in the input."""
        codes = self.codes(batch)
        order = np.argsort(codes, kind="stable")
        firsts = offsets_of(np.bincount(codes, minlength=len(self.classes)))[:-1]
        ordinals = np.empty(len(codes), np.int64)
        ordinals[order] = np.arange(len(codes))
        return codes, ordinals + (self.starts[batch.ledger.part] - firsts)[codes]

    def shuffle(self, batch: Batch, key: int) -> tuple[Array, Array]:
        """Each row's class, and its place in a random order of that class."""
        codes, ordinals = self.locate(batch)
        return codes, shuffled(ordinals, self.sizes[codes], mix(codes, key))


def classes_of(
    table: Table[Batch], column: Column | None, labelled: bool = False
) -> tuple[Table[Batch], Strata]:
    """Among labels that are all numbers, `1.00` is `1` and `NA` is no label.

    With `labelled`, a row that has no label is bad.
    """
    strata = Strata.count(table, by_column(column))
    if column is None:
        return table, strata
    numbers, words = to_numbers(strata.classes)
    numeric = words is None and numbers.fill_nan(None).is_not_null().any()
    respelt = numeric and (numbers.fill_nan(None).has_nulls() or numbers.is_duplicated().any())
    classify = by_column(column, as_numbers=respelt)

    def with_labels(batch: Batch) -> Batch:
        return batch.reject(
            (classify(batch) == "").to_numpy(), lambda _: (column, "the label is missing")
        )

    if labelled and (respelt or "" in strata.classes):
        table = table.map(with_labels)
    elif not respelt:
        return table, strata
    return table, Strata.count(table, classify)
