"""Running steps: on the parts of a table, on one batch, or on one row."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from ftops.columns.batch import Batch
from ftops.columns.fields import NUMERIC, Field
from ftops.columns.ledger import Ledger
from ftops.columns.row_values import is_declared_type, series_of
from ftops.columns.schema import Column, Schema
from ftops.columns.values import not_of_type
from ftops.columns.vectors import Vectors, offsets_of
from ftops.core.chain import Chain, Stage
from ftops.core.dividing import fitting_memory
from ftops.core.reading import Inputs, Reading
from ftops.core.step import Results, RowFunction
from ftops.engines.base import Each, Parts
from ftops.engines.table import Table
from ftops.errors import InputError
from ftops.libs import np, pl
from ftops.monitoring.surveys import SPARSE_COLUMNS, NumberSurvey, Survey, ValueSurvey, sample_rows

OVERFLOW = "the result is too large for a 64-bit float"


@dataclass(frozen=True)
class StageRun:
    """One stage, ready for data of the schema that it holds."""

    stage: Stage
    reading: Reading[Any]
    number: int

    def finish(
        self, inputs: Parts[Any], transform: Callable[[Any], Results] | None = None
    ) -> Parts[Batch]:
        if lookup := self.stage.step.lookup:
            inputs = inputs.look_up(lookup).map(lambda pair: replace(pair[0], found=pair[1]))
        transform = transform or self.stage.step.transform
        return inputs.map(lambda own: self._transformed(own, transform, watch=True))

    def on_batch(self, batch: Batch) -> Batch:
        inputs = self.reading.read(batch)
        if lookup := self.stage.step.lookup:
            inputs = replace(inputs, found=lookup.find(inputs.keys["name"]))
        return self._transformed(inputs, self.stage.step.transform, watch=False)

    def _transformed(
        self, inputs: Inputs, transform: Callable[[Any], Results], watch: bool
    ) -> Batch:
        with np.errstate(all="ignore"):
            results = transform(inputs)
        batch = self._placed(replace(inputs.batch, schema=self.stage.output_schema), results)
        ledger = batch.ledger
        if self.stage.fitted_on and not self.reading.keeps_cells:
            ledger = replace(ledger, computed=ledger.computed.union(self.stage.step.outputs))
        if watch:
            survey = self._survey(inputs, results, batch)
            ledger = replace(ledger, surveys={**ledger.surveys, self.number: survey})
        return self._without_overflow(replace(batch, ledger=ledger), results)

    def _placed(self, batch: Batch, results: Results) -> Batch:
        outputs, schema = self.stage.step.outputs, batch.schema
        if isinstance(results, Vectors):
            return batch.with_vectors(results)
        if isinstance(results, np.ndarray):
            return batch.with_numbers(outputs, results, whole=self._gives_bins)
        fields = map(schema.field, outputs)
        words = any(field.read_as not in NUMERIC or field.listed for field in fields)
        batch = batch.with_cells(dict(zip(outputs, results, strict=True)))
        return replace(batch, bare=batch.bare and not words)

    @cached_property
    def _gives_bins(self) -> bool:
        return set(self.stage.step.outputs) <= set(self.stage.output_schema.binned)

    def _without_overflow(self, batch: Batch, results: Results) -> Batch:
        if isinstance(results, Vectors) and not batch.schema.indexed:
            return batch.reject_entries(
                results.infinite(self.stage.step.outputs), lambda _: OVERFLOW
            )
        if isinstance(results, np.ndarray) and (infinite := np.isinf(results)).any():
            outputs, culprits = self.stage.step.outputs, infinite.argmax(axis=0)
            rows = np.asarray(infinite.any(axis=0))
            return batch.reject(rows, lambda row: (outputs[culprits[row]], OVERFLOW, True))
        return batch

    @cached_property
    def watched_results(self) -> Sequence[Column]:
        outputs = self.stage.step.outputs
        if tuple(outputs) == self.reading.columns and self.reading.watched_numbers:
            return self.reading.watched_numbers
        if (schema := self.stage.output_schema).vector:
            return outputs[:SPARSE_COLUMNS] if schema.sparse else ()
        return [column for column in outputs if schema.field(column).read_as in NUMERIC]

    def _survey(self, inputs: Inputs, results: Results, placed: Batch) -> Survey:
        numbers, counts, watched = None, inputs.value_counts(), self.reading.watched_numbers
        if watched:
            rows = sample_rows(len(placed), len(watched), placed.ledger.share)
            whole = inputs.numbers()
            before = inputs.batch.peek(watched, rows) if whole is None else whole[:, rows]
            if isinstance(results, np.ndarray):
                after = results[: len(self.watched_results), rows].astype(float)
            else:
                after = placed.peek(self.watched_results, rows)
            profile = self.stage.profile.numbers if self.stage.profile else None
            numbers = NumberSurvey.of(before if whole is None else whole, before, after, profile)
        values = ValueSurvey.of(counts) if counts else None
        return Survey(numbers, values, self.stage.step.tally(inputs, results))

    def row_function(self, ledger: Ledger) -> RowFunction:
        """From a row's cells to the next stage's. A vector's indices are a cell each."""
        step, before, after = self.stage.step, self.stage.schema, self.stage.output_schema
        quick = step.row_function(before)
        if quick is None:
            return lambda row: self._through_batch(row, ledger)
        read = [before.position(column) for column in self.reading.columns]
        if after.vector:
            row_id = before.position(str(step.row_id))
            return lambda row: quick([row[at] for at in (row_id, *read)])
        made = {column: len(before.names) + at for at, column in enumerate(step.outputs)}
        order = [made[name] if name in made else before.positions[name] for name in after.names]

        def run(row: list[Any]) -> list[Any]:
            cells = row + quick([row[at] for at in read])
            if made and len(cells) == len(row):
                return self._through_batch(row, ledger)
            return [cells[at] for at in order]

        return run

    def _through_batch(self, row: list[Any], ledger: Ledger) -> list[Any]:
        schema = self.stage.schema
        cells = dict(zip(schema.names, row, strict=True))
        read = {str(name): series_of([cells[str(name)]]) for name in self.reading.columns}
        batch = self.on_batch(Batch(schema, read, np.arange(1), ledger))
        cells |= {str(name): batch.cells(name)[0] for name in self.stage.step.outputs}
        return [cells[name] for name in batch.schema.names]


