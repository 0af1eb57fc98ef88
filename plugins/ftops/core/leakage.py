"""The leakage guard for transforms, and the lineage of what they write."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ftops.artifacts.lineage import Lineage
from ftops.columns.schema import Column
from ftops.core.chain import Chain, Stage
from ftops.core.reading import Reading
from ftops.core.step import Transform
from ftops.errors import InputError, LeakageError


def check_fit(transforms: Sequence[Transform], rows: Lineage) -> None:
    for transform in transforms:
        if transform.learns and rows.role == "test":
            raise LeakageError(
                f"The input is test data, and fitting {type(transform).__name__} on it would "
                "leak it into training. Fit on train, then apply that model to test."
            )
        if transform.counts_rows and rows.oversampled:
            raise LeakageError(
                f"The input was oversampled, and {type(transform).__name__} would take the copies "
                "of a row for evidence. Fit it first, and resample its output."
            )


def check_run(chain: Chain, rows: Lineage) -> None:
    for stage in chain.stages:
        if stage.fitted_on and stage.fitted_on.covers(rows):
            raise LeakageError(
                f"{stage.step.title} was fitted on data that includes this test part. "
                "Fit it on the matching train part."
            )


def lineage_after(chain: Chain, rows: Lineage) -> Lineage:
    """Of the chain's output. It is the same whether the chain was just fitted or is replayed."""
    shaped = any(_shapes(stage, rows) for stage in chain.stages)
    return rows.but(fitted=rows.fitted or shaped, indexes=chain.indexes_after(rows.indexes))


def _shapes(stage: Stage, rows: Lineage) -> bool:
    """Whether the fit saw all these rows or, where it used labels, even some of them."""
    if not (stage.fitted_on and stage.step.shapes_values):
        return False
    saw_some = stage.step.label is not None and rows.rows in stage.fitted_on.wholes
    return saw_some or stage.fitted_on.rows in (rows.rows, *rows.wholes)


def check_categories(reading: Reading[Any], earlier: Sequence[Stage]) -> None:
    """A cross-fitted number differs by fold and from the model's, so it makes no category."""
    noisy: set[Column] = set()
    for stage in earlier:
        outputs = set(stage.step.outputs)
        if stage.step.is_cross_fitted:
            noisy |= outputs
        elif not stage.fitted_on or outputs <= set(stage.output_schema.binned):
            noisy -= outputs
    for column in sorted(noisy.intersection(reading.categorical), key=str):
        raise InputError(
            f"{earlier[-1].output_schema.label(column)} holds cross-fitted numbers, which as "
            "categories would never recur in new data. Use it as a number, or bin it first."
        )
