"""What has happened to the rows of one part, so that each is accounted for."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, NamedTuple, Protocol

from ftops.columns.schema import Column
from ftops.errors import InputError
from ftops.libs import pl

SHOWN_LINES = 20


class Place(NamedTuple):
    file: str
    unit: str
    number: int
    text: str


class Fault(NamedTuple):
    record: int
    column: Column | None
    reason: str
    by_fit: bool = False
    """Whether it is a value that a fitted step made, not the row as it came, that is at fault."""


class Origin(Protocol):
    """Where a part's rows came from."""

    def places(self) -> Iterator[Place]:
        """Where each record is. Slow, and only needed for bad rows."""

    def label(self, column: Column) -> str:
        """How a message refers to a column."""

    def idle_columns(self, names: Collection[str]) -> Mapping[str, pl.Series]:
        """Columns that were left out of the batch, with a cell for each record."""

    def as_written(self) -> Mapping[str, pl.Series]:
        """The text of any columns that were parsed as numbers, though their spelling is kept."""


@dataclass(frozen=True)
class Ledger:
    origin: Origin
    part: int = 0
    share: float = 1.0
    """About what fraction of the input the part is."""
    set_aside: bool = False
    may_divide: bool = False
    """Whether a reading may refuse the part as too large, and get it in pieces instead."""
    advice: str = ""
    """What a user can do about a bad row."""
    faults: tuple[Fault, ...] = ()
    counts: Counter[str] = field(default_factory=Counter)
    """Of rows and cells that the report mentions, such as those sampled out."""
    skipped: tuple[str, ...] = ()
    """The first few lines that were skipped although they were not blank."""
    computed: frozenset[Column] = frozenset()
    """The columns whose values a fitted step has made."""
    surveys: Mapping[int, Any] = field(default_factory=dict)
    """By the number of the step."""

    def with_faults(self, faults: Sequence[Fault]) -> Ledger:
        if faults and not self.set_aside:
            fault = faults[0]
            place = next(islice(self.origin.places(), fault.record, None))
            where = f"{place.file} {place.unit} {place.number}"
            if fault.column is not None:
                where += f", {self.origin.label(fault.column)}"
            raise InputError(f"{where}: {fault.reason}.\n{self.advice}".strip())
        return replace(self, faults=(*self.faults, *faults))

    def counting(self, **counts: int) -> Ledger:
        return replace(self, counts=self.counts + Counter(counts))

    def skipping(self, count: int, lines: Iterable[bytes]) -> Ledger:
        if not count:
            return self
        worded = (line for line in lines if re.search(rb"[^\s,;\x01]", line))
        shown = (
            line[:200].decode(errors="replace").strip() for line in islice(worded, SHOWN_LINES)
        )
        return replace(
            self.counting(skipped_lines=count), skipped=(*self.skipped, *shown)[:SHOWN_LINES]
        )

    def rejected(self) -> pl.DataFrame:
        """The rows that were set aside, with their reasons."""
        faults = {fault.record: fault for fault in reversed(self.faults)}
        rows = [
            (
                place.file,
                place.number,
                None if fault.column is None else self.origin.label(fault.column),
                fault.reason,
                place.text,
            )
            for record, place in enumerate(self.origin.places())
            if (fault := faults.get(record))
        ]
        return pl.DataFrame(rows, ["file", "line", "column", "reason", "row"], orient="row")