class Run:
    """A chain, ready for data of one schema. Without `each`, only for its `row_function`."""

    def __init__(self, chain: Chain, schema: Schema, each: Each | None) -> None:
        self.schema = schema
        self.numbered = [name for name in chain.expected.optional if name not in schema.positions]
        """Columns that the data lacks, in which rows get their numbers."""
        schema = schema.with_fields(_row_numbers(name) for name in self.numbered)
        self.stages: list[StageRun] = []
        for number, trained in enumerate(chain.stages):
            stage = replace(trained, schema=schema)
            reading = stage.step.reading_for(schema, each) if each else stage.step.reading
            self.stages.append(StageRun(stage, reading, number))
            schema = stage.output_schema
        self.output_schema = schema

    def on_table(self, table: Table[Batch]) -> Table[Batch]:
        for name in self.numbered:
            table = with_row_numbers(table, name)
        for stage in self.stages:
            table = fitting_memory(table, stage.reading)
            table = table.of(stage.finish(table.parts.map(stage.reading.read)))
        return table.with_schema(self.output_schema)

    def on_batch(self, batch: Batch) -> Batch:
        for name in self.numbered:
            batch = _numbered(batch, name, 0)
        for stage in self.stages:
            batch = stage.on_batch(batch)
        return batch

    def row_function(self, ledger: Ledger) -> RowFunction:
        functions = [stage.row_function(ledger) for stage in self.stages]
        declared = [(at, field) for at, field in enumerate(self.schema.fields) if field.declared]
        absent = [None] * len(self.numbered)

        def run(row: list[Any]) -> list[Any]:
            for at, field in declared:
                if not is_declared_type(row[at], field):
                    problem = not_of_type(row[at], field, field.read_as)
                    raise InputError(f"{self.schema.label(field.name)}: {problem}.")
            row = row + absent
            for function in functions:
                row = function(row)
            return row

        return run


def _row_numbers(name: str) -> Field:
    return replace(Field.typed(name, "integer"), row_number=True)


def with_row_numbers(table: Table[Batch], name: str) -> Table[Batch]:
    """Add a column of each row's number in the input, from 0."""

    def records(batch: Batch) -> int:
        return len(batch) + len(batch.ledger.faults) + batch.ledger.counts["sampled_out"]

    table = table.cache()
    starts = offsets_of(np.array(table.parts.collect("read", records)))
    numbered = table.map(lambda batch: _numbered(batch, name, starts[batch.ledger.part]))
    return numbered.with_schema(table.schema.with_fields([_row_numbers(name)]))


def _numbered(batch: Batch, name: str, start: int) -> Batch:
    schema = batch.schema.with_fields([_row_numbers(name)])
    return replace(batch.with_cells({name: pl.Series(name, batch.records + start)}), schema=schema)


def parsed_as_numbers(readings: Iterable[Reading[Any]]) -> tuple[set[Column], set[Column]]:
    """The columns that a source may parse as numbers, and those whose text must stay at hand."""
    first, *later = readings
    spelt = set(first.parsable) if first.keeps_cells else set()
    if later and not later[0].keeps_cells:
        spelt -= set(later[0].parsable)
    return set(first.parsable), spelt
