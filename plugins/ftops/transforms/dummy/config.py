"""Dummy's config, and the features that it describes for a given input."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from ftops import limits
from ftops.artifacts.model_file import saved
from ftops.errors import quoted, suggest
from ftops.formats.schema import LABEL, TARGET, Column, Schema
from ftops.options import ColumnList, Config


def _name(text: str) -> str:
    if not text.strip() or re.search(r"[\\\r\n]", text):
        raise ValueError("a name cannot be empty, or hold a backslash or a line break")
    return text.strip()


Name = Annotated[str, AfterValidator(_name)]


class InputField(Config):
    name: Name
    index: str | None = Field(
        default=None, description="The column. Default: the one of this name."
    )
    zero_is_value: bool | None = Field(
        default=None, description="Keep 0 as a value. Default: only in columns that Discrete wrote."
    )


class IdFeature(Config):
    name: Name
    buckets: int | None = Field(
        default=None, ge=1, le=limits.BUCKETS, description="Hash into N slots."
    )


class CombFeature(IdFeature):
    dependencies: ColumnList = Field(description="The fields to cross, such as f1,f2.")


class FeatureCross(Config):
    id_features: list[IdFeature] = []
    comb_features: list[CombFeature] = []


@saved("dummy-field")
@dataclass(frozen=True)
class Source:
    """A column that features take their values from."""

    column: Column
    keeps_zero: bool


@saved("dummy-feature")
@dataclass(frozen=True)
class Feature:
    name: str
    sources: tuple[Source, ...]
    buckets: int | None = None


class DummyConfig(Config):
    """The input's fields, and the features to make of them."""

    fields: list[InputField]
    feature_cross: FeatureCross

    @property
    def dependencies(self) -> list[tuple[IdFeature, Sequence[str]]]:
        singles = [(one, (one.name,)) for one in self.feature_cross.id_features]
        return [*singles, *((one, one.dependencies) for one in self.feature_cross.comb_features)]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        fields = [field.name for field in self.fields]
        features = [feature.name for feature, _ in self.dependencies]
        if TARGET not in fields:
            raise ValueError('fields needs one named "target": the label, or a row ID')
        if not features:
            raise ValueError("feature_cross lists no feature")
        for kind, names in ("field", fields), ("feature", features):
            name, uses = Counter(names).most_common(1)[0]
            if uses > 1:
                raise ValueError(f"the {kind} {quoted(name)} is listed twice")
        for feature, needed in self.dependencies:
            if isinstance(feature, CombFeature) and len(needed) < 2:
                raise ValueError(f"the cross {quoted(feature.name)} needs two or more dependencies")
            if TARGET in needed:
                raise ValueError(f"the feature {quoted(feature.name)} would give the target away")
            for name in sorted(set(needed).difference(fields)):
                raise ValueError(f"there is no field {quoted(name)}. {suggest(name, fields)}")
        return self

    def target(self, schema: Schema) -> Column:
        field = next(field for field in self.fields if field.name == TARGET)
        return LABEL if schema.sparse else _column(field, schema)

    def features(self, schema: Schema) -> tuple[Feature, ...]:
        fields, binned = {field.name: field for field in self.fields}, set(schema.binned)

        def source(field: InputField) -> Source:
            column, keep = _column(field, schema), field.zero_is_value
            return Source(column, column in binned if keep is None else keep)

        return tuple(
            Feature(feature.name, tuple(source(fields[name]) for name in needed), feature.buckets)
            for feature, needed in self.dependencies
        )


def _column(field: InputField, schema: Schema) -> Column:
    return schema.single((field.index or field.name).strip())
