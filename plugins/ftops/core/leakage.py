"""The leakage guard for transforms, and the lineage of what they write."""

from __future__ import annotations

from collections.abc import Sequence

from ftops.artifacts.lineage import Lineage
from ftops.core.chain import Chain
from ftops.core.step import Transform
from ftops.errors import LeakageError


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
    shaped = any(
        stage.step.shapes_values and stage.fitted_on.rows in (rows.rows, *rows.wholes)
        for stage in chain.stages
        if stage.fitted_on
    )
    return rows.but(fitted=rows.fitted or shaped)
