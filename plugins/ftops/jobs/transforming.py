"""Fitting transforms and applying models."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from pydantic import Field

from ftops.artifacts.index_states import are_in_line
from ftops.columns.batch import Batch
from ftops.columns.fields import NUMERIC
from ftops.columns.inference import Kinds, narrowest
from ftops.columns.schema import Column, Schema
from ftops.columns.shapes import MIXED, TWICE, is_reordered, replacement, titles
from ftops.core import fitting, leakage
from ftops.core.chain import Chain
from ftops.core.recall import recalled, until_current
from ftops.core.runner import Run, StageRun, parsed_as_numbers
from ftops.core.step import Transform
from ftops.engines.table import Table
from ftops.errors import InputError
from ftops.io.choosing import choose_sink
from ftops.io.precision import in_32_bits
from ftops.io.source import Expectation, Scan, Source, with_span
from ftops.jobs.idle_columns import (
    compacted,
    idle_columns,
    is_foreseeable,
    named_columns,
    with_idle_columns,
)
from ftops.jobs.request import Outcome, Workspace
from ftops.options import Job
from ftops.reports.overview import index_growth
from ftops.reports.steps import StepReview, listed
from ftops.transforms import model_folder, read_chain, with_exports
from ftops.transforms.pipeline import Pipeline

DRIFT_KEYS = {
    "maxPsi": "psi",
    "maxUnseenRate": "unseen",
    "maxMissingRate": "missing",
    "maxOutsideRate": "outside",
}


class Apply(Job):
    """Replay a saved model on new data, and measure how far that has drifted."""

    model: str = Field(description="The `model` of a fit.")
    inverse: bool = Field(default=False, description="Undo the model instead.")
    max_psi: float | None = Field(
        default=None,
        ge=0,
        description="Fail if a column's population stability index is above this.",
    )
    max_unseen_rate: float | None = Field(
        default=None,
        ge=0,
        le=1,
        description="Fail if a feature's share of unseen values rises this far above training's.",
    )
    path_options = ("model",)

    @classmethod
    def result_keys(cls) -> tuple[str, ...]:
        return (*Pipeline.result_keys(), *DRIFT_KEYS)


def fit(job: Transform | Pipeline, work: Workspace) -> Outcome:
    source = work.open(Expectation(job.header_names(), job.column_numbers()))
    source, scanned, fitted = until_current(partial(_fitted, job, source, work))
    outcome, _ = _write(work, source, scanned, fitted.stages, fitted.table, {})
    outcome.attention += fitted.remarks
    folder = work.out.child("model")
    chain = fitted.profiled(outcome.written.surveys).with_kinds(outcome.written.kinds)
    chain.write(folder, work.context.engine.each)
    outcome.result |= fitted.result | {"model": folder}
    if "index" in fitted.result:
        outcome.sections.append(index_growth(fitted.result["index"], work.context.storage))
    return outcome


def _fitted(
    job: Transform | Pipeline, source: Source, work: Workspace
) -> tuple[Source, Schema, fitting.Fit]:
    storage = work.context.storage
    steps, scanned = recalled(job.steps, source.schema, source.lineage, storage)
    with work.leakage_guard():
        leakage.check_fit(steps, source.lineage)
    own_names: dict[Column, Column] = dict(zip(scanned.names, source.schema.names, strict=True))
    source = source.reading_numbers(
        {own_names.get(c, c) for c in _number_columns(steps, scanned, work)}
    )
    scanned = source.schema.renamed(scanned.names)
    numbers = fitting.numbers_to_parse(steps, scanned, storage)
    scan = Scan(scanned, *numbers, set_aside=work.set_aside)
    leaves_out = _may_leave_out(source, work) and is_foreseeable(steps, scanned)
    to_parquet = source.style.format == "dense" and work.options.output_format == "parquet"
    if (leaves_out or to_parquet) and not scanned.vector:
        scan = replace(scan, idle=idle_columns(scanned, named_columns(steps, scanned, storage)))
    table = with_span(work.sampled(source.table(work.context, scan)))
    table = compacted(table, scan.idle) if to_parquet else table

    def sink_check(schema: Schema) -> fitting.Check | None:
        sink = choose_sink(source, scanned, schema, work.options)
        return sink.convert if sink.may_reject else None

    return source, scanned, fitting.fit(steps, table, source.lineage, sink_check)


def _may_leave_out(source: Source, work: Workspace) -> bool:
    """libsvm can find fault with any column, so it needs all of them from the start."""
    return source.reader.reads_columns_apart and work.options.output_format != "libsvm"


def _number_columns(steps: Sequence[Transform], schema: Schema, work: Workspace) -> set[Column]:
    """Those that some step reads as numbers, as far as the input's own columns tell."""
    columns = _typed_numbers(schema, work)
    for transform in steps:
        with suppress(InputError):
            columns.update(transform.reading(schema, work.context.storage).numeric)
    return columns


