"""Dividing parts whose rows swell, so that memory follows a step's results and not their bytes.

Finding such parts takes a pass. So a job first runs without it, until a reading says that it must.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from typing import Any

from ftops.columns.batch import Batch
from ftops.core.reading import Reading
from ftops.engines.table import Context, Table
from ftops.errors import TooLarge
from ftops.libs import np

PIECE_RESULTS = 1_000_000


def with_room[R](work: Callable[[Context], R], context: Context, undo: Callable[[], None]) -> R:
    try:
        return work(context)
    except TooLarge:
        undo()
    return work(replace(context, divides=True))


def fitting_memory(table: Table[Batch], reading: Reading[Any]) -> Table[Batch]:
    """The table in parts that this reading can take."""
    if not reading.swells:
        return table
    if not table.context.divides:
        return table.map(
            lambda batch: replace(batch, ledger=replace(batch.ledger, may_divide=True))
        )

    def cuts(batch: Batch) -> list[int]:
        pieces = np.cumsum(reading.sizes(batch)) // PIECE_RESULTS
        return [0, *(np.flatnonzero(np.diff(pieces)) + 1).tolist(), len(batch)]

    found = table.parts.collect("measure", cuts)
    pieces = [(part, span) for part, own in enumerate(found) for span in pairwise(own)]

    def piece(number: int, batch: Batch) -> Batch:
        (start, stop), ledger = pieces[number][1], batch.ledger
        if start:  # The first piece accounts for what the part has lost.
            ledger = replace(ledger, faults=(), counts=Counter(), skipped=(), surveys={})
        share = ledger.share * (stop - start) / max(len(batch), 1)
        return replace(
            batch.take(np.arange(start, stop)), ledger=replace(ledger, part=number, share=share)
        )

    return table.of(table.parts.repeated([part for part, _ in pieces], piece))
