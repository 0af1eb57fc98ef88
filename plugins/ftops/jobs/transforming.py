"""Fitting transforms and applying models."""

from __future__ import annotations

from collections.abc import Sequence

from pydantic import Field

from ftops.columns.batch import Batch
from ftops.columns.schema import Schema
from ftops.core import fitting, leakage
from ftops.core.chain import Chain
from ftops.core.runner import Run, StageRun, parsed_as_numbers
from ftops.core.step import Transform
from ftops.engines.table import Table
from ftops.errors import InputError
from ftops.io.choosing import choose_sink
from ftops.io.source import Expectation, Scan, Source, with_span
from ftops.jobs.request import Outcome, Workspace
from ftops.options import Job
from ftops.reports.overview import index_growth
from ftops.reports.steps import StepReview
from ftops.transforms import model_folder, read_chain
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
    with work.leakage_guard():
        leakage.check_fit(job.steps, source.lineage)
    numbers = fitting.numbers_to_parse(job.steps, source.schema, work.context.storage)
    scan = Scan(source.schema, *numbers, set_aside=work.set_aside)
    table = with_span(work.sampled(source.table(work.context, scan)))

    def sink_check(schema: Schema) -> fitting.Check | None:
        sink = choose_sink(source, source.schema, schema, work.options)
        return sink.convert if sink.may_reject else None

    fitted = fitting.fit(job.steps, table, source.lineage, work.set_aside, sink_check)
    outcome, _ = _write(work, source, source.schema, fitted.stages, fitted.table)
    folder = work.out.child("model")
    fitted.profiled(outcome.written.surveys).write(folder, work.context.engine.each)
    outcome.result |= fitted.result | {"model": folder}
    if "index" in fitted.result:
        outcome.sections.append(index_growth(fitted.result["index"], work.context.storage))
    return outcome


def apply(job: Apply, work: Workspace) -> Outcome:
    if job.inverse and (job.max_psi is not None or job.max_unseen_rate is not None):
        raise InputError("An inverse measures no drift, so it takes no max_psi or max_unseen_rate.")
    path = model_folder(work.context.storage.path(job.model))
    chain = read_chain(path).inverse() if job.inverse else read_chain(path)
    trained = chain.expected.schema
    names = trained.names if trained.header else ()
    source = work.open(
        Expectation(names, range(len(trained.names)), not trained.header, trained.indexed)
    )
    run = Run(chain, chain.expected.match(source.schema), work.context.engine.each)
    numbers, spelt = parsed_as_numbers(stage.reading for stage in run.stages)
    table = source.table(work.context, Scan(run.schema, numbers - spelt, set_aside=work.set_aside))
    outcome, reviews = _write(
        work, source, run.schema, run.stages, run.on_table(work.sampled(table))
    )
    outcome.result["model"] = str(path)
    if not job.inverse:
        _judge_drift(job, reviews, outcome)
    return outcome


def _write(
    work: Workspace,
    source: Source,
    scanned: Schema,
    stages: Sequence[StageRun],
    table: Table[Batch],
) -> tuple[Outcome, list[StepReview]]:
    chain = Chain(tuple(run.stage for run in stages))
    with work.leakage_guard():
        leakage.check_run(chain, source.lineage)
    lineage = leakage.lineage_after(chain, source.lineage).but(draws=table.draws)
    name = "instances" if table.schema.indexed else "data"
    sink = choose_sink(source, scanned, table.schema, work.options, chain.computed)
    outcome, [folder] = work.write(table, sink, {name: lineage})
    outcome.result |= {"data": folder, name: folder}
    reviews = [StepReview(run, outcome.written.surveys[run.number]) for run in stages]
    for number, (stage, review) in enumerate(zip(chain.stages, reviews, strict=True), 1):
        outcome.result |= stage.step.export(stage.schema, work.out, work.context.engine.each)
        if stage.step.lookup and review.survey.values:
            outcome.result["unseen"] = int(review.survey.values.unseen.sum())
        prefix = f"Step {number}, {stage.step.title}: " if len(reviews) > 1 else ""
        outcome.attention += [prefix + warning for warning in review.attention()]
        outcome.sections += [
            section.model_copy(update={"title": prefix + section.title})
            for section in review.sections()
        ]
    return outcome, reviews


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