def _typed_numbers(schema: Schema, work: Workspace) -> set[Column]:
    as_libsvm = work.options.output_format == "libsvm"
    return {field.name for field in schema.fields if as_libsvm or field.read_as in NUMERIC}


def _open_for(chain: Chain, work: Workspace) -> tuple[Chain, Source]:
    """What the model knows of its input beats any guess."""
    expected, trained = chain.expected, chain.expected.schema
    source = work.open(
        Expectation(
            trained.names if trained.header else tuple(expected.aliases),
            range(len(trained.names)),
            no_header=trained.named_by_option or not trained.header,
            numbers=[trained.position(name) for name in expected.numbers],
            instances=trained.indexed,
        )
    )
    chain = chain.suiting(source.schema)
    matched = chain.expected.match(source.schema)
    wanted = _typed_numbers(matched, work).union(expected.numbers)
    # Format 1 recorded no decimal mark, and let every column decide it.
    pairs = zip(source.schema.names, matched.fields, strict=True)
    numbers = [name for name, own in pairs if own.name in wanted or own.from_format_1]
    return chain, source.reading_numbers(numbers, trained.fields[0].decimal)


def apply(job: Apply, work: Workspace) -> Outcome:
    if job.inverse and (job.max_psi is not None or job.max_unseen_rate is not None):
        raise InputError("An inverse measures no drift, so it takes no max_psi or max_unseen_rate.")
    path = model_folder(work.context.storage.path(job.model))
    saved = read_chain(path)
    chain, source = _open_for(saved.inverse() if job.inverse else with_exports(saved, path), work)
    source = _without_numbers(source, saved) if job.inverse else source
    run = Run(chain, chain.expected.match(source.schema), work.context.engine.each)
    doubts = _check_shapes(chain, run)
    numbers, spelt = parsed_as_numbers(stage.reading for stage in run.stages)
    scan = Scan(run.schema, numbers - spelt, set_aside=work.set_aside)
    if _may_leave_out(source, work) and not run.schema.vector:
        expected = chain.expected
        read = {*expected.needed, *expected.optional, *expected.carried}
        read.update(str(own.step.row_id or own.step.label) for own in chain.stages)
        scan = replace(scan, idle=idle_columns(run.schema, read))
    table = source.table(work.context, scan)
    table.check_has(chain.expected.needed)
    outcome, reviews = _write(
        work, source, run.schema, run.stages, run.on_table(work.sampled(table)), chain.kinds
    )
    outcome.result["model"] = str(path)
    outcome.attention += doubts
    if chain.indexes_shaped_columns:
        # The output's `featureIndexs` is whole only with the fits that its numbers depend on.
        saved.write(work.out.child("model"), work.context.engine.each)
    outcome.attention += [
        f"{stage.step.title} was fitted on these rows, so each one's own label is in its features. "
        "To train on them, take the output of the fit, which is cross-fitted."
        for stage in chain.stages
        if stage.step.is_cross_fitted
        and stage.fitted_on
        and stage.fitted_on.rows == source.lineage.rows
    ]
    if not job.inverse:
        _judge_drift(job, reviews, outcome)
    return outcome


def _without_numbers(source: Source, undone: Chain) -> Source:
    """With the lineage that it has once the model's numbers are values again."""
    given, own = source.lineage.indexes, undone.indexes_after(())
    if given and own and not any(are_in_line(own[-1], index) for index in given):
        raise InputError(
            "The input was numbered by another index than the model's, so the inverse would give "
            "the wrong values. Use the model that encoded it."
        )
    left = tuple(index for index in given if not any(are_in_line(index, mine) for mine in own))
    return replace(source, lineage=source.lineage.but(indexes=left))


