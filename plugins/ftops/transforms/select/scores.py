"""Each candidate's score. The last of the columns is the label, where a score has one."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from ftops.columns.fields import Field
from ftops.columns.schema import Column
from ftops.columns.values import to_numbers, to_values
from ftops.engines.table import Table
from ftops.engines.vocabulary import numbered, unnumbered
from ftops.libs import Array, np, pl
from ftops.stats.moments import Extremes, Moments
from ftops.transforms.affine import Affine
from ftops.transforms.categories.coding import Codes, cross, distinct
from ftops.transforms.discrete import equal_frequencies
from ftops.transforms.select.kinds import MOST_UNCUT_VALUES, columns_of_numbers
from ftops.transforms.select.packing import Packed

DECILES = 10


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


def _numbers(field: Field, cells: pl.Series) -> pl.Series:
    """Infinity ranks as the greatest float."""
    greatest = np.finfo(float).max
    return to_numbers(cells, field)[0].fill_nan(None).clip(-greatest, greatest)


def _matrix(columns: Sequence[Column], rows: Packed) -> Array:
    field = rows.batch.schema.field
    return np.array([rows.mapped(c, partial(_numbers, field(c))).to_numpy() for c in columns])


def find_bounds(table: Table[Packed], columns: Sequence[Column]) -> dict[Column, Array]:
    """For each column of numbers, bounds between its values if they are few, or else deciles."""
    numeric = columns_of_numbers(table, columns)
    bounds = {column: np.array(sorted(own)) for column, own in numeric.items()}
    if cut := [column for column, own in numeric.items() if len(own) > MOST_UNCUT_VALUES]:
        values = table.map(partial(_matrix, cut))
        extremes, bins = (
            values.parts.reduce("read", Extremes.of),
            dict.fromkeys(range(len(cut)), DECILES),
        )
        bounds |= zip(
            cut, equal_frequencies(values, extremes.count, extremes.high, bins), strict=True
        )
    return bounds


def binned(field: Field, bounds: Array | None, cells: pl.Series) -> pl.Series:
    """Bins or, with no bounds, values. A gap is null."""
    if bounds is None:
        return to_values(cells, field)
    numbers = _numbers(field, cells).to_numpy()
    bins = np.where(np.isnan(numbers), np.nan, np.searchsorted(bounds, numbers))
    return pl.Series(bins, nan_to_null=True).cast(pl.Int8)


def pair_counts(
    rows: Packed, columns: Sequence[Column], bounds: Mapping[Column, Array], classes: pl.Series
) -> Iterator[pl.DataFrame]:
    """What `sum_by_key` takes, to count the rows of each column's values in each class."""
    labels, label_codes = distinct(classes)
    labels = labels.cast(pl.String)
    for at, column in enumerate(columns):
        read = partial(binned, rows.batch.schema.field(column), bounds.get(column))
        if column in rows.codes and column not in bounds:
            values, codes = read(rows.values[column]), rows.codes[column]
        else:
            values, codes = distinct(rows.mapped(column, read))
        values = values.cast(pl.String).fill_null("")
        keys = numbered(at, values.str.len_chars().cast(pl.String) + ":" + values)
        pairs, value, label = cross(Codes(codes, len(values)), Codes(label_codes, len(labels)))
        name = keys.gather(value) + labels.gather(label)
        yield pl.DataFrame({"name": name, "count": np.bincount(pairs.codes)})


def contingencies(totals: pl.DataFrame) -> list[pl.DataFrame]:
    """From the totals of `pair_counts`: for each column, `value`, `label` and `count`."""
    halves = pl.col("name").str.splitn(":", 2).struct
    length = halves[0].cast(pl.Int64)
    pairs = unnumbered(totals).select(
        "number", "count", value=halves[1].str.head(length), label=halves[1].str.slice(length)
    )
    return pairs.sort("number").partition_by("number")
