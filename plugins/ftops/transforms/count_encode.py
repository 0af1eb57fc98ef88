"""CountEncode: how common each value is."""

from __future__ import annotations

from dataclasses import dataclass

from ftops.artifacts.model_file import saved
from ftops.engines.table import Table
from ftops.transforms.categories.keys import Keys
from ftops.transforms.categories.statistic import (
    StatisticModel,
    StatisticTransform,
    Totals,
    ValueEncoder,
)


@saved("count-encode")
@dataclass(frozen=True)
class CountEncodeModel(StatisticModel):
    pass


class CountEncode(StatisticTransform):
    """Replace each value by the number of training rows that have it."""

    def learn(self, reading: ValueEncoder, table: Table[Keys]) -> CountEncodeModel:
        totals = Totals.of(table, lambda part: part.keys)
        return CountEncodeModel(reading, totals.index, totals.sums[:, 0])
