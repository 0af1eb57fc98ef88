"""Fitting transforms and applying models."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from pydantic import Field

from ftops.artifacts.lineage import Lineage
from ftops.engines.table import Table
from ftops.errors import InputError, LeakageError
from ftops.formats.batch import Batch
from ftops.formats.schema import Schema, align
from ftops.jobs.chain import Chain, model_folder
from ftops.jobs.request import Outcome, Workspace
from ftops.jobs.source import Expectation, Source, with_span
from ftops.options import Job
from ftops.reports.steps import StepReview
from ftops.transforms.base import Fitted, Step, Transform
from ftops.transforms.pipeline import Pipeline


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
        description="Fail if a feature's share of unseen values is above this.",
    )
    path_options = ("model",)

    @classmethod
    def result_keys(cls) -> tuple[str, ...]:
        drift = "maxPsi", "maxUnseenRate", "maxMissingRate", "maxOutsideRate"
        return (*Pipeline.result_keys(), *drift)


def fit(transforms: Sequence[Transform], work: Workspace) -> Outcome:
    first = transforms[0]
    source = work.open(Expectation(first.header_names()))
    learners = [transform for transform in transforms if transform.learns]
    with work.leakage_guard():
        if learners and source.lineage.role == "test":
            raise LeakageError(
                f"The input is test data, and fitting {type(learners[0]).__name__} on it would "
                "leak it into training. Fit on train, then apply that model to test."
            )
    if source.schema.kind == "dense":
        source = source.reading(source.schema.names, first.numeric(source.schema))
    table = with_span(work.table(source))

    steps, fits = [], list[Fitted]()
    for transform in transforms:
        fits.append(fitted := transform.fit(table))
        steps.append(Step(fitted.model, table.schema))
        table = fitted.model.run(fitted.prepared, None)
        table = table.with_schema(fitted.model.output_schema(table.schema))

    numeric = any(t.learns and f.model.shapes_values for t, f in zip(transforms, fits, strict=True))
    lineage = source.lineage.but(fitted=source.lineage.fitted or numeric)
    outcome, reviews = _write(work, source, table, steps, steps[-1].schema, lineage)
    profiled = tuple(replace(review.step, profile=review.survey.profile()) for review in reviews)
    folder = work.out.child("model")
    Chain(profiled, source.lineage if learners else None).write(folder, work.context.engine)
    outcome.result |= fits[-1].result | {"model": folder}
    outcome.sections += fits[-1].sections
    return outcome


def apply(job: Apply, work: Workspace) -> Outcome:
    if job.inverse and (job.max_psi is not None or job.max_unseen_rate is not None):
        raise InputError("An inverse measures no drift, so it takes no max_psi or max_unseen_rate.")
    path = model_folder(work.context.storage.path(job.model))
    chain = Chain.read(path).inverse() if job.inverse else Chain.read(path)
    trained = chain.schema
    decoding = trained.kind == "instances"
    source = work.open(Expectation(trained.names * trained.header, not trained.header, decoding))
    lineage = source.lineage
    with work.leakage_guard():
        if chain.fitted_on and chain.fitted_on.covers(lineage):
            raise LeakageError(
                "The model was fitted on data that includes this test part. "
                "Fit it on the matching train part."
            )
    if chain.fitted_on and chain.fitted_on.rows == lineage.rows:
        lineage = lineage.but(fitted=lineage.fitted or chain.steps[0].model.shapes_values)

    if decoding and source.schema.sparse:
        schema = trained
    else:
        names = align(source.schema, trained, chain.needs)
        source = source.reading(names, chain.steps[0].model.numeric)
        pairs = zip(source.schema.names, names, strict=True)
        renamed = {old: new for old, new in pairs if old in source.schema.binned}
        binned = tuple(renamed.get(str(column), column) for column in source.schema.binned)
        schema = replace(trained, names=names, binned=binned)
    table = work.table(source).with_schema(schema)
    for step in chain.steps:
        schema = table.schema
        table = step.model.run(table.map(step.model.read), step.profile)
        table = table.with_schema(step.model.output_schema(schema))

    if decoding and work.options.output_format == "libsvm":
        raise InputError("libsvm cannot hold feature names. Write them as dense text or Parquet.")
    if decoding and source.format == "libsvm":
        source = replace(source, format="dummy")
    outcome, reviews = _write(work, source, table, chain.steps, schema, lineage)
    outcome.result["model"] = str(path)
    if not job.inverse:
        _judge_drift(job, reviews, outcome)
    return outcome


def _write(
    work: Workspace,
    source: Source,
    table: Table[Batch],
    steps: Sequence[Step],
    last_input: Schema,
    lineage: Lineage,
) -> tuple[Outcome, list[StepReview]]:
    name = "instances" if table.schema.kind == "instances" else "data"
    touched = {column for step in steps for column in step.model.needs}
    lineages = {name: lineage.but(draws=table.draws)}
    outcome, [folder] = work.write(source, table, lineages, touched)
    surveys = outcome.written.surveys
    outcome.result |= {"data": folder, name: folder}
    outcome.result |= steps[-1].model.publish(last_input, surveys[-1], work.out, work.context)
    reviews = [StepReview(step, survey) for step, survey in zip(steps, surveys, strict=True)]
    for number, review in enumerate(reviews, 1):
        prefix = f"Step {number}, {review.step.model.title}: " if len(reviews) > 1 else ""
        outcome.attention += [prefix + warning for warning in review.attention()]
        outcome.sections += [
            section.model_copy(update={"title": prefix + section.title})
            for section in review.sections()
        ]
    return outcome, reviews


def _judge_drift(job: Apply, reviews: list[StepReview], outcome: Outcome) -> None:
    drifts = [pair for review in reviews for pair in review.drifts]
    checks = {
        "maxPsi": ("psi", "max_psi", job.max_psi),
        "maxUnseenRate": ("unseen", "max_unseen_rate", job.max_unseen_rate),
        "maxMissingRate": ("missing", "", None),
        "maxOutsideRate": ("outside", "", None),
    }
    for key, (measure, option, limit) in checks.items():
        figures = [(getattr(drift, measure) or 0.0, title) for title, drift in drifts]
        worst, title = max(figures, default=(0.0, ""))
        outcome.result[key] = worst
        if limit is not None and worst > limit:
            outcome.refusal = f"{title} has drifted: {worst:.3g} is above {option}={limit:g}."
