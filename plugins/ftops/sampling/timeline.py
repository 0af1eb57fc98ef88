"""Ordering rows by a column of numbers or dates, without sorting the table."""

from __future__ import annotations

from collections.abc import Callable

from ftops.columns.batch import Batch
from ftops.columns.schema import Column
from ftops.columns.values import as_text, to_numbers
from ftops.engines.table import Table
from ftops.errors import quoted
from ftops.libs import Array, np, pl
from ftops.sampling.strata import Strata
from ftops.stats.ranks import order_statistics

# Year first only: 01/02/2024 is two different days in two countries.
DATE_FORMATS = (
    "%Y-%m-%d",
    "%Y-%m-%d %H:%M:%S%.f",
    "%Y-%m-%d %H:%M:%S%.f%#z",
    "%Y-%m-%d %H:%M",
    "%Y-%m-%d %H:%M%#z",
)


def instants(batch: Batch, column: Column) -> Array:
    """Numbers as they are, dates in microseconds, and NaN for anything else."""
    cells, field = batch.cells(column), batch.schema.field(column)
    if cells.dtype in (pl.Date, pl.Datetime):
        return cells.dt.epoch("us").cast(pl.Float64).to_numpy()
    times, wrong = to_numbers(cells, field)
    if wrong is not None:
        text = as_text(cells).str.strip_chars().str.replace_many(["/", "T"], ["-", " "])
        text = text.zip_with(
            text.str.contains(r"^[0-9]{4}-").fill_null(False), text.clear(len(text))
        )
        for form in DATE_FORMATS:
            if times.has_nulls():
                parsed = text.str.to_datetime(form, time_unit="us", strict=False)
                times = times.fill_null(parsed.dt.epoch("us").cast(pl.Float64))
    return times.to_numpy()


def with_instants(table: Table[Batch], column: Column) -> Table[Batch]:
    def check(batch: Batch) -> Batch:
        problem = "is neither a number nor a date such as 2024-12-31 or 2024-12-31 23:59:59"
        return batch.reject(
            ~np.isfinite(instants(batch, column)),
            lambda row: (column, f"{quoted(batch.cells(column)[row] or '')} {problem}"),
        )

    return table.map(check)


def periods(
    table: Table[Batch], column: Column, rows: int, cuts: Array
) -> Callable[[Batch], Array]:
    """Each row's period, where period i + 1 starts at rank cuts[i]. Ties go by input order."""
    times = table.map(lambda batch: instants(batch, column)[None])
    edges = np.unique(order_statistics(times, np.array([rows]), [cuts])[0].value)

    def run(batch: Batch) -> pl.Series:
        time = instants(batch, column)
        return (
            pl.Series("class", np.searchsorted(edges, time) + np.searchsorted(edges, time, "right"))
            .cast(pl.String)
            .str.zfill(5)
        )  # So that the order of the text is that of the numbers.

    # Rows between two edges are in one period whatever their order, so any order will do.
    runs = Strata.count(table, run)
    firsts = runs.sizes.cumsum() - runs.sizes

    def period(batch: Batch) -> Array:
        codes, ordinals = runs.locate(batch)
        return np.asarray(np.searchsorted(cuts, firsts[codes] + ordinals, side="right"))

    return period
