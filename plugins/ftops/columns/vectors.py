"""A column of sparse vectors, and arithmetic on ragged arrays."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ftops import limits
from ftops.columns.schema import Column
from ftops.columns.values import as_text, to_numbers
from ftops.errors import InputError
from ftops.libs import Array, np, pa, pl


def offsets_of(lengths: Array) -> Array:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def ranges(starts: Array, lengths: Array) -> Array:
    """The concatenation of arange(start, start + length) for each pair."""
    offsets = offsets_of(lengths)
    return np.asarray(np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1]))


def lists(items: pl.Series, lengths: Array) -> pl.Series:
    """Cut a series into consecutive lists."""
    offsets = pl.Series(offsets_of(lengths)).to_arrow()
    flat = items.rechunk().to_arrow(compat_level=pl.CompatLevel.newest())
    return pl.Series(items.name, pa.LargeListArray.from_arrays(offsets, flat))


def find(haystack: Array, needles: Array) -> Array:
    """Each needle's position in an array of distinct numbers, or -1."""
    if not len(haystack):
        return np.full(len(needles), -1)
    if (top := int(haystack.max())) < 4 * len(haystack) + len(needles):
        table = np.full(top + 2, -1)
        table[haystack] = np.arange(len(haystack))
        return np.asarray(table.take(needles, mode="clip"))
    order = np.argsort(haystack)
    found = order[np.searchsorted(haystack, needles, sorter=order).clip(max=len(order) - 1)]
    return np.asarray(np.where(haystack[found] == needles, found, -1))


@dataclass(frozen=True)
class Vectors:
    """Each row's entries, one row after another, with indices ascending within a row."""

    lengths: Array
    codes: Array
    """Each entry's index or, given `items`, its position among those."""
    entries: pl.Series | None = None
    """Each entry's value: text as it was read, or numbers. None means that all are 1."""
    items: pl.Series | None = None
    """The distinct indices, or their names, so that each is formatted only once."""

    @classmethod
    def of_lists(cls, indices: pl.Series, values: pl.Series | None = None) -> Vectors:
        lengths = indices.list.len().fill_null(0).to_numpy().astype(np.int64)
        items = indices.explode(empty_as_null=False, keep_nulls=False)
        if values is not None:
            if not values.list.len().fill_null(0).equals(indices.list.len().fill_null(0)):
                raise InputError("A row has not as many values as it has indices.")
            values = values.explode(empty_as_null=False, keep_nulls=False)
        return cls(lengths, np.arange(len(items)), values, items)

    @cached_property
    def indices(self) -> Array:
        return self.codes if self.items is None else self.items.to_numpy()[self.codes]

    @cached_property
    def rows(self) -> Array:
        """The row of each entry."""
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    @property
    def values(self) -> pl.Series:
        if self.entries is None:
            return pl.Series(np.ones(len(self.codes), np.int8))
        return self.entries

    @property
    def floats(self) -> pl.Series:
        return self.values if self.values.dtype.is_float() else to_numbers(self.values)[0]

    @property
    def nbytes(self) -> int:
        return int(self.lengths.nbytes) + 32 * len(self.codes)

    def infinite(self, computed: Sequence[Column]) -> Array:
        """The positions of infinite results. Among text, only the computed columns hold results."""
        if self.entries is None or self.entries.dtype.is_integer():
            return np.zeros(0, int)
        if self.entries.dtype.is_float():
            return self.entries.is_infinite().arg_true().to_numpy()
        infinite = self.entries.is_in(["inf", "-inf"]).fill_null(False).to_numpy()
        return np.flatnonzero(infinite & (self.selected(computed) >= 0))

    def as_lists(self) -> pl.Series:
        flat = pl.Series(self.codes) if self.items is None else self.items.gather(self.codes)
        return lists(flat, self.lengths)

    def take(self, rows: Array) -> Vectors:
        picked = ranges(offsets_of(self.lengths)[rows], self.lengths[rows])
        entries = None if self.entries is None else self.entries.gather(picked)
        return Vectors(self.lengths[rows], self.codes[picked], entries, self.items)

    def cells(self, index: int) -> pl.Series:
        """One index as a column, with 0 where a row has no entry."""
        present = np.flatnonzero(self.indices == index)
        source = np.zeros(len(self.lengths), np.int64)
        source[self.rows[present]] = np.arange(1, len(present) + 1)
        zero = pl.Series([0]).cast(self.values.dtype)
        return pl.concat([zero, self.values.gather(present)]).gather(source)

    def selected(self, columns: Sequence[Column] | None) -> Array:
        """For each entry, its position among the columns, or -1. None selects every index."""
        if columns is None:
            return self.indices
        return find(np.asarray(columns, np.int64), self.indices)

    def filled(self, columns: int, positions: Array, numbers: Array) -> Array:
        """A row for each column, given `selected` and the numbers of the selected entries."""
        check_fillable(columns)
        values = np.zeros((columns, len(self.lengths)))
        values[positions[positions >= 0], self.rows[positions >= 0]] = numbers
        return values

    def with_numbers(
        self, columns: Sequence[Column], values: Array, whole: bool = False
    ) -> Vectors:
        """Replace columns by the rows of a matrix. Zeros get no entry."""
        rows, at = np.nonzero(values.T)
        numbers = pl.Series(values[at, rows], nan_to_null=True)
        cells = numbers.cast(pl.Int32) if whole else numbers
        return self.without(columns)._adding(rows, np.asarray(columns, np.int64)[at], cells)

    def with_cells(self, index: int, cells: pl.Series) -> Vectors:
        rows = np.flatnonzero((to_numbers(cells)[0] != 0).fill_null(True).to_numpy())
        return self.without([index])._adding(rows, np.full(len(rows), index), cells.gather(rows))

    def with_stored(self, chosen: Array, numbers: Array) -> Vectors:
        """Replace the chosen entries' values, keeping every index."""
        entries = pl.Series(numbers, nan_to_null=True)
        if not chosen.all():
            entries = as_text(self.values).clone().scatter(np.flatnonzero(chosen), as_text(entries))
        return replace(self, entries=entries)

    def without(self, columns: Sequence[Column] | None) -> Vectors:
        kept = np.flatnonzero(self.selected(columns) < 0)
        lengths = np.bincount(self.rows[kept], minlength=len(self.lengths))
        return Vectors(lengths, self.indices[kept], self.values.gather(kept))

    def _adding(self, rows: Array, indices: Array, entries: pl.Series) -> Vectors:
        if len(self.codes):
            rows = np.concatenate([self.rows, rows])
            indices = np.concatenate([self.indices, indices])
            entries = pl.concat([as_text(self.values), as_text(entries)])
        order = entry_order(rows, indices)
        lengths = np.bincount(rows, minlength=len(self.lengths))
        return Vectors(lengths, indices[order], entries.gather(order))


def entry_order(rows: Array, indices: Array) -> Array:
    span = int(indices.max(initial=0)) + 1
    if span >= 1 << 36:
        return np.asarray(np.lexsort((indices, rows)))
    return np.argsort(rows * span + indices, kind="stable")  # Quick on runs that are in order.


def check_fillable(columns: int) -> None:
    if columns > limits.FILLED_COLUMNS:
        raise InputError(
            f"This would fill in the zeros of {columns:,} libsvm columns, and the limit is "
            f"{limits.FILLED_COLUMNS:,}. Select fewer, or use what keeps libsvm sparse: "
            "maxabs, Normalizer or PCA, with libsvm output."
        )
