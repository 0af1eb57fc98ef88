"""Columns as integer codes into their distinct values, so that text work is done once a value."""

from __future__ import annotations

import operator
from dataclasses import dataclass, replace
from functools import reduce
from itertools import count
from typing import Any

from ftops.columns.fields import PLAIN, Field
from ftops.columns.values import written
from ftops.columns.vectors import offsets_of, ranges
from ftops.libs import Array, np, pc, pl

INLINE_BYTES = 12
GOLDEN_RATIO = 0x9E3779B97F4A7C15  # times 2⁶⁴: an odd multiplier that spreads bits well


@dataclass(frozen=True)
class Codes:
    """Which of `size` distinct things each row has."""

    codes: Array
    size: int
    lengths: Array | None = None
    """How many codes each row has. None means one."""

    def row_lengths(self) -> Array:
        return np.ones(len(self.codes), np.int64) if self.lengths is None else self.lengths

    def rows(self) -> Array:
        lengths = self.row_lengths()
        return np.repeat(np.arange(len(lengths)), lengths)

    def without_repeats(self, identity: Array) -> Codes:
        """Keep in each row only the first of the codes that `identity` maps to one number."""
        rows = self.rows()
        first = pl.Series(rows * self.size + identity[self.codes]).is_first_distinct().to_numpy()
        lengths = np.bincount(rows[first], minlength=len(self.row_lengths()))
        return Codes(self.codes[first], self.size, lengths)

    def of_rows(self, wanted: Array) -> Codes:
        """With no codes in the other rows."""
        return Codes(self.codes[wanted[self.rows()]], self.size, self.row_lengths() * wanted)

    def compact(self) -> Codes:
        return replace(self, codes=self.codes.astype(np.min_scalar_type(self.size), copy=False))


def distinct(cells: pl.Series) -> tuple[pl.Series, Array]:
    """The distinct cells, null among them, and each cell's position in those."""
    if not len(cells):
        return cells, np.zeros(0, np.int32)
    if cells.dtype.is_integer() and cells.dtype != pl.Int128:
        words = [cells.fill_null(0).to_numpy().astype(np.uint64, copy=False)]
        words += [cells.is_null().to_numpy()] * cells.has_nulls()
    else:
        cells = cells.cast(pl.String).rechunk()
        arrow = cells.to_arrow(compat_level=pl.CompatLevel.newest())
        if not (words := _inline_words(cells, arrow)):
            encoded = pc.dictionary_encode(arrow, null_encoding="encode")
            return pl.Series(encoded.dictionary), np.from_dlpack(encoded.indices)
    examples, codes = _number_rows(words)
    return cells.gather(examples), codes


def _inline_words(cells: pl.Series, arrow: Any) -> list[Array]:
    """Short strings as numbers: Arrow keeps a length and up to 12 bytes in a 16-byte view."""

    def at(offset: int, dtype: type) -> Array:
        return np.ndarray(len(cells), dtype, arrow.buffers()[1], 16 * arrow.offset + offset, 16)

    lengths = at(0, np.uint32)
    if arrow.null_count:  # The view of a null may hold anything.
        present = cells.is_not_null().to_numpy()
        lengths = lengths * present
    if (longest := lengths.max()) > INLINE_BYTES:
        return []
    if longest > 8:
        words = [at(0, np.uint64).copy(), at(8, np.uint64).copy()]
    else:  # No text has the byte 0xFF, so filling up with that stands for the length.
        fills = np.array([(2**64 - 1 << 8 * length) % 2**64 for length in range(9)], np.uint64)
        words = [at(4, np.uint64) | fills.take(lengths)]
    if arrow.null_count:
        gaps = np.flatnonzero(~present)
        for word in words:
            word[gaps] = 2**64 - 2
    return words


def _number_rows(words: list[Array]) -> tuple[Array, Array]:
    """A row for each distinct combination of words, and each row's position among those.

    Every row writes itself to a slot of a table and takes whoever stays there as its example.
    Rows that find another value in their slot go again. This is twice as quick as Arrow's table.
    """
    rows = np.arange(len(words[0]))
    bits, examples, pending = len(rows).bit_length() + 1, rows, rows
    table = np.empty(1 << bits, np.int32)
    for attempt in count(1):
        multiplier = np.uint64(pow(GOLDEN_RATIO, attempt, 2**64))
        mixed = words[0] * multiplier
        for word in words[1:]:
            mixed += word
            mixed *= multiplier
        mixed >>= np.uint64(64 - bits)
        slots = mixed.view(np.int64)
        table[slots] = rows[: len(pending)]
        stayed = table.take(slots).astype(np.int64)
        lost = np.flatnonzero(reduce(operator.or_, (word.take(stayed) != word for word in words)))
        if attempt == 1:
            examples = stayed
        else:
            examples[pending] = pending[stayed]
        if not len(lost):
            break
        pending, words = pending[lost], [word[lost] for word in words]
    own = np.flatnonzero(examples == rows)
    table[own] = rows[: len(own)]
    return own, table.take(examples)


def code_column(cells: pl.Series, field: Field) -> tuple[pl.Series, Codes]:
    """A column's distinct values as written, and those of each row. `a|b` and lists are several."""
    if isinstance(cells.dtype, pl.Array):
        cells = cells.arr.to_list()
    if isinstance(cells.dtype, pl.List):
        return _code_lists(cells, np.arange(len(cells)), field)
    values, codes = distinct(cells if cells.dtype.is_integer() else written(cells, field))
    return values.cast(pl.String), Codes(codes, len(values))


def split_cells(values: pl.Series, coded: Codes) -> tuple[pl.Series, Codes]:
    return _code_lists(values.str.split("|"), coded.codes, PLAIN)


def _code_lists(lists: pl.Series, list_of_row: Array, field: Field) -> tuple[pl.Series, Codes]:
    lengths = lists.list.len().fill_null(0).to_numpy().astype(np.int64)
    values, codes = distinct(written(lists.explode(empty_as_null=False, keep_nulls=False), field))
    picked = ranges(offsets_of(lengths)[list_of_row], lengths[list_of_row])
    return values, Codes(codes[picked], len(values), lengths[list_of_row])


def cross(first: Codes, second: Codes) -> tuple[Codes, Array, Array]:
    """Every pair that a row has, and for each distinct pair its codes in `first` and `second`."""
    left, right, lengths = first.codes, second.codes, None
    if first.lengths is not None or second.lengths is not None:
        rows, partners = first.rows(), second.row_lengths()
        left = np.repeat(left, partners[rows])
        right = right[ranges(offsets_of(partners)[rows], partners[rows])]
        lengths = first.row_lengths() * partners
    pairs, codes = distinct(pl.Series(left.astype(np.int64) * second.size + right))
    in_first, in_second = np.divmod(pairs.to_numpy(), max(second.size, 1))
    return Codes(codes, len(pairs), lengths), in_first, in_second