def _check_shapes(chain: Chain, run: Run) -> list[str]:
    """Refuse other fits than the index's. Returns remarks where a record may just be lacking."""
    doubts = []
    for trained, today in zip(chain.with_shapes().stages, run.stages, strict=True):
        for column in trained.step.reading.columns if trained.step.is_index else ():
            shapes = trained.schema.shape(column), today.stage.schema.shape(column)
            before, now = map(set, shapes)
            label, new = today.stage.schema.label(column), now - before
            if any(fit.endswith(TWICE) for fit in new):
                raise InputError(f"The input's {label} would go through {titles(new)}.")
            if before and new and (before - now or MIXED in now):
                other = replacement(new if titles(new) else now)
                raise InputError(
                    f"The input's {label} was shaped by {other} than the model's index was made "
                    "on. Apply the first fit's model to the data, and then this one."
                )
            if is_reordered(*shapes):
                raise InputError(
                    f"The input's {label} went through its steps in another order than the "
                    "model's training data did. Keep their order, or fit the model again."
                )
            if titles(new) and not trained.schema.may_be_shaped:
                doubts.append(
                    f"The input's {label} was shaped by {titles(new)}, and the model has no record "
                    "of that fit. Unless its training data had it too, the features are wrong."
                )
            elif lost := titles(before - now):
                doubts.append(
                    f"The model was trained on {label} as {lost} shaped it, and the input has no "
                    "record of that. Unless it went through the same, the features are wrong."
                )
    return doubts[:1]


def _write(
    work: Workspace,
    source: Source,
    scanned: Schema,
    stages: Sequence[StageRun],
    table: Table[Batch],
    kinds: Kinds,
) -> tuple[Outcome, list[StepReview]]:
    chain = Chain(tuple(run.stage for run in stages))
    with work.leakage_guard():
        leakage.check_run(chain, source.lineage)
    lineage = leakage.lineage_after(chain, source.lineage).but(draws=table.draws)
    name = "instances" if table.schema.indexed else "data"
    sink = choose_sink(source, scanned, table.schema, work.options, chain.replaced)
    if source.reader.reads_columns_apart and not table.schema.vector:
        table = table.map(with_idle_columns)
    if work.options.precision == 32:
        table = table.map(partial(in_32_bits, computed=chain.replaced, sink=sink))
    outcome, [folder] = work.write(table, sink.knowing(kinds), {name: lineage})
    outcome.attention += [
        f"{column} is written as {type}, where the fit wrote {narrowest(kinds[column])}."
        for column, type in outcome.written.types.items()
        if kinds.get(column) and narrowest(kinds[column]) != type
    ]
    outcome.result |= {"data": folder, name: folder}
    reviews = [StepReview(run, outcome.written.surveys[run.number]) for run in stages]
    outcome.result |= _exported(chain, work)
    looked_up = [own.survey.values for own in reviews if own.run.stage.step.lookup]
    unseen = [int(own.unseen.sum()) for own in looked_up if own]
    if (unknown := outcome.written.counts["unknown_entries"]) or unseen:
        outcome.result["unseen"] = unknown + sum(unseen)
    wasted = dict(chain.wasted)
    for number, review in enumerate(reviews):
        stage, warnings = review.run.stage, review.attention()
        if columns := wasted.get(number):
            titles = listed([stage.output_schema.title(column) for column in columns])
            hint = " To keep numbers beside one-hots, name them in numeric." * table.schema.indexed
            warnings.append(f"Computed, and then thrown away: {titles}.{hint}")
        prefix = f"Step {number + 1}, {stage.step.title}: " if len(reviews) > 1 else ""
        outcome.attention += [prefix + warning for warning in warnings]
        outcome.sections += [
            section.model_copy(update={"title": prefix + section.title})
            for section in review.sections()
        ]
    return outcome, reviews


def _exported(chain: Chain, work: Workspace) -> dict[str, Any]:
    """Write the steps' further outputs."""
    result: dict[str, Any] = {}
    for at, stage in enumerate(chain.stages):
        out = work.out.child(name) if (name := chain.export_folder(at)) else work.out
        for key, own in stage.step.export(stage.schema, out, work.context.engine.each).items():
            result[key] = result.get(key, {}) | own if isinstance(own, dict) else own
    return result


def _judge_drift(job: Apply, reviews: list[StepReview], outcome: Outcome) -> None:
    drifts = [pair for review in reviews for pair in review.drifts]

    def worst(measure: str) -> tuple[float, str]:
        figures = ((getattr(drift, measure) or 0.0, title) for title, drift in drifts)
        return max(figures, default=(0.0, ""))

    outcome.result |= {key: worst(measure)[0] for key, measure in DRIFT_KEYS.items()}
    for option, measure in ("max_psi", "psi"), ("max_unseen_rate", "unseen_rise"):
        limit, (figure, title) = getattr(job, option), worst(measure)
        if limit is not None and figure > limit:
            outcome.refusal = f"{title} has drifted: {figure:.3g} is above {option}={limit:g}."
