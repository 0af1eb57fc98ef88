"""A config's expressions, made ready to run on batches."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from ftops.artifacts.model_file import saved
from ftops.columns.schema import Column
from ftops.errors import InputError, quoted
from ftops.expressions.compiler import Compiler
from ftops.expressions.conversions import Value
from ftops.expressions.syntax import parse
from ftops.libs import pl
from ftops.transforms.derive.natures import Nature

ITSELF = "_"
FEW_ROWS = 1_000  # Up to here, handing work to threads takes longer than the work.


@saved("formula")
@dataclass(frozen=True)
class Formula:
    """One key of the config."""

    key: str
    expression: str
    outputs: tuple[Column, ...]
    names: tuple[tuple[str, Column], ...]
    """The column that each name in the expression stands for."""


@contextmanager
def blaming(key: str, expression: str, error_type: type[InputError] = InputError) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        problem = str(error) if str(error).endswith((".", "?")) else f"{error}."
        raise error_type(f"The expression {quoted(expression)} for {key}: {problem}") from None


@dataclass(frozen=True)
class Read:
    """One way in which a column of the input is read."""

    column: Column
    type: str
    format: str = ""
    """Of a time that an expression parses, in case it comes already parsed."""
    cast: Literal["values", "misfits"] | None = None
    """For a cast, which makes no bad row by itself: its results, or the cells that have none."""


class Program:
    """Its frames have a column for each of `reads`, and gain those of each of `stages` in turn."""

    def __init__(self, formulas: Sequence[Formula], nature: Callable[[Column], Nature]) -> None:
        self.reads: dict[Read, str] = {}
        self.results: dict[Column, Value] = {}
        self.unchecked: dict[Column, str] = {}
        """The frame's column that has each result, with any infinity or empty text still in it."""
        self.stages: list[tuple[Formula, dict[str, pl.Expr]]] = []
        self.faults: dict[str, tuple[Formula, str]] = {}
        """By the frame's column that has the values at fault."""
        self.odd: list[tuple[Column, str]] = []
        """Each column that may have got infinity or NaN, and the frame's column that says where."""
        self._nature = nature
        self._names: Mapping[str, Column] = {}
        for formula in formulas:
            self._add(formula)

    def _add(self, formula: Formula) -> None:
        stage, results = dict[str, pl.Expr](), {}

        def place(expr: pl.Expr) -> str:
            stage[name := f"{len(self.stages)}.{len(stage)}"] = expr
            return name

        def named(expr: pl.Expr) -> pl.Expr:
            self.stages.append((formula, {(name := str(len(self.stages))): expr}))
            return pl.col(name)

        with blaming(formula.key, formula.expression):
            tree = parse(formula.expression)
            for column in formula.outputs:
                self._names, compiler = (
                    {**dict(formula.names), ITSELF: column},
                    Compiler(self, named),
                )
                value = compiler.value(tree)
                if value.type in ("duration", "null"):
                    hint = " Use datediff, or extract the epoch." * (value.type == "duration")
                    raise ValueError(f"no column can hold its result, a {value.type}.{hint}")
                self.unchecked[column] = name = place(value.expr)
                present = Value(pl.col(name), value.type, value.may_be_odd).present
                results[column] = Value(present, value.type)
                self.odd += [(column, name)] * value.may_be_odd
                self.faults |= {place(own): (formula, problem) for own, problem in compiler.faults}
        self.stages.append((formula, stage))
        self.results |= results  # A key's columns all see the values from before it.

    def run(self, frame: pl.DataFrame) -> pl.DataFrame:
        is_small = frame.height <= FEW_ROWS
        add = pl.LazyFrame.with_columns_seq if is_small else pl.LazyFrame.with_columns
        for stage in self._aliased:
            frame = add(frame.lazy(), stage).collect(engine="in-memory")
        return frame

    @cached_property
    def _aliased(self) -> list[list[pl.Expr]]:
        return [[expr.alias(name) for name, expr in stage.items()] for _, stage in self.stages]

    def type_of(self, name: str, numeric: bool = False) -> str:
        if result := self.results.get(column := self._names[name]):
            type, whole = result.type, result.type != "number"
        else:
            type, whole = (nature := self._nature(column)).read_as, nature.whole
        return type if not numeric else "integer" if whole else "number"

    def cast(self, name: str, type: str) -> tuple[Value, pl.Expr] | None:
        if (column := self._names[name]) in self.results:
            return None
        values = Read(column, "timestamp" if type == "date" else type, cast="values")
        misfits = self._column(replace(values, cast="misfits"))
        return Value(self._column(values), values.type, type == "number", is_input=True), misfits

    def _column(self, read: Read) -> pl.Expr:
        return pl.col(self.reads.setdefault(read, f"in{len(self.reads)}"))

    def read(self, name: str, type: str, format: str = "") -> Value:
        if result := self.results.get(column := self._names[name]):
            return result
        if type == "text":
            self._nature(column)  # Its spelling must be on record.
        read = Read(column, "timestamp" if type == "date" else type, format)
        return Value(self._column(read), read.type, type == "number", is_input=True)
