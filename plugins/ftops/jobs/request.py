"""Everything that one run is asked to do, and what it has to work with."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from ftops.artifacts.lineage import Lineage
from ftops.artifacts.manifest import Dataset
from ftops.artifacts.paths import Folder, Storage
from ftops.artifacts.writers import Writer
from ftops.columns.batch import Batch
from ftops.engines.table import Context, Table
from ftops.errors import InputError, LeakageError
from ftops.io.input import Input
from ftops.io.sink import Sink
from ftops.io.source import Expectation, Source
from ftops.jobs.writing import Written, write_table
from ftops.options import Job, RunOptions
from ftops.report_model import Report, Section
from ftops.sampling.base import Plan
from ftops.sampling.draws import sample

Keep = Callable[[Report], None]
"""Takes a job's report."""


@dataclass(frozen=True)
class Request:
    job: Job
    input: Any
    """A path, several, a query, or a table in memory or in Spark."""
    output: str
    options: RunOptions
    storage: Storage = field(default_factory=Storage)
    run: str = ""
    """Who is asking, such as an Airflow task instance. Manifests and reports record it."""
    dag_run: str = ""
    attempt: str = ""
    writers: Mapping[str, str] = field(default_factory=dict)
    """For some of the outputs that the job reads, the run that must have written each."""

    def with_options(self, **changes: Any) -> Request:
        return replace(self, options=self.options.model_copy(update=changes))

    @property
    def writer(self) -> Writer:
        return Writer(self.run, self.dag_run)


@dataclass
class Outcome:
    """What a job made, before it is published."""

    written: Written
    datasets: dict[str, Dataset]
    result: dict[str, Any]
    """A Folder here stands for the path that it will have."""
    attention: list[str] = field(default_factory=list)
    sections: list[Section] = field(default_factory=list)
    refusal: str | None = None
    """Why the output must not be published."""


@dataclass
class Workspace:
    options: RunOptions
    input: Input
    context: Context
    out: Folder

    @property
    def set_aside(self) -> bool:
        return self.options.set_aside

    def open(self, expect: Expectation) -> Source:
        return self.input.source(self.options, expect, self.context)

    def sampled(self, table: Table[Batch]) -> Table[Batch]:
        return sample(table, self.options.sample_rate, "input")

    @contextmanager
    def leakage_guard(self) -> Iterator[None]:
        try:
            yield
        except LeakageError as error:
            if not self.options.allow_leakage:
                raise LeakageError(f"{error} Pass allow_leakage=True if you mean it.") from None

    def write(
        self,
        table: Table[Batch],
        sink: Sink,
        lineages: dict[str, Lineage],
        plan: Plan | None = None,
    ) -> tuple[Outcome, list[Folder]]:
        """Write a table to the named folders."""
        folders = [self.out.child(name) for name in lineages]
        rejects = self.out.child("rejected") if self.set_aside else None
        written = write_table(table, sink, folders, rejects, plan)
        counts = written.counts
        if not counts["passed"] and not counts["sampled_out"]:
            every_row_is_bad = 'Every row is bad. Run with on_bad_rows="error" to see why.'
            raise InputError(every_row_is_bad if counts["rejected"] else "The input has no rows.")
        rows = written.rows.sum(axis=1).tolist()
        datasets = {n: sink.dataset(r, lineages[n]) for n, r in zip(lineages, rows, strict=True)}
        result: dict[str, Any] = {"rows": sum(rows), "rejectedRows": counts["rejected"]}
        result["skippedLines"] = counts["skipped_lines"]
        result |= {"rejected": rejects} if rejects else {}
        return Outcome(written, datasets, result), folders
