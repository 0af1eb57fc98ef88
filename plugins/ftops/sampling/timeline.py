"""Ordering rows by a column of numbers or times, without sorting the table."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from ftops.columns.batch import Batch
from ftops.columns.fields import PLAIN, Field
from ftops.columns.schema import Column
from ftops.columns.values import as_text, to_numbers, written
from ftops.engines.table import Table
from ftops.engines.vocabulary import counted, numbered, unnumbered
from ftops.errors import InputError, quoted
from ftops.libs import Array, np, pl
from ftops.stats.ranks import order_statistics

# A month that is a number must follow its year: 01/02/2024 is two different days in two countries.
DAYS = ("%Y-%m-%d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d-%b-%Y")
CLOCKS = ("", " %H:%M:%S", " %H:%M:%S%#z", " %H:%M", " %H:%M%#z", " %I:%M %p", " %I:%M:%S %p")
NEITHER = "is neither a number nor a date such as 2024-12-31 or 2024-12-31 23:59:59"
NANOSECONDS = {"ms": 10**6, "us": 10**3, "ns": 1}


@dataclass(frozen=True)
class Instants:
    """Each cell as a float, and a way to tell apart those that one float stands for."""

    rough: Array
    """NaN for what is neither a number nor a time."""
    is_time: Array
    exact: Callable[[Array], pl.Series]
    """For some rows, whole numbers in their true order."""

    @classmethod
    def of(cls, cells: pl.Series, field: Field = PLAIN) -> Instants:
        if cells.dtype == pl.Date:
            cells = cells.cast(pl.Datetime("ms"))
        if isinstance(cells.dtype, pl.Datetime):
            times = _nanoseconds(cells.to_physical(), cells.dtype.time_unit)
            return cls(times.cast(pl.Float64).to_numpy(), np.ones(len(cells), bool), times.gather)
        numbers, wrong = to_numbers(cells, field)
        times = pl.Series([], dtype=pl.Int128).clear(len(cells)) if wrong is None else _times(cells)

        def exact(rows: Array) -> pl.Series:
            digits = written(cells.gather(rows), field).str.strip_chars()
            scaled = digits.cast(pl.Decimal(38, 12), strict=False).to_physical()
            return times.gather(rows).fill_null(scaled).fill_null(0)

        rough = times.cast(pl.Float64).fill_null(numbers) if wrong is not None else numbers
        return cls(rough.to_numpy(), times.is_not_null().to_numpy(), exact)


def _nanoseconds(counts: pl.Series, unit: str) -> pl.Series:
    return counts.cast(pl.Int128) * pl.Series([NANOSECONDS[unit]], dtype=pl.Int128)


def _times(cells: pl.Series) -> pl.Series:
    """Nanoseconds since 1970, in any year. A time with no zone is taken for UTC."""
    text = as_text(cells).str.strip_chars().str.replace_many(["/", ","], ["-", ""])
    text = text.str.replace(r"([0-9])T([0-9])", "${1} ${2}").str.replace(r" ?(UTC|GMT)$", "")
    text = text.str.replace(r"^([0-9]{4}-[0-9]{2})$", "${1}-01").str.replace(
        r" ([+-][0-9:]+)$", "${1}"
    )
    fraction = text.str.extract(r":[0-9]{2}\.([0-9]{1,9})").str.pad_end(9, "0").cast(pl.Int128)
    text = text.str.replace(r"(:[0-9]{2})\.[0-9]+", "${1}")
    text = text.zip_with(
        text.str.contains(r"^[0-9]{4}-|[A-Za-z]{3}.*[0-9]{4}").fill_null(False),
        text.clear(len(text)),
    )
    found = pl.Series([], dtype=pl.Int64).clear(len(text))
    for form in (day + clock for day in DAYS for clock in CLOCKS):
        if (found.is_null() & text.is_not_null()).any():
            found = found.fill_null(
                text.str.to_datetime(form, time_unit="ms", strict=False).to_physical()
            )
    return _nanoseconds(found, "ms") + fraction.fill_null(0)


class Boundary(NamedTuple):
    """A point between two times."""

    rough: float
    exact: int | None
    """The earliest time after it. None is after all that this float stands for."""

    def is_passed_by(self, times: Instants) -> Array:
        passed = times.rough > self.rough
        if self.exact is not None and len(tied := np.flatnonzero(times.rough == self.rough)):
            passed[tied] = (
                times.exact(tied) >= pl.Series([self.exact], dtype=pl.Int128)
            ).to_numpy()
        return np.asarray(passed)


@dataclass(frozen=True)
class Timeline:
    column: Column

    def of(self, batch: Batch) -> Instants:
        return Instants.of(batch.cells(self.column), batch.schema.field(self.column))

    def checked(self, batch: Batch) -> Batch:
        def why(row: int) -> tuple[Column, str]:
            return self.column, f"{quoted(batch.cells(self.column)[row] or '')} {NEITHER}"

        return batch.reject(~np.isfinite(self.of(batch).rough), why)

    def holds_times(self, table: Table[Batch]) -> bool:
        """As against numbers. A mixture has no order."""

        def examples(batch: Batch) -> dict[bool, object]:
            kinds, firsts = np.unique(self.of(batch).is_time, return_index=True)
            return dict(zip(kinds.tolist(), batch.cells(self.column).gather(firsts), strict=True))

        found = table.parts.reduce("read", examples, lambda first, second: second | first)
        if len(found) > 1:
            raise InputError(
                f"{table.schema.label(self.column)} holds both numbers and dates, such as "
                f"{quoted(found[False])} and {quoted(found[True])}. Write them all in one way."
            )
        return True in found

    def at(self, text: str, holds_times: bool) -> Boundary:
        given = Instants.of(pl.Series([text]))
        if np.isnan(given.rough[0]) or given.is_time[0] != holds_times:
            kind = "a date or a time" if holds_times else "a number"
            raise InputError(
                f"test_from is {quoted(text)}, and must be {kind}, like order_by's values."
            )
        return Boundary(float(given.rough[0]), given.exact(np.arange(1))[0])

    def near(self, table: Table[Batch], rows: int, ranks: list[int]) -> list[Boundary]:
        """A boundary as near each rank as equal times allow, with rows on each side of each."""
        found: dict[int, Boundary] = {}
        asked, wanted = set[int](), set(ranks)
        while wanted:
            found |= self._around(table, rows, sorted(wanted))
            asked |= wanted
            inner = sorted(rank for rank in found if 0 < rank < rows)
            # Where one time has many rows, the times beside it are needed too.
            beside = {own for rank in inner for own in (rank - 1, rank)} - asked
            wanted = beside if len(inner) < len(ranks) else set()
        if len(inner) < len(ranks):
            raise InputError(
                f"{table.schema.label(self.column)} has {len(inner) + 1} different values, and "
                f"this split needs {len(ranks) + 1}: rows of one time stay on one side."
            )
        chosen = []
        for left, rank in zip(range(len(ranks) - 1, -1, -1), ranks, strict=True):
            nearest = min(inner[: len(inner) - left], key=lambda own: abs(own - rank))
            chosen.append(found[nearest])
            inner = inner[inner.index(nearest) + 1 :]
        return chosen

    def _around(self, table: Table[Batch], rows: int, ranks: list[int]) -> dict[int, Boundary]:
        """The boundaries before and after the rows at these ranks, by the rows before each."""
        rough = table.map(lambda batch: self.of(batch).rough[None])
        ranked = order_statistics(rough, np.array([rows]), [np.array(ranks)])[0]
        edges, at = np.unique(ranked.value, return_index=True)

        def tally(batch: Batch) -> pl.DataFrame:
            times = self.of(batch)
            tied = np.flatnonzero(np.isin(times.rough, edges))
            return counted(numbered(np.searchsorted(edges, times.rough[tied]), times.exact(tied)))

        totals = unnumbered(table.parts.sum_by_key("ranks", tally).totals())
        before, found = ranked.first[at].tolist(), {}
        for edge, exact, count in sorted(
            (edge, int(name), count)
            for edge, name, count in totals.select("number", "name", "count").rows()
        ):
            found[before[edge]] = Boundary(float(edges[edge]), exact)
            before[edge] += count
            found[before[edge]] = Boundary(float(edges[edge]), None)
        return found

    def periods(self, boundaries: list[Boundary]) -> Callable[[Batch], Array]:
        """How many of the boundaries each row has passed."""

        def period(batch: Batch) -> Array:
            times = self.of(batch)
            return np.asarray(sum(own.is_passed_by(times).astype(np.int16) for own in boundaries))

        return period
