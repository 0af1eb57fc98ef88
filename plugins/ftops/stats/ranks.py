"""Exact order statistics at any size.

Where the values fit in memory they are sorted. Otherwise each round draws splitters from the
stretches that still hold a wanted rank and counts the values around them, which narrows those
stretches a hundredfold, until what is left of them fits.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from ftops.columns.vectors import ranges
from ftops.engines.resources import on_threads
from ftops.engines.table import Table
from ftops.libs import Array, np

FEW_RANKS = 2
SPLITTERS_PER_RANK = 128
MOST_SPLITTERS = 4_000_000  # over all columns


@dataclass(frozen=True)
class Ranked:
    """For each wanted rank, its value, and the first and last rank that hold that value."""

    value: Array
    first: Array
    last: Array


def order_statistics(table: Table[Array], counts: Array, ranks: Sequence[Array]) -> list[Ranked]:
    """The values at these ranks, counted from 0, of each column. Missing values have no rank."""
    limit = table.context.engine.gather_limit
    if counts.sum() <= limit:
        pieces = table.parts.collect("ranks", lambda values: values)

        def in_memory(column: int) -> Ranked:
            values, wanted = np.concatenate([piece[column] for piece in pieces]), ranks[column]
            if 0 < len(wanted) <= FEW_RANKS:
                return _select(values, wanted)
            values.sort()  # NaN goes last.
            return _read_off(values, wanted)

        return on_threads(in_memory, range(len(ranks)))

    searches = [_Search.start(int(n), wanted) for n, wanted in zip(counts, ranks, strict=True)]
    while sum(search.open_count for search in searches) > min(limit, 4 * MOST_SPLITTERS):
        most = max(MOST_SPLITTERS // len(searches), 64)
        strides = [search.stride(most) for search in searches]
        drawn = _draw(table, searches, strides)
        edges = [np.union1d(search.edges, new) for search, new in zip(searches, drawn, strict=True)]
        counted = table.parts.reduce(
            "ranks", partial(_count, edges, np.min_scalar_type(counts.max())), _add_each
        )
        searches = [s.narrowed(*found) for s, *found in zip(searches, edges, counted, strict=True)]
    rest = _draw(table, searches, [1] * len(searches))
    return [search.finish(values) for search, values in zip(searches, rest, strict=True)]


def _select(values: Array, ranks: Array) -> Ranked:
    """Quicker than sorting. NumPy vectorises a partition only about a single rank."""
    done = 0
    for rank in np.unique(ranks).tolist():
        values[done:].partition(rank - done)
        done = rank + 1
    found = values[ranks]
    first = np.array([np.count_nonzero(values < value) for value in found])
    last = np.array([np.count_nonzero(values <= value) - 1 for value in found])
    return Ranked(found + 0.0, first, last)


def _read_off(ordered: Array, ranks: Array) -> Ranked:
    value = ordered[ranks]
    first, after = np.searchsorted(ordered, value), np.searchsorted(ordered, value, side="right")
    return Ranked(value + 0.0, first, after - 1)


@dataclass(frozen=True)
class _Search:
    """One column's values, in alternating runs: between two edges, equal to an edge, between…"""

    ranks: Array
    edges: Array
    starts: Array
    """The rank at which each run starts, and then the count of values."""

    @classmethod
    def start(cls, count: int, ranks: Array) -> _Search:
        return cls(ranks, np.empty(0), np.array([0, count]))

    @property
    def runs(self) -> Array:
        return np.asarray(np.searchsorted(self.starts, self.ranks, side="right") - 1)

    @property
    def open_runs(self) -> Array:
        runs = np.unique(self.runs)
        return np.asarray(runs[runs % 2 == 0])

    @property
    def open_count(self) -> int:
        return int(np.diff(self.starts)[self.open_runs].sum())

    def stride(self, most: int) -> int:
        return max(1, self.open_count // min(SPLITTERS_PER_RANK * max(len(self.ranks), 1), most))

    def narrowed(self, edges: Array, starts: Array) -> _Search:
        """Take finer edges, keeping only those beside a wanted rank."""
        starts = starts.astype(np.int64)
        runs = _Search(self.ranks, edges, starts).runs
        kept = np.union1d((runs - 1) // 2, runs // 2)
        kept = kept[(kept >= 0) & (kept < len(edges))]
        inner = np.column_stack([starts[2 * kept + 1], starts[2 * kept + 2]]).ravel()
        return _Search(self.ranks, edges[kept], np.concatenate([[0], inner, starts[-1:]]))

    def finish(self, open_values: Array) -> Ranked:
        runs, open_runs = self.runs, self.open_runs
        value = np.append(self.edges, np.nan)[runs // 2] + 0.0
        first, last = self.starts[runs], self.starts[runs + 1] - 1
        between = runs % 2 == 0
        sizes = np.diff(self.starts)[open_runs]
        skipped = self.starts[open_runs] - (np.cumsum(sizes) - sizes)
        shift = skipped[np.searchsorted(open_runs, runs[between])]
        found = _read_off(np.sort(open_values), self.ranks[between] - shift)
        value[between] = found.value
        first[between], last[between] = found.first + shift, found.last + shift
        return Ranked(value, first, last)


def _run_starts(ordered: Array, edges: Array) -> Array:
    starts = np.zeros(2 * len(edges) + 2, np.int64)
    starts[1:-1:2] = starts[2:-1:2] = below = np.searchsorted(ordered, edges)
    tied = np.flatnonzero(np.append(ordered, np.nan)[below] == edges)
    starts[2 * tied + 2] = np.searchsorted(ordered, edges[tied], side="right")
    starts[-1] = np.searchsorted(ordered, np.nan)
    return starts


def _count(edges: list[Array], dtype: Any, values: Array) -> list[Array]:
    pairs = zip(values, edges, strict=True)
    return [_run_starts(np.sort(column), own).astype(dtype) for column, own in pairs]


def _add_each(first: list[Array], second: list[Array]) -> list[Array]:
    return [a + b for a, b in zip(first, second, strict=True)]


def _draw(table: Table[Array], searches: list[_Search], strides: list[int]) -> list[Array]:
    """From each column, every stride-th value of the runs that are still open."""
    plans = [(s.edges, s.open_runs, stride) for s, stride in zip(searches, strides, strict=True)]

    def draw(values: Array) -> list[Array]:
        drawn = []
        for column, (edges, runs, stride) in zip(values, plans, strict=True):
            if len(edges) or not len(runs):
                ordered = np.sort(column)
                starts = _run_starts(ordered, edges)
                column = ordered[ranges(starts[runs], np.diff(starts)[runs])]
            # Every part gives at least one, so each round makes progress.
            column = column[~gaps] if (gaps := np.isnan(column)).any() else column
            drawn.append(column[min(stride, len(column)) // 2 :: stride].copy())
        return drawn

    pieces = table.parts.collect("ranks", draw)
    return [np.concatenate(column) for column in zip(*pieces, strict=True)]


def quantiles(table: Table[Array], counts: Array, shares: Sequence[float]) -> Array:
    """Linearly interpolated quantiles: a row for each share, a column for each column."""
    positions = np.outer(counts - 1, shares)
    below = np.floor(positions).astype(np.int64)
    wanted = np.hstack([below, np.ceil(positions).astype(np.int64)])
    found = np.array([ranked.value for ranked in order_statistics(table, counts, list(wanted))])
    low, high = np.hsplit(found, 2)
    weight = positions - below
    return np.asarray((low + (high * weight - low * weight)).T)
