"""Resample: even out the classes of training data."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Any, Literal

from pydantic import Field

from ftops.artifacts.lineage import Lineage
from ftops.artifacts.paths import Folder
from ftops.columns.batch import Batch
from ftops.engines.table import Table
from ftops.errors import InputError, LeakageError
from ftops.libs import Array, np
from ftops.sampling.base import Plan, Sampler
from ftops.sampling.draws import draw_key
from ftops.sampling.strata import classes_of


class Resample(Sampler):
    """Drop majority rows, or repeat minority rows, until minority / majority reaches a ratio."""

    label_column: str = Field(description="The column of classes. 0 is libsvm's label.")
    method: Literal["under", "over"] = Field(
        default="under", description="Drop rows, or repeat them."
    )
    ratio: float = Field(
        default=1.0, gt=0, le=1, description="The least minority / majority to reach."
    )

    def column_items(self) -> list[str]:
        return [self.label_column]

    def check_leakage(self, lineage: Lineage) -> None:
        if lineage.role == "test":
            raise LeakageError(
                "The input is test data, and resampling it would falsify every score. "
                "Resample only the train part."
            )

    def result(self, folders: list[Folder]) -> dict[str, Any]:
        return {"data": folders[0]}

    def plan(self, table: Table[Batch], lineage: Lineage) -> Plan:
        column = table.schema.key_column(self.label_column)
        table, strata = classes_of(table.cache(), column, labelled=True)
        sizes, ratio, key = strata.sizes, Fraction(str(self.ratio)), draw_key(table, "resample")
        if len(sizes) < 2:
            raise InputError(f"{table.schema.label(column)} has one class, so nothing to balance.")
        if self.method == "under":
            wanted = np.minimum(sizes, min(math.floor(int(sizes.min()) / ratio), int(sizes.max())))
        else:
            wanted = np.maximum(sizes, math.ceil(int(sizes.max()) * ratio))

        def route(batch: Batch) -> list[Array]:
            classes, places = strata.shuffle(batch, key)
            return [(wanted // sizes)[classes] + (places < (wanted % sizes)[classes])]

        oversampled = lineage.oversampled or bool((wanted > sizes).any())
        lineage = lineage.but(oversampled=oversampled, draws=table.draws + 1)
        return Plan(table, {"data": lineage}, route, strata)
