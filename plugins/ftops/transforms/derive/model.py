"""A fitted Derive: its expressions, and the types that its columns had."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from ftops.artifacts.model_file import saved
from ftops.columns.batch import Batch
from ftops.columns.fields import NUMERIC, Field
from ftops.columns.ledger import Fault
from ftops.columns.schema import Column, Schema
from ftops.columns.shapes import Shape, of_sources
from ftops.columns.values import MISSING_AMONG_NUMBERS, not_of_type
from ftops.core.reading import Inputs, Reading
from ftops.core.step import Results, RowFunction, Step
from ftops.errors import quoted
from ftops.expressions.conversions import dtype_of
from ftops.expressions.syntax import names_in, outline, parse
from ftops.libs import Array, np, pl
from ftops.transforms.derive.natures import Nature, cast_to, read_as, read_cell
from ftops.transforms.derive.program import ITSELF, Formula, Program, Read

MISSING_RESULTS = "", float("inf"), -float("inf")
WAS_WHOLE = "; the fit had only integers here, so fit again with `types` to take any number"


@dataclass(frozen=True)
class Derived(Inputs):
    watched: pl.DataFrame
    results: list[pl.Series]
    odd: Counter[Column]

    def numbers(self) -> Array:
        return self.watched.cast(pl.Float64).to_numpy(order="fortran").T


@saved("formulas")
@dataclass(frozen=True)
class Formulas(Reading[Derived]):
    """It computes as it reads, since only that shows which rows are bad."""

    formulas: tuple[Formula, ...]
    natures: tuple[Nature, ...]

    def __reduce__(self) -> tuple[Any, ...]:
        return Formulas, (self.formulas, self.natures)

    @cached_property
    def _natures(self) -> dict[Column, Nature]:
        return {own.column: own for own in self.natures}

    @cached_property
    def program(self) -> Program:
        return Program(self.formulas, self._natures.__getitem__)

    @cached_property
    def columns(self) -> tuple[Column, ...]:  # type: ignore[override]
        return tuple(dict.fromkeys(read.column for read in self.program.reads))

    @cached_property
    def _numbers(self) -> dict[Column, str]:
        reads = self.program.reads.items()
        numbers = ("integer", "number")
        return {
            own.column: name for own, name in reads if own.type in numbers and own.cast != "misfits"
        }

    @property
    def numeric(self) -> Sequence[Column]:
        return tuple(self._numbers)

    @property
    def watched_numbers(self) -> Sequence[Column]:
        return tuple(self._numbers)

    @property
    def parsable(self) -> Sequence[Column]:
        other = {read.column for read in self.program.reads if read.type != "number" or read.cast}
        return [c for c in self._numbers if c in self.program.results and c not in other]

    def read(self, batch: Batch) -> Derived:
        columns, faults = {"row": pl.Series(batch.records)}, list[Fault]()
        shown = None if batch.ledger.set_aside else 1
        for read, name in self.program.reads.items():
            columns[name], wrong = self._cells(batch, read)
            for row in () if wrong is None else wrong.arg_true()[:shown]:
                faults.append(self._fault(batch, read, row))
        frame = pl.DataFrame(columns) if faults else self.program.run(pl.DataFrame(columns))
        for name, (formula, problem) in self.program.faults.items() if not faults else ():
            for record, value in frame.select("row", name).drop_nulls()[:shown].iter_rows():
                reason = f"in {quoted(formula.expression)} for {formula.key}, {quoted(value)}"
                faults.append(Fault(record, None, f"{reason} {problem}"))
        if faults:
            firsts = {fault.record: fault for fault in reversed(faults)}
            return self.read(batch.with_faults([firsts[record] for record in sorted(firsts)]))
        odd = Counter[Column]()
        for column, name in self.program.odd:
            odd[column] += int(frame[name].is_finite().not_().sum())
        results = [
            frame.select(own.expr).to_series()
            if odd[column] or own.type == "text"
            else frame[self.program.unchecked[column]]
            for column, own in self.program.results.items()
        ]
        return Derived(batch, frame[list(self._numbers.values())], results, odd)

    def field(self, read: Read, schema: Schema) -> Field:
        """A column of numbers has the gaps of numbers, even where it is read as text."""
        field, nature = schema.field(read.column), self._natures.get(read.column)
        among_numbers = read.type == "text" and nature and nature.read_as in NUMERIC
        if among_numbers and field.missing is None:
            return replace(field, missing=MISSING_AMONG_NUMBERS)
        return field

    def _cells(self, batch: Batch, read: Read) -> tuple[pl.Series, pl.Series | None]:
        nature, field = self._natures.get(read.column), self.field(read, batch.schema)
        if read.cast:
            return cast_to(batch.cells(read.column), field, read.type)[read.cast == "misfits"], None
        spelling = nature.spelling if nature else None
        return read_as(batch.cells(read.column), field, read.type, spelling, read.format)

    def _fault(self, batch: Batch, read: Read, row: int) -> Fault:
        cell, field = batch.cells(read.column)[row], batch.schema.field(read.column)
        reason = not_of_type(cell, field, read.type)
        if read.type == "integer" and isinstance(cell, float) and cell.is_integer():
            reason = f"the float {cell:.0f} has lost digits; read it as text or as 64-bit integers"
        elif read.type == "integer":
            reason += WAS_WHOLE
        return Fault(int(batch.records[row]), read.column, reason)


@saved("derive")
@dataclass(frozen=True)
class DeriveModel(Step[Derived]):
    formulas: Formulas

    @property
    def reading(self) -> Formulas:
        return self.formulas

    @property
    def outputs(self) -> Sequence[Column]:
        return tuple(self.formulas.program.results)

    def shapes(self, schema: Schema, learned: bool) -> Mapping[Column, Shape]:
        shapes: dict[Column, Shape] = {}

        def latest(column: Column) -> Shape:
            return shapes.get(column, schema.shape(column))

        for formula in self.formulas.formulas:
            tree = parse(formula.expression)
            itself = {
                name: ITSELF for name, column in formula.names if formula.outputs == (column,)
            }
            meaning = outline(tree, itself)
            own = () if meaning == [ITSELF] else self.shaped_by(meaning)
            read = [latest(column) for _, column in formula.names]
            uses_itself = ITSELF in names_in(tree)
            shapes |= {
                c: of_sources(read + [latest(c)] * uses_itself, own) for c in formula.outputs
            }
        return shapes

    def transform(self, inputs: Derived) -> Results:
        return inputs.results

    def tally(self, inputs: Derived, results: Any) -> Array:
        """For each output, the infinities and NaNs that became missing."""
        return np.array([inputs.odd[column] for column in self.outputs])

    def row_function(self, schema: Schema) -> RowFunction | None:
        program, columns = self.formulas.program, self.formulas.columns
        if not program.reads or any(read.cast for read in program.reads):
            return None
        readers = [
            (columns.index(r.column), self.formulas.field(r, schema), r.type) for r in program.reads
        ]
        types = pl.Schema({name: dtype_of(read.type) for read, name in program.reads.items()})

        def derive(cells: list[Any]) -> list[Any]:
            try:
                row = [read_cell(cells[at], field, type) for at, field, type in readers]
            except ValueError, OverflowError:
                return []
            found = program.run(pl.DataFrame([row], types, orient="row")).row(0, named=True)
            if any(found[name] is not None for name in program.faults):
                return []
            results = (found[program.unchecked[column]] for column in program.results)
            return [None if own in MISSING_RESULTS or own != own else own for own in results]

        return derive

    def skipping(self, unwanted: Set[Column]) -> DeriveModel:
        kept: list[Formula] = []
        for formula in reversed(self.formulas.formulas):
            if outputs := tuple(own for own in formula.outputs if own not in unwanted):
                kept.insert(0, replace(formula, outputs=outputs))
                unwanted = unwanted - {column for _, column in formula.names}
        return DeriveModel(replace(self.formulas, formulas=tuple(kept)))

    def remarks(self, schema: Schema, tally: Array) -> list[str]:
        pairs = zip(map(schema.title, self.outputs), tally.tolist(), strict=True)
        counted = [f"{title} ({count:,})" for title, count in pairs if count]
        return [f"Infinity or NaN written as missing: {', '.join(counted)}."] if counted else []

    def output_schema(self, schema: Schema) -> Schema:
        schema = schema.with_results(self.outputs, "number")
        results = () if schema.sparse else self.formulas.program.results.items()
        return schema.with_fields(_field(str(column), own.type) for column, own in results)


def _field(name: str, type: Any) -> Field:
    """Text is declared, so that Parquet does not take a result such as '12' for a number."""
    field = Field.typed(name, "timestamp" if type == "date" else type)
    return replace(field, declared=type == "text")
