"""The options of a transform that replaces columns of categories, and adds their crosses."""

from __future__ import annotations

from collections.abc import Callable
from typing import Self

from pydantic import Field, model_validator

from ftops.columns.schema import Column, Schema
from ftops.core.step import Transform
from ftops.errors import InputError, quoted
from ftops.option_types import ColumnList, Crosses
from ftops.transforms.categories.features import Feature, SourceColumn, features_of


class InPlaceTransform(Transform):
    columns: ColumnList | None = Field(default=None, description="The columns to replace.")
    crosses: Crosses = Field(
        default=(), description="Lists of columns to cross. Each is added, named like `a_b`."
    )

    @model_validator(mode="after")
    def _has_features(self) -> Self:
        if not self.columns and not self.crosses:
            raise ValueError("give columns or crosses")
        return self

    def column_items(self) -> list[str]:
        return [item for own in (self.columns or (), *self.crosses) for item in own]

    def features(
        self, schema: Schema, source: Callable[[Column], SourceColumn]
    ) -> tuple[Feature, ...]:
        features = features_of(schema, self.columns or (), self.crosses, source)
        for feature in features:
            if schema.sparse and (len(feature.sources) > 1 or feature.is_listed):
                raise InputError("libsvm has no place for a cross or a list.")
            if len(feature.sources) > 1 and schema.find(feature.name):
                raise InputError(
                    f"The cross {quoted(feature.name)} has the name of another column."
                )
        return features
