"""Drop: remove columns."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from pydantic import Field

from ftops.artifacts.model_file import saved
from ftops.artifacts.paths import Storage
from ftops.columns.batch import Batch
from ftops.columns.schema import Column, Schema
from ftops.core.reading import Inputs, Reading
from ftops.core.step import Results, RowFunction, Step, Transform
from ftops.engines.table import Table
from ftops.errors import InputError
from ftops.option_types import ColumnList


@dataclass(frozen=True)
class Without(Reading[Inputs]):
    """It reads no column, so new data need not have those that are dropped."""

    dropped: tuple[Column, ...]
    columns = ()

    def read(self, batch: Batch) -> Inputs:
        return Inputs(batch.without(self.dropped))


@saved("drop")
@dataclass(frozen=True)
class DropModel(Step[Inputs]):
    dropped: tuple[Column, ...]

    @property
    def reading(self) -> Without:
        return Without(self.dropped)

    def transform(self, inputs: Inputs) -> Results:
        return []

    def output_schema(self, schema: Schema) -> Schema:
        return schema.without(self.dropped)

    def row_function(self, schema: Schema) -> RowFunction:
        return lambda _: []


class Drop(Transform):
    """Remove columns."""

    columns: ColumnList = Field(description="Such as 1-12,15, or names.")

    @property
    def learns(self) -> bool:
        return False

    def column_items(self) -> Iterable[str]:
        return self.columns

    def reading(self, schema: Schema, storage: Storage) -> Without:
        dropped = schema.resolve(self.columns)
        if not schema.without(dropped).fields:
            raise InputError("Drop would leave no column.")
        return Without(dropped)

    def learn(self, reading: Without, table: Table[Inputs]) -> DropModel:
        return DropModel(reading.dropped)
