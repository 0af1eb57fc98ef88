"""Suggesting a pipeline for an input, from a bounded sample of it."""

from __future__ import annotations

import math
from contextlib import closing
from dataclasses import dataclass, replace
from tempfile import TemporaryDirectory
from typing import Any

from pydantic import Field

from ftops.advice.diagnosis import Diagnosis, diagnose
from ftops.advice.leaks import gives_away
from ftops.advice.plan import Label, ModelType, Plan
from ftops.artifacts.paths import Folder, Storage
from ftops.columns.batch import Batch
from ftops.columns.schema import Schema
from ftops.columns.values import to_numbers, to_values
from ftops.engines.local import LocalEngine
from ftops.engines.progress import Progress
from ftops.engines.table import Context
from ftops.errors import InputError, quoted
from ftops.io.frames import library_of
from ftops.io.locating import locate
from ftops.io.source import Expectation, Scan
from ftops.libs import pl
from ftops.monitoring.surveys import evenly
from ftops.options import Options, RunOptions

SAMPLE_ROWS, SAMPLE_CELLS = 50_000, 2_000_000
MOST_CODED_CLASSES = 20  # A label of so few numbers may be classes.
READING_OPTIONS = (
    "partitions",
    "format",
    "sep",
    "header",
    "names",
    "decimal",
    "encoding",
    "missing",
    "types",
)


class Suggest(Options):
    """Print a pipeline config for a file, and on standard error what becomes of each column."""

    label_column: str = Field(description="What the model is to predict.")
    model_type: ModelType = Field(default="linear", description="What is to train on the output.")


@dataclass(frozen=True)
class Suggestion:
    config: dict[str, Any]
    reasons: list[str]
    """A line for each column."""


def suggestion(wish: Suggest, data: Any, given: dict[str, Any], storage: Storage) -> Suggestion:
    for name in given.keys() - READING_OPTIONS:
        raise InputError(f"suggest takes no {quoted(name)}, only {', '.join(READING_OPTIONS)}.")
    schema, sample = _sample(data, wish.label_column, RunOptions(**given), storage)
    name = str(schema.single(wish.label_column))
    label, positive = _label(sample[name], schema, name)
    is_amount = label.role == "number" and label.distinct > MOST_CODED_CLASSES
    known = Label(name, positive, has_mean=is_amount or label.distinct == 2)
    plan = Plan(schema, wish.model_type, sample.height, known)
    reasons = []
    for field in schema.fields:
        if field.name == name:
            reasons.append(f"{schema.title(name)}: the label ({label.why})")
            continue
        column = diagnose(sample[field.name], field)
        gaps = f", {column.gaps:.0%} missing" * (0.005 <= column.gaps < 1)
        reason = (
            f"{schema.title(field.name)}: {column.role} ({column.why}{gaps}): {plan.add(column)}"
        )
        if column.role in ("number", "category", "time") and gives_away(column, label):
            reason += ". It all but gives the label away: drop it unless it is known beforehand"
        reasons.append(reason)
    if not plan.has_features:
        raise InputError("No column would make a feature.\n" + "\n".join(reasons))
    return Suggestion({"steps": plan.steps()}, reasons)


def _label(cells: pl.Series, schema: Schema, name: str) -> tuple[Diagnosis, str | None]:
    """And its positive class, if that needs saying."""
    field = schema.field(name)
    numbers, words = to_numbers(cells, field)
    values = numbers.fill_nan(None) if words is None else to_values(cells, field)
    label = Diagnosis(name, "number" if words is None else "category", "", values)
    if label.distinct < 2:
        raise InputError(f"The label, {schema.label(name)}, has fewer than two values.")
    gaps = f"; {values.null_count():,} rows of the sample lack it" * values.has_nulls()
    if label.distinct > 2:
        kind = "numbers" if words is None else "classes; for Dummy, pass output_format=parquet"
        return replace(label, why=f"{label.distinct:,} {kind}{gaps}"), None
    if words is None and set(values.drop_nulls()) in ({0, 1}, {-1, 1}):
        return replace(label, why=f"two classes{gaps}"), None
    counts = to_values(cells, field).filter(values.is_not_null()).alias("name").value_counts()
    rarer = counts.sort("count", "name", descending=[False, True])["name"][0]
    why = f"two classes, the rarer being {quoted(rarer)}{gaps}"
    return replace(label, why=why), rarer


def _some_rows(data: Any) -> Any:
    rows = evenly(data.shape[0], SAMPLE_ROWS)
    return data.take(rows) if library_of(data) in ("pandas", "pyarrow") else data[rows]


def _sample(
    data: Any, label: str, options: RunOptions, storage: Storage
) -> tuple[Schema, pl.DataFrame]:
    with TemporaryDirectory() as folder, closing(LocalEngine(Progress())) as engine:
        context = Context(
            engine, storage, Folder(storage.path(folder), storage.path(folder)), 0, ""
        )
        expect = Expectation([label] * (not label.isdigit()), sample=True)
        given = _some_rows(data) if library_of(data) else data
        source = locate(given, options, storage).open(options, expect, context)
        if source.schema.vector:
            raise InputError("suggest is for a table of columns, and this input is sparse vectors.")
        source = source.declaring(options).reading_numbers(source.schema.names)
        most = min(SAMPLE_ROWS, SAMPLE_CELLS // len(source.schema.names))

        def some(batch: Batch) -> pl.DataFrame:
            return pl.DataFrame(
                batch.take(evenly(len(batch), math.ceil(most * batch.ledger.share))).columns
            )

        pieces = source.table(context, Scan(source.schema)).parts.collect("read", some)
    return source.schema, pl.concat(pieces, how="vertical_relaxed")
