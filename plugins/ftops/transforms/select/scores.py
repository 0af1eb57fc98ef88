"""Each candidate's score. The last of the columns is the label, where a score has one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ftops.columns.batch import Batch
from ftops.columns.fields import NUMERIC
from ftops.columns.inference import Kind, kinds_of, narrowest
from ftops.columns.schema import Column
from ftops.columns.values import as_text, to_numbers, to_values
from ftops.engines.table import Table
from ftops.engines.vocabulary import numbered, unnumbered
from ftops.libs import Array, np, pl
from ftops.stats.moments import Extremes, Moments
from ftops.transforms.affine import Affine
from ftops.transforms.discrete import equal_frequencies

MOST_UNCUT_VALUES, DECILES = 20, 10


def variances(table: Table[Array]) -> Array:
    moments = table.parts.reduce("read", Moments.of)
    return np.asarray((moments.sample_std * moments.extremes.unit) ** 2)


def correlations(table: Table[Array]) -> Array:
    """The magnitude of Pearson's, over the rows in which the column has a value."""

    def paired(values: Array) -> Array:
        return np.vstack([values[:-1], np.where(np.isnan(values[:-1]), np.nan, values[-1])])

    moments = table.parts.reduce("read", lambda values: Moments.of(paired(values)))
    standard = Affine.standard(moments)

    def products(values: Array) -> Array:
        columns, labels = np.vsplit(standard.map(paired(values)), 2)
        return np.asarray(np.nansum(columns * labels, axis=1))

    sums = table.parts.reduce("score", products)
    return np.asarray(abs(sums) / np.maximum(moments.extremes.count[: len(sums)] - 1, 1)).clip(0, 1)


@dataclass(frozen=True)
class _Seen:
    kinds: frozenset[Kind]
    numbers: frozenset[float]
    """Enough of the distinct ones to tell whether the column is to be cut."""

    @classmethod
    def of(cls, batch: Batch, column: Column) -> _Seen:
        cells, field = batch.cells(column), batch.schema.field(column)
        kinds = frozenset[Kind](["fraction" if field.read_as in NUMERIC else "word"])
        if field.listed:
            kinds = frozenset(["word"])
        elif field.read_as == "text" and not field.declared:
            kinds = kinds_of(as_text(cells), field)
        if "word" in kinds:
            return cls(kinds, frozenset())
        distinct = to_numbers(cells, field)[0].drop_nans().drop_nulls().unique()
        return cls(kinds, frozenset(distinct.head(MOST_UNCUT_VALUES + 1)))

    def __add__(self, other: _Seen) -> _Seen:
        numbers = sorted(self.numbers | other.numbers)[: MOST_UNCUT_VALUES + 1]
        return _Seen(self.kinds | other.kinds, frozenset(numbers))


def _numbers(batch: Batch, columns: Sequence[Column]) -> Array:
    """Infinity ranks as the greatest float."""
    greatest = np.finfo(float).max
    numbers = (to_numbers(batch.cells(own), batch.schema.field(own))[0] for own in columns)
    return np.array([own.to_numpy() for own in numbers]).clip(-greatest, greatest)


def find_bounds(table: Table[Batch], columns: Sequence[Column]) -> dict[Column, Array]:
    """For each column of numbers, bounds between its values if they are few, or else deciles."""
    seen = table.parts.reduce(
        "read",
        lambda batch: [_Seen.of(batch, column) for column in columns],
        lambda *both: list(map(_Seen.__add__, *both)),
    )
    pairs = zip(columns, seen, strict=True)
    numeric = {column: own.numbers for column, own in pairs if narrowest(own.kinds) != "text"}
    bounds = {column: np.array(sorted(own)) for column, own in numeric.items()}
    if cut := [column for column, own in numeric.items() if len(own) > MOST_UNCUT_VALUES]:
        values = table.map(lambda batch: _numbers(batch, cut))
        extremes, bins = (
            values.parts.reduce("read", Extremes.of),
            dict.fromkeys(range(len(cut)), DECILES),
        )
        bounds |= zip(
            cut, equal_frequencies(values, extremes.count, extremes.high, bins), strict=True
        )
    return bounds


def binned(batch: Batch, column: Column, bounds: dict[Column, Array]) -> pl.Series:
    """A column's bins or values, with null for a gap."""
    if column not in bounds:
        return batch.values(column)
    (numbers,) = _numbers(batch, [column])
    bins = np.where(np.isnan(numbers), np.nan, np.searchsorted(bounds[column], numbers))
    return pl.Series(bins, nan_to_null=True).cast(pl.Int8)


def pair_counts(
    at: int, batch: Batch, column: Column, bounds: dict[Column, Array], classes: pl.Series
) -> pl.DataFrame:
    """What `sum_by_key` takes, to count the rows of each value and class."""
    cells = binned(batch, column, bounds) if column in bounds else batch.cells(column)
    counts = pl.DataFrame({"v": cells, "y": classes}).group_by("v", "y").len()
    values = counts["v"] if column in bounds else to_values(counts["v"], batch.schema.field(column))
    value, label = (own.cast(pl.String).fill_null("") for own in (values, counts["y"]))
    name = numbered(at, value.str.len_chars().cast(pl.String) + ":" + value + label)
    return pl.DataFrame({"name": name, "count": counts["len"].cast(pl.Int64)})


def contingencies(totals: pl.DataFrame) -> list[pl.DataFrame]:
    """From the totals of `pair_counts`: for each column, `value`, `label` and `count`."""
    halves = pl.col("name").str.splitn(":", 2).struct
    length = halves[0].cast(pl.Int64)
    pairs = unnumbered(totals).select(
        "number", "count", value=halves[1].str.head(length), label=halves[1].str.slice(length)
    )
    return pairs.sort("number").partition_by("number")
