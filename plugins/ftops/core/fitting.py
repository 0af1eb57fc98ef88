"""Fitting transforms in order, each on the output of those before it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ftops.artifacts.lineage import Lineage
from ftops.artifacts.paths import Storage
from ftops.columns.batch import Batch
from ftops.columns.schema import Column, Schema
from ftops.core.chain import Chain, Stage
from ftops.core.leakage import check_categories
from ftops.core.own_rows import row_sample
from ftops.core.recall import Fits, Recalled, fit_keys
from ftops.core.runner import StageRun, parsed_as_numbers
from ftops.core.step import Fitted, Transform
from ftops.engines.table import Table
from ftops.monitoring.surveys import Survey

Check = Callable[[Batch], Batch]
"""Sets aside the rows that something cannot take."""


@dataclass(frozen=True)
class Fit:
    stages: list[StageRun]
    table: Table[Batch]
    """The output, not yet computed."""
    result: dict[str, Any]
    screened: Table[Batch]
    """The input, without the rows that a later step set aside."""
    remarks: list[str]

    @property
    def chain(self) -> Chain:
        return Chain(tuple(run.stage for run in self.stages))

    def profiled(self, surveys: Mapping[int, Survey]) -> Chain:
        """The model, given the surveys that computing the output took."""
        return Chain(
            tuple(
                replace(stage, profile=surveys[number].profile(stage.fitted_on is not None))
                for number, stage in enumerate(self.chain.stages)
            )
        )


def numbers_to_parse(
    transforms: Sequence[Transform], schema: Schema, storage: Storage
) -> tuple[set[Column], set[Column]]:
    first = transforms[0].reading(schema, storage)
    # A step that keeps its cells keeps its columns, so the next one has the same to choose from.
    following = transforms[1:2] if first.keeps_cells else ()
    return parsed_as_numbers([first, *(one.reading(schema, storage) for one in following)])


def fit(
    transforms: Sequence[Transform],
    table: Table[Batch],
    lineage: Lineage,
    last_check: Callable[[Schema], Check | None] = lambda _: None,
) -> Fit:
    """`last_check` is that of the sink, for output of a given schema.

    A row that a later step sets aside must shape no earlier one. So the fit starts again without
    such rows, which it finds by running the stages fitted so far.
    """
    context = table.context
    if context.set_aside and not context.rehearses and any(t.publishes for t in transforms[:-1]):
        trial = replace(table, context=replace(context, rehearses=True))
        table = replace(fit(transforms, trial, lineage, last_check).screened, context=context)
    stages, result, rows = list[StageRun](), dict[str, Any](), table
    remarks: list[str] = []
    for number, transform in enumerate([*transforms, None]):
        if context.set_aside and any(run.stage.fitted_on for run in stages):
            check = transform.check(rows) if transform else last_check(rows.schema)
            if check and rows.parts.reduce("check", partial(_late_faults, check)):
                screened = table.map(partial(_screened, stages, check))
                return fit(transforms, screened, lineage, last_check)
        if transform:
            if rows.lacking:
                rows.check_has(transform.columns_read(rows.schema, context.storage))
            if any(run.stage.step.is_cross_fitted for run in stages):
                reading = transform.reading(rows.schema, context.storage)
                check_categories(reading, [run.stage for run in stages])
            transform = transform.meeting(rows) if isinstance(transform, Recalled) else transform
            fitted = transform.fit_after(rows, _earlier(transforms, stages))
            remarks += fitted.remarks
            fitted_on = lineage if transform.learns else fitted.borrowed_from
            stage = Stage(fitted.step, fitted.inputs.schema, fitted_on=fitted_on)
            if any(later.keeps_index for later in transforms[number + 1 :]):
                key = fit_keys(transforms[: number + 1])[-1]
                stage = replace(stage, key=key, row_sample=_sample(transform, fitted, rows))
            stages.append(StageRun(stage, fitted.step.reading, number))
            rows = fitted.inputs.of(stages[-1].finish(fitted.inputs.parts, fitted.cross_fitted))
            rows, result = rows.with_schema(stage.output_schema), result | fitted.result
    return Fit(stages, rows, result, table, remarks)


def _sample(transform: Transform, fitted: Fitted, rows: Table[Batch]) -> tuple[int, ...]:
    if isinstance(transform, Recalled) and not transform.fits_again:
        return tuple(transform.stage.row_sample)
    return row_sample(rows) if fitted.cross_fitted else ()


def _earlier(transforms: Sequence[Transform], stages: Sequence[StageRun]) -> Fits:
    keys = fit_keys(transforms[: len(stages)])
    pairs = zip(keys, transforms, strict=False)
    fresh = frozenset(key for key, own in pairs if key and not isinstance(own, Recalled))
    return Fits(tuple(run.stage for run in stages), keys, fresh)


def _late_faults(check: Check, batch: Batch) -> int:
    new = check(batch).faults_since(batch)
    return sum(not fault.by_fit for fault in new)


def _screened(stages: Sequence[StageRun], check: Check, batch: Batch) -> Batch:
    trial = batch
    for stage in stages:
        trial = stage.on_batch(trial)
    new = check(trial).faults_since(batch)
    return batch.with_faults([fault for fault in new if not fault.by_fit])
