"""A batch of libsvm rows, kept sparse."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from ftops import limits
from ftops.errors import InputError
from ftops.formats.batch import Batch, not_a_number
from ftops.formats.cells import as_text, to_numbers
from ftops.formats.schema import LABEL, LINE, Column
from ftops.libs import Array, np, pa, pl

QID, COMMENT = "qid", "comment"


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
        return table.take(needles, mode="clip")
    order = np.argsort(haystack)
    found = order[np.searchsorted(haystack, needles, sorter=order).clip(max=len(order) - 1)]
    return np.where(haystack[found] == needles, found, -1)


@dataclass(frozen=True)
class SparseBatch(Batch):
    """The frame holds each row's label, qid and comment, and its line while that is unchanged."""

    lengths: Array
    indices: Array
    """Ascending within each row."""
    entries: pl.Series
    """The value at each index: text as it was read, or numbers."""

    @cached_property
    def rows(self) -> Array:
        """The row of each entry."""
        return np.repeat(np.arange(len(self)), self.lengths)

    @property
    def nbytes(self) -> int:
        return super().nbytes + 32 * len(self.indices)

    def take(self, rows: Array) -> Self:
        picked = ranges(offsets_of(self.lengths)[rows], self.lengths[rows])
        return replace(
            super().take(rows),
            lengths=self.lengths[rows],
            indices=self.indices[picked],
            entries=self.entries.gather(picked),
        )

    def cells(self, column: Column) -> pl.Series:
        if column == LABEL:
            return self.frame.get_column(LABEL)
        present = np.flatnonzero(self.indices == column)
        source = np.zeros(len(self), np.int64)
        source[self.rows[present]] = np.arange(1, len(present) + 1)
        zero = pl.Series([0]).cast(self.entries.dtype)
        return pl.concat([zero, self.entries.gather(present)]).gather(source)

    def selected(self, columns: Sequence[Column] | None) -> Array:
        """For each entry, its position among the columns, or -1. None selects every index."""
        if columns is None:
            return self.indices
        return find(np.asarray(columns, np.int64), self.indices)

    def stored_numbers(self, columns: Sequence[Column] | None) -> tuple[Self, Array, Array]:
        """The rows whose selected entries are numbers or missing, `selected`, and those numbers."""
        at = self.selected(columns)
        chosen = np.flatnonzero(at >= 0)
        cells = self.entries if len(chosen) == len(at) else self.entries.gather(chosen)
        numbers, wrong = to_numbers(cells)
        if wrong is None:
            return self, at, numbers.to_numpy()
        good = self.reject_entries(chosen[wrong.to_numpy()], lambda e: not_a_number(e, "."))
        return good.stored_numbers(columns)

    def reject_entries(self, entries: Array, why: Callable[[object], str]) -> Self:
        culprit = np.full(len(self), -1)
        culprit[self.rows[entries[::-1]]] = entries[::-1]
        return self.reject(
            culprit >= 0,
            lambda row: (int(self.indices[culprit[row]]), why(self.entries[int(culprit[row])])),
        )

    def numbers(self, columns: Sequence[Column]) -> tuple[Self, Array]:
        check_fillable(len(columns))
        batch, at, numbers = self.stored_numbers(columns)
        values = np.zeros((len(columns), len(batch)))
        values[at[at >= 0], batch.rows[at >= 0]] = numbers
        return batch, values

    def with_numbers(self, columns: Sequence[Column], values: Array, whole: bool = False) -> Self:
        rows, at = np.nonzero(values.T)
        numbers = pl.Series(values[at, rows], nan_to_null=True)
        cells = numbers.cast(pl.Int32) if whole else numbers
        return self.without(columns)._adding(rows, np.asarray(columns, np.int64)[at], cells)

    def with_cells(self, column: Column, cells: pl.Series) -> Self:
        rows = np.flatnonzero((to_numbers(cells)[0] != 0).fill_null(True).to_numpy())
        indices = np.full(len(rows), int(column))
        return self.without([column])._adding(rows, indices, cells.gather(rows))

    def with_stored(self, chosen: Array, numbers: Array) -> Self:
        """Replace the chosen entries' values, keeping every index."""
        entries = pl.Series(numbers, nan_to_null=True)
        if not chosen.all():
            entries = (
                as_text(self.entries).clone().scatter(np.flatnonzero(chosen), as_text(entries))
            )
        return replace(self, frame=self.frame.drop(LINE, strict=False), entries=entries)

    def emptied(self, columns: Sequence[Column]) -> Self:
        return self.without(columns)

    def without(self, columns: Sequence[Column] | None) -> Self:
        kept = np.flatnonzero(self.selected(columns) < 0)
        return replace(
            self,
            frame=self.frame.drop(LINE, strict=False),
            lengths=np.bincount(self.rows[kept], minlength=len(self)),
            indices=self.indices[kept],
            entries=self.entries.gather(kept),
        )

    def _adding(self, rows: Array, indices: Array, entries: pl.Series) -> Self:
        if len(self.indices):
            rows = np.concatenate([self.rows, rows])
            indices = np.concatenate([self.indices, indices])
            entries = pl.concat([as_text(self.entries), as_text(entries)])
        order = entry_order(rows, indices)
        lengths = np.bincount(rows, minlength=len(self))
        return replace(self, lengths=lengths, indices=indices[order], entries=entries.gather(order))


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
