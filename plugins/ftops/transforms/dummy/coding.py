"""Columns as integer codes into their distinct values, so that text work is done once a value."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ftops.formats.cells import spelled
from ftops.formats.sparse import offsets_of, ranges
from ftops.libs import Array, np, pc, pl

SMALLEST_HASHED = 2_000  # Below this, importing Arrow would cost more than it saves.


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

    def compact(self) -> Codes:
        return replace(self, codes=self.codes.astype(np.min_scalar_type(self.size), copy=False))


def distinct(cells: pl.Series) -> tuple[pl.Series, Array]:
    """The distinct cells, null among them, and each cell's position in those."""
    if len(cells) < SMALLEST_HASHED:
        codes = cells.rank("dense").fill_null(0).to_numpy()
        _, first, codes = np.unique(codes, return_index=True, return_inverse=True)
        return cells.gather(first), codes
    arrow = cells.rechunk().to_arrow(compat_level=pl.CompatLevel.newest())
    encoded = pc.dictionary_encode(arrow, null_encoding="encode")
    return pl.Series(encoded.dictionary), np.from_dlpack(encoded.indices)


def code_column(cells: pl.Series) -> tuple[pl.Series, Codes]:
    """A column's distinct values as written, and those of each row. `a|b` and lists are several."""
    if isinstance(cells.dtype, pl.Array):
        cells = cells.arr.to_list()
    if isinstance(cells.dtype, pl.List):
        return _code_lists(cells, np.arange(len(cells)))
    if not (cells.dtype.is_integer() or cells.dtype == pl.String):
        cells = spelled(cells)
    values, codes = distinct(cells)
    return values.cast(pl.String), Codes(codes, len(values))


def split_cells(values: pl.Series, coded: Codes) -> tuple[pl.Series, Codes]:
    return _code_lists(values.str.split("|"), coded.codes)


def _code_lists(lists: pl.Series, list_of_row: Array) -> tuple[pl.Series, Codes]:
    lengths = lists.list.len().fill_null(0).to_numpy().astype(np.int64)
    values, codes = distinct(spelled(lists.explode(empty_as_null=False, keep_nulls=False)))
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
    return Codes(codes, len(pairs), lengths), *np.divmod(pairs.to_numpy(), max(second.size, 1))
