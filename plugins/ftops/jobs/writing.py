"""The last pass of a job: writing each part, and accounting for every row."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from ftops.artifacts.paths import Folder
from ftops.columns.batch import Batch
from ftops.columns.fields import Type
from ftops.columns.inference import Kinds, all_kinds, narrowest
from ftops.columns.ledger import SHOWN_LINES
from ftops.engines.table import Table
from ftops.io.sink import Sink
from ftops.libs import Array, np
from ftops.monitoring.surveys import Survey, add_surveys
from ftops.sampling.base import Plan

MOST_COPIES_AT_ONCE = 200_000  # rows


@dataclass(frozen=True)
class Written:
    counts: Counter[str]
    """The ledgers' counts, `rejected`, and the rows that `passed` into some folder."""
    rows: Array
    """By folder and class."""
    surveys: Mapping[int, Survey]
    skipped: tuple[str, ...]
    kinds: Kinds
    """Of the columns whose type the sink had to choose."""
    alike: bool = True
    """Whether all parts chose the same types."""

    def __add__(self, other: Written) -> Written:
        surveys = add_surveys(self.surveys, other.surveys)
        skipped = tuple(dict.fromkeys(self.skipped + other.skipped))[:SHOWN_LINES]
        counts, rows = self.counts + other.counts, self.rows + other.rows
        alike = self.alike and other.alike and self.types == other.types
        return Written(counts, rows, surveys, skipped, all_kinds(self.kinds, other.kinds), alike)

    @property
    def types(self) -> dict[str, Type]:
        return {name: narrowest(own) for name, own in self.kinds.items()}

    def account(self) -> dict[str, int]:
        counts = self.counts
        copies = int(self.rows.sum()) - counts["passed"]  # By oversampling, or into several folds.
        return {
            "read": counts["passed"] + counts["rejected"] + counts["sampled_out"],
            "written": int(self.rows.sum()),
            **{
                name: counts[name]
                for name in ("sampled_out", "rejected", "header_lines", "skipped_lines")
            },
            **({"copies": copies} if copies > 0 else {}),
        }


def write_table(
    table: Table[Batch],
    sink: Sink,
    folders: list[Folder],
    rejects: Folder | None,
    plan: Plan | None,
) -> Written:
    digits = max(5, len(str(len(table.parts))))
    route, strata = (plan.route, plan.strata) if plan else (None, None)

    def write_part(batch: Batch) -> Written:
        stem, converted = f"part-{batch.ledger.part:0{digits}}", sink.convert(batch)
        typed = sink.knowing(kinds := sink.kinds(converted))
        rows = np.zeros((len(folders), len(strata.classes) if strata else 1), np.int64)
        unused = 0
        if route and strata:
            survivors = np.isin(batch.records, converted.records)
            classes = strata.codes(batch)[survivors]
            uses = np.zeros(len(converted), np.int64)
            for folder, counts, copies in zip(folders, rows, route(batch), strict=True):
                uses += copies[survivors]
                counts += np.bincount(classes, copies[survivors], len(counts)).astype(int)
                for n, piece in enumerate(_copied(converted, copies[survivors])):
                    _write(typed, piece, folder, f"{stem}_{n:05}" if n else stem)
            unused = int(np.count_nonzero(uses == 0))
        else:
            rows += len(converted)
            _write(typed, converted, folders[0], stem)
        ledger = converted.ledger.counting(
            passed=len(converted) - unused,
            sampled_out=unused,
            rejected=len(converted.ledger.faults),
        )
        if rejects and (ledger.faults or not ledger.part):
            with rejects.create(f"{stem}.csv") as file:
                ledger.rejected().write_csv(file)
        return Written(ledger.counts, rows, ledger.surveys, ledger.skipped, kinds)

    written = table.parts.reduce("write", write_part)
    # Parts seldom differ, so writing again when they do is quicker than a pass to find the types.
    if written.alike:
        return written
    return write_table(table, sink.knowing(written.kinds), folders, rejects, plan)


def _copied(batch: Batch, copies: Array) -> Iterator[Batch]:
    rows, step = np.repeat(np.arange(len(batch)), copies), max(MOST_COPIES_AT_ONCE, 2 * len(batch))
    return (batch.take(rows[at : at + step]) for at in range(0, max(len(rows), 1), step))


def _write(sink: Sink, batch: Batch, folder: Folder, stem: str) -> None:
    # The first part is written even when empty, so that the folder exists on object storage.
    if len(batch) or not batch.ledger.part:
        with folder.create(stem + sink.suffix) as file:
            sink.write(batch, file)
