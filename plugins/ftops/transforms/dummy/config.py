"""Dummy's config, and the features that it describes for a given input."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from ftops import limits
from ftops.columns.schema import LABEL, TARGET, Column, Schema
from ftops.errors import InputError, quoted, repeated, suggest
from ftops.option_types import ColumnList
from ftops.options import Config
from ftops.transforms.categories.features import Feature, SourceColumn, checked_name

Name = Annotated[str, AfterValidator(checked_name)]


class InputField(Config):
    name: Name
    index: str | None = Field(
        default=None, description="The column. Default: the one of this name."
    )
    zero_is_value: bool | None = Field(
        default=None, description="Keep 0 as a value. Default: only in columns that Discrete wrote."
    )

    @property
    def column(self) -> str:
        return (self.index or self.name).strip()


class IdFeature(Config):
    name: Name
    buckets: int | None = Field(
        default=None, ge=1, le=limits.BUCKETS, description="Hash into N slots."
    )
    count_threshold: int | None = Field(default=None, ge=1, description="In place of the job's.")


class CombFeature(IdFeature):
    dependencies: ColumnList = Field(description="The fields to cross, such as f1,f2.")


class FeatureCross(Config):
    id_features: list[IdFeature] = []
    comb_features: list[CombFeature] = []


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
        for kind, names in ("field", fields), ("feature", features):
            for name in repeated(names):
                raise ValueError(f"the {kind} {quoted(name)} is listed twice")
        for feature, needed in self.dependencies:
            if isinstance(feature, CombFeature) and len(needed) < 2:
                raise ValueError(f"the cross {quoted(feature.name)} needs two or more dependencies")
            if TARGET in needed:
                raise ValueError(f"the feature {quoted(feature.name)} would give the target away")
            for name in sorted(set(needed).difference(fields)):
                raise ValueError(f"there is no field {quoted(name)}. {suggest(name, fields)}")
        return self

    @property
    def target_field(self) -> InputField:
        return next(field for field in self.fields if field.name == TARGET)

    def target(self, schema: Schema) -> str:
        return LABEL if schema.sparse else str(_column(self.target_field, schema))

    def field_names(self, schema: Schema) -> tuple[tuple[str, Column], ...]:
        """Each field's name and column. One that no feature uses need not be in the input."""
        found = []
        for field in self.fields:
            with suppress(InputError):
                found.append((field.name, _column(field, schema)))
        return tuple(found)

    def features(
        self, schema: Schema, plain: Callable[[Column], SourceColumn]
    ) -> tuple[Feature, ...]:
        fields = {field.name: field for field in self.fields}

        def source(field: InputField, hashed: bool) -> SourceColumn:
            own, keep = plain(_column(field, schema)), field.zero_is_value
            return replace(own, keeps_zero=own.keeps_zero if keep is None else keep, hashed=hashed)

        return tuple(
            Feature(
                own.name,
                tuple(source(fields[name], bool(own.buckets)) for name in needed),
                own.buckets,
                own.count_threshold,
            )
            for own, needed in self.dependencies
        )


def _column(field: InputField, schema: Schema) -> Column:
    return schema.single(field.column)
