"""Everything that one run is asked to do, and what it has to work with."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from ftops.artifacts.lineage import Lineage
from ftops.artifacts.manifest import Dataset
from ftops.artifacts.paths import Folder, Storage
from ftops.engines.table import Context, Table
from ftops.errors import InputError, LeakageError
from ftops.formats.batch import Batch
from ftops.formats.dense import DenseReader
from ftops.formats.schema import Column
from ftops.jobs.sink import Sink, Written
from ftops.jobs.source import Expectation, Input, Source, open_source
from ftops.options import Job, RunOptions
from ftops.report_model import Section
from ftops.sampling.base import Plan
from ftops.sampling.draws import sample


@dataclass(frozen=True)
class Request:
    job: Job
    input: str
    output: str
    options: RunOptions
    storage: Storage = field(default_factory=Storage)
    run: str = ""
    """Who is asking, such as an Airflow task instance. Manifests and reports record it."""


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
    lessons: dict[str, Any]
    """What earlier attempts found the input to be like."""
    dropped_last_column: bool = False

    def open(self, expect: Expectation) -> Source:
        source = open_source(
            self.input, self.options, replace(expect, **self.lessons), self.context
        )
        if isinstance(reader := source.reader, DenseReader):
            self.dropped_last_column = reader.dialect.trailing_sep and not reader.dialect.header
        return source

    def table(self, source: Source) -> Table[Batch]:
        return sample(source.table(self.context, self.options), self.options.sample_rate, "input")

    @contextmanager
    def leakage_guard(self) -> Iterator[None]:
        try:
            yield
        except LeakageError as error:
            if not self.options.allow_leakage:
                raise LeakageError(f"{error} Pass allow_leakage=True if you mean it.") from None

    def write(
        self,
        source: Source,
        table: Table[Batch],
        lineages: dict[str, Lineage],
        touched: Collection[Column] = (),
        plan: Plan | None = None,
    ) -> tuple[Outcome, list[Folder]]:
        """Write a table to the named folders."""
        sink = Sink.choose(source, table.schema, self.options, touched)
        folders = [self.out.child(name) for name in lineages]
        rejects = self.out.child("rejected") if self.options.on_bad_rows == "set-aside" else None
        written = sink.write(table, folders, rejects, plan)
        if not written.passed and not written.sampled_out:
            every_row_is_bad = 'Every row is bad. Run with on_bad_rows="error" to see why.'
            empty = f"The input {self.input.path} has no rows."
            raise InputError(every_row_is_bad if written.rejected else empty)
        rows = written.rows.sum(axis=1).tolist()
        datasets = {n: sink.dataset(r, lineages[n]) for n, r in zip(lineages, rows, strict=True)}
        result: dict[str, Any] = {"rows": sum(rows), "rejectedRows": written.rejected}
        return Outcome(
            written, datasets, result | ({"rejected": rejects} if rejects else {})
        ), folders
