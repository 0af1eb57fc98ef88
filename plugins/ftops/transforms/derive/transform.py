"""Derive's options, and the columns that its keys and names stand for."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import Any, Self

from pydantic import ConfigDict, Field, RootModel, model_validator

from ftops.artifacts.paths import Storage
from ftops.columns.batch import Batch
from ftops.columns.fields import PLAIN
from ftops.columns.schema import Column, Schema
from ftops.core.step import Fitted, Transform
from ftops.engines.table import Table
from ftops.errors import InputError, quoted, suggest
from ftops.expressions.syntax import names_in, parse
from ftops.libs import pl
from ftops.option_types import ConfigSource, range_ends
from ftops.options import Mistake
from ftops.transforms.derive.model import DeriveModel, Formulas
from ftops.transforms.derive.natures import Nature, find_natures, is_untyped, read_as
from ftops.transforms.derive.program import ITSELF, Formula, Program, blaming


class DeriveConfig(RootModel[dict[str, str]]):
    """A SQL expression for each new name or list of columns, in which `_` is the column."""

    model_config = ConfigDict(defer_build=True, coerce_numbers_to_str=True)

    @model_validator(mode="after")
    def _sound(self) -> Self:
        self.root.pop("$schema", None)
        if not self.root or not all(map(str.strip, self.root)):
            raise ValueError("map each column's name to its expression")
        templates_last = sorted(self.root.items(), key=lambda pair: _is_template(pair[1]))
        for key, expression in templates_last:
            with blaming(key, expression, InputError if _is_template(expression) else Mistake):
                parse(expression)
        return self


def _is_template(text: str) -> bool:
    return re.search(r"\{[{%#]", text) is not None


class Derive(Transform):
    """Compute columns from the same row, in SQL."""

    config: DeriveConfig | ConfigSource = Field(
        description="A JSON file, or its content: an expression for each name."
    )

    @property
    def expressions(self) -> dict[str, str]:
        return DeriveConfig.model_validate(self.config).root

    @property
    def learns(self) -> bool:
        return False

    def column_items(self) -> list[str]:
        items, made = [], {ITSELF}
        for key, expression in self.expressions.items():
            names = list(names_in(parse(expression)))
            names += map(str.strip, key.split(",")) if ITSELF in names else ()
            items += [name for name in names if name not in made]
            made.add(key)
        return items

    def _formulas(self, schema: Schema) -> tuple[Formula, ...]:
        formulas = []
        for key, expression in self.expressions.items():
            with blaming(key, expression):
                names = dict.fromkeys(names_in(parse(expression)))
                outputs = _outputs(key.strip(), schema, must_exist=ITSELF in names)
                if len(outputs) > 1 and names and ITSELF not in names:
                    raise ValueError(
                        f"the key names {len(outputs)} columns, but the expression has no _. "
                        "To add a column, choose a name with no hyphen or comma"
                    )
                found = tuple((name, _column(name, schema)) for name in names if name != ITSELF)
            formulas.append(Formula(key, expression, outputs, found))
            schema = schema.with_results(outputs, "number")
        return tuple(formulas)

    def _compiled(self, schema: Schema, of_text: Callable[[Column], Nature]) -> Formulas:
        """With the natures of just those columns that the expressions leave a doubt about."""
        formulas, asked = self._formulas(schema), {}

        def nature(column: Column) -> Nature:
            field = schema.field(column)
            asked[column] = of_text(column) if is_untyped(field) else Nature.of_field(column, field)
            return asked[column]

        program = Program(formulas, nature)
        if schema.sparse and {own.type for own in program.results.values()} - {"integer", "number"}:
            raise InputError("libsvm holds only numbers, so each expression must give one.")
        return Formulas(formulas, tuple(asked.values()))

    def reading(self, schema: Schema, storage: Storage) -> Formulas:
        """Before any data is read. A column of text may turn out to be other than this takes it."""
        self._formulas(schema)
        for type in "integer", "timestamp", "text":
            with suppress(InputError):
                return self._compiled(schema, partial(Nature, read_as=type, whole=True))
        return Formulas((), ())

    def check(self, table: Table[Batch]) -> Callable[[Batch], Batch]:
        reading = self.fit(table).step.reading
        return lambda batch: reading.read(batch).batch

    def fit(self, table: Table[Batch]) -> Fitted:
        cached = table.cache()
        formulas = self._fitted_on(cached)
        _try_out(formulas)
        if not any(is_untyped(table.schema.field(own.column)) for own in formulas.natures):
            cached = table  # No pass was needed, so none will be repeated.
        elif table.context.set_aside:  # A bad row must not decide a column's type.
            read = formulas.read
            cached = cached.map(lambda batch: read(batch).batch)
            formulas = self._fitted_on(cached)
        return Fitted(DeriveModel(formulas), cached.map(formulas.read))

    def _fitted_on(self, table: Table[Batch]) -> Formulas:
        schema = table.schema
        used = (
            column
            for own in self._formulas(schema)
            for column in (*own.outputs, *dict(own.names).values())
            if schema.sparse or column in schema.positions
        )
        texts = [column for column in dict.fromkeys(used) if is_untyped(schema.field(column))]
        natures = cache(lambda: dict(zip(texts, find_natures(table, texts), strict=True)))
        return self._compiled(schema, lambda column: natures()[column])


def _outputs(key: str, schema: Schema, must_exist: bool) -> tuple[Column, ...]:
    if name := schema.find(key):
        return (name,)
    items = [item.strip() for item in key.split(",")]
    ends = (end for pair in range_ends(key) for end in pair)
    is_list = len(items) > 1 or re.fullmatch(r"[0-9\s-]+", key) or any(map(schema.find, ends))
    try:
        return schema.resolve(items)
    except InputError:
        if must_exist or is_list or schema.vector:
            raise
    return (key,)


def _column(name: str, schema: Schema) -> Column:
    if schema.sparse and re.fullmatch(r"[cC][0-9]{1,18}", name):
        return int(name[1:])
    if found := schema.find(name):
        return found
    raise InputError(f"there is no column {quoted(name)}. {suggest(name, schema.names)}")


def _try_out(formulas: Formulas) -> None:
    """On a row of ones, so that Polars finds any fault in a pattern or a format."""
    program, ones = formulas.program, dict[str, Any]()
    for read, name in program.reads.items():
        type = "text" if read.cast == "misfits" else read.type
        cell = pl.Series(["2001-01-01" if read.type == "timestamp" else "1"])
        ones[name] = read_as(cell, PLAIN, type, None, "")[0]
    frame = pl.DataFrame(ones | {"row": [0]})
    for formula, stage in program.stages:
        with blaming(formula.key, formula.expression):
            try:
                frame = frame.with_columns(**stage)
            except pl.exceptions.PolarsError as error:
                raise ValueError(" ".join(str(error).split("\n\n")[0].split())) from None
