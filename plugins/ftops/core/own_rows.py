"""Telling whether a table has the rows that a step was fitted on, in whatever order or format."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ftops.columns.batch import Batch
from ftops.engines.name_hashes import hashes_of
from ftops.engines.table import Table
from ftops.libs import Array, np, pl
from ftops.monitoring.surveys import evenly

SAMPLED_ROWS, FEWEST_ROWS = 256, 64


def _hashes(batch: Batch, names: Sequence[str]) -> Array:
    cells = pl.DataFrame({name: batch.values(name).fill_null("") for name in names})
    return hashes_of(cells.select(pl.concat_str(pl.all(), separator="|")).to_series())[:, 0]


def row_sample(table: Table[Batch]) -> tuple[int, ...]:
    """The hashes of a few rows from all over the table."""

    def some(batch: Batch) -> list[int]:
        rows = evenly(len(batch), math.ceil(SAMPLED_ROWS * batch.ledger.share))
        return list(_hashes(batch.take(rows), batch.schema.names).tolist())

    return () if table.schema.vector else tuple(sorted(set(table.parts.reduce("sample", some))))


def has_rows(table: Table[Batch], names: Sequence[str], sample: Sequence[int]) -> bool:
    """Whether half of the sample is there exactly once. By chance, at most 1/e of it would be."""
    if len(sample) < FEWEST_ROWS or not set(names) <= set(table.schema.names):
        return False
    wanted = np.array(sample, np.uint32)

    def counts(batch: Batch) -> Array:
        hashes = _hashes(batch, names)
        found = wanted.searchsorted(hashes[np.isin(hashes, wanted)])
        return np.bincount(found, minlength=len(wanted))

    return bool(2 * np.count_nonzero(table.parts.reduce("check", counts) == 1) >= len(wanted))
