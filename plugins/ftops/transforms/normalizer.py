"""Normalizer: each row over its p-norm."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, ClassVar

from pydantic import Field

from ftops.artifacts.model_file import saved
from ftops.columns.schema import Schema
from ftops.engines.table import Table
from ftops.libs import Array, np
from ftops.transforms.numeric import ColumnsTransform, NumericModel
from ftops.transforms.selection import Entries, Selection


@saved("normalizer")
@dataclass(frozen=True)
class NormalizerModel(NumericModel):
    """Dividing by the greatest magnitude first keeps the powers from overflowing."""

    p: float
    appends: ClassVar[bool] = True

    def map(self, values: Array) -> Array:
        scaled: Array = values / _nonzero(abs(values).max(axis=0))
        if self.p != math.inf:
            scaled /= _nonzero((abs(scaled) ** self.p).sum(axis=0) ** (1 / self.p))
        return scaled

    def map_entries(self, entries: Entries) -> Array:
        rows, greatest = entries.rows, np.zeros(len(entries.batch))
        np.maximum.at(greatest, rows, abs(entries.values))
        scaled: Array = entries.values / _nonzero(greatest)[rows]
        if self.p != math.inf:
            scaled /= _nonzero(np.bincount(rows, abs(scaled) ** self.p) ** (1 / self.p))[rows]
        return scaled


def _nonzero(divisors: Array) -> Array:
    return np.where(divisors == 0, 1, divisors)


class Normalizer(ColumnsTransform):
    """Divide each row's selected values by their p-norm. They follow the unselected columns."""

    p: float = Field(
        default=2.0, ge=1, allow_inf_nan=True, description="The norm: 1 or more, or inf."
    )

    @property
    def learns(self) -> bool:
        return False

    def select(self, schema: Schema) -> Selection:
        return self.whole_rows(schema)

    def learn(self, selection: Selection, table: Table[Any]) -> NormalizerModel:
        return NormalizerModel(selection, self.p)
