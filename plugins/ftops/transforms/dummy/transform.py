"""Dummy's options, and the rows that may grow its index."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from ftops.artifacts.names import NameList
from ftops.artifacts.paths import Storage
from ftops.columns.batch import Batch
from ftops.columns.fields import Field as TypedField
from ftops.columns.schema import INDICES, LABEL, TARGET, VALUES, Column, Schema
from ftops.columns.values import missing_values, to_numbers
from ftops.core.recall import Fits
from ftops.core.runner import with_row_numbers
from ftops.core.step import Fitted
from ftops.engines.base import Admission
from ftops.engines.name_hashes import positions_in
from ftops.engines.table import Context, Table
from ftops.errors import InputError, quoted
from ftops.libs import Array, pl
from ftops.option_types import AnyColumns, ColumnList, ConfigSource, Crosses, Texts, Word
from ftops.sampling.draws import sample
from ftops.transforms.categories.features import TI_ONE_SKIPS, SourceColumn, features_of
from ftops.transforms.categories.growing import Grower
from ftops.transforms.categories.indexed import WHEN_FULL, IndexedTransform
from ftops.transforms.categories.keys import Keys
from ftops.transforms.dummy.config import DummyConfig
from ftops.transforms.dummy.model import DummyModel
from ftops.transforms.dummy.reading import DummyEncoder

EXTEND_OR_NOT = (
    'Pass mode="frozen" to encode it with the index as it is, or mode="extend" to add its features.'
)


class Dummy(IndexedTransform):
    """Cross features, then one-hot them by an index that never shifts."""

    target: str | None = Field(
        default=None, description="In place of a config: the label or row ID. Default: `target`."
    )
    columns: ColumnList | None = Field(
        default=None, description="In place of a config: the columns to one-hot."
    )
    crosses: Crosses | None = Field(
        default=None, description="In place of a config: lists of columns to cross."
    )
    config: DummyConfig | ConfigSource | None = Field(
        default=None, description="A JSON file, or its content."
    )
    numeric: ColumnList | None = Field(
        default=None, description="Columns that get one index each, and carry their value."
    )
    keep: ColumnList | None = Field(
        default=None, description="Columns to copy beside the features. Parquet only."
    )
    other: bool = Field(
        default=False, description="Give each feature an index for its rare and unseen values."
    )
    positive_label: Word | None = Field(
        default=None, description="The target that is written as 1. All others are 0."
    )
    skip_values: Texts | None = Field(
        default=None, description="Values that yield no feature. Default: 0 and -1 with a config."
    )
    multi_value: AnyColumns | None = Field(
        default=None, description="Columns to split at a vertical bar. Default: all with a config."
    )
    mode: Literal["extend", "frozen"] | None = Field(
        default=None,
        description="Add new features, or none. Default: extend, if the targets are labels.",
    )
    neg_sample_rate: float = Field(
        default=1.0, gt=0, le=1, description="The share of rows with target 0 or -1 to keep."
    )
    max_features: int | None = Field(
        default=None, ge=1, description="Cap the index, most frequent first."
    )

    comes_last = True
    operator_stem = "DummyEncode"
    extra_keys = ("instances", "featureCount", *IndexedTransform.extra_keys)
    short_form = ("columns", "crosses", "target")

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if self.config is not None:
            self.check_one_form()
        elif not (self.columns or self.crosses or self.numeric):
            raise ValueError("give columns, crosses or numeric, or a config")
        return self

    @property
    def settings(self) -> DummyConfig | None:
        return self.config if isinstance(self.config, DummyConfig) else None

    @property
    def label_item(self) -> str:
        return self.settings.target_field.column if self.settings else self.target or TARGET

    def column_items(self) -> list[str]:
        lists = self.columns, *(self.crosses or ()), self.numeric, self.keep
        items = [item for own in lists for item in own or ()]
        if not self.settings:
            return [self.label_item, *items]
        fields = self.settings.fields
        return [
            *(f.column for f in fields),
            *(f.name for f in fields if f.column.isdigit()),
            *items,
        ]

    def _target(self, schema: Schema) -> str | None:
        """None where prediction data has none."""
        if schema.sparse:
            if self.target and schema.key_column(self.target) != LABEL:
                raise InputError("The target of libsvm is its label. Leave target out.")
            return LABEL
        try:
            return str(schema.single(self.label_item))
        except InputError:
            if schema.header and self.mode == "frozen":
                return None
            if self.target or self.config:
                raise
        raise InputError("Dummy needs target: the label's column.")

    def _source(self, schema: Schema) -> Callable[[Column], SourceColumn]:
        skipped: tuple[str, ...] = TI_ONE_SKIPS if self.config else ()
        if self.skip_values is not None:
            skipped = tuple(dict.fromkeys(missing_values(tuple(self.skip_values))))
        splits_all = self.config is not None and self.multi_value is None
        split, binned = set(schema.resolve(self.multi_value or ())), set(schema.binned)

        def source(column: Column) -> SourceColumn:
            plain = SourceColumn.of(column, schema, splits_all or column in split)
            return replace(plain, keeps_zero=column in binned, skip_values=skipped)

        return source

    def reading(self, schema: Schema, storage: Storage) -> DummyEncoder:
        if self.settings:
            features = self.settings.features(schema, self._source(schema))
        else:
            lists = self.columns or (), self.crosses or ()
            features = features_of(schema, *lists, self._source(schema))
        encoder = DummyEncoder(
            features,
            tuple(sorted(feature.name for feature in features)),
            target=self._target(schema) or self.label_item,
            positive_label=None if self.positive_label is None else str(self.positive_label),
            numbers=schema.resolve(self.numeric or ()),
            keep=tuple(map(str, schema.resolve(self.keep or ()))),
            has_others=self.other,
        )
        if not encoder.columns:
            raise InputError("The config's feature_cross lists no feature.")
        if encoder.target in (encoder.numbers if self.config else encoder.columns):
            raise InputError(
                f"As a feature, {schema.label(encoder.target)} would give the target away."
            )
        for name in encoder.keep:
            if name in (TARGET, INDICES, VALUES) or schema.sparse:
                raise InputError(f"{quoted(name)} cannot be kept beside the features.")
        return encoder

    def check(self, table: Table[Batch]) -> Callable[[Batch], Batch]:
        encoder = self.reading(table.schema, table.context.storage)
        has_target = self._target(table.schema) is not None

        def check(batch: Batch) -> Batch:
            batch = encoder.with_targets(batch) if has_target else batch
            return encoder.without_crowded(encoder.with_numbers(batch)[0])

        return check

    def fit_after(self, table: Table[Batch], earlier: Fits) -> Fitted:
        if self._target(table.schema) is None:
            table = with_row_numbers(table, self.label_item)
        plain = self.reading(table.schema, table.context.storage)
        if self.learns:
            table = sample(table, self.neg_sample_rate, "negatives", partial(_negatives, plain))
        grown = Grower(self, table.map(plain.with_targets), plain, earlier).grown()
        indices = _indices(grown.encoder.reserved, grown.index)
        for name in (name for name in grown.encoder.reserved if name not in indices):
            raise InputError(f"The index has no {quoted(name)}. Extend it with the same options.")
        model = DummyModel(
            grown.encoder,
            grown.index,
            self.settings.field_names(table.schema) if self.settings else (),
            tuple(indices[name] for name in plain.numeric_names),
            tuple(indices.get(name or "", -1) for name in plain.others) if self.other else (),
            origin=grown.origin,
            growth=grown.growth,
        )
        is_full = self.learns and self.max_features and len(grown.index) >= self.max_features
        full = (
            [f"The index is full, at max_features={self.max_features}. {WHEN_FULL}"]
            if is_full
            else []
        )
        return Fitted(model, grown.keys, grown.result, remarks=[*grown.remarks, *full])

    def admission(self, encoder: DummyEncoder, prior: NameList, context: Context) -> Admission:
        room = None
        if self.max_features is not None:
            if (slots := sum(own.buckets or 0 for own in encoder.features)) > self.max_features:
                raise InputError(f"max_features leaves no room for the config's {slots:,} buckets.")
            room = max(self.max_features - len(prior), 0)
            new = len(encoder.reserved) - len(_indices(encoder.reserved, prior))
            if new and new + (0 if prior.files else slots) > room:
                raise InputError(
                    "max_features leaves no room for the indices of numeric and other."
                )
        groups = {
            namer.prefix: Admission(namer.feature.count_threshold or self.count_threshold)
            for namer in encoder.namers
        }
        differ = any(own.count_threshold for own in encoder.features)
        return Admission(self.count_threshold, room, groups if differ else {})

    def check_counted(self, keys: Table[Keys], encoder: DummyEncoder) -> None:
        if encoder.positive_label is not None and not (self.has_index and self.mode):
            if not keys.parts.reduce("read", lambda own: own.batch.cells(TARGET).sum()):
                raise InputError(
                    f"No target is the positive_label {quoted(encoder.positive_label)}. "
                    + (f"This may be prediction data. {EXTEND_OR_NOT}" if self.has_index else "")
                )
        elif self.has_index and not self.mode:
            field = keys.schema.field(encoder.target)
            odd = keys.parts.reduce(
                "read", lambda own: _odd_label(own.batch.cells(TARGET), field), _first
            )
            if odd is not None:
                raise InputError(
                    f"The target {quoted(odd)} is not 0, 1 or -1, so this may be prediction data. "
                    + EXTEND_OR_NOT
                )


def _indices(names: Sequence[str], index: NameList) -> dict[str, int]:
    """Of those names that the index has."""
    positions = positions_in(index, names).tolist()
    return {name: at for name, at in zip(names, positions, strict=True) if at >= 0}


def _first(first: object, second: object) -> Any:
    return second if first is None else first


def _odd_label(cells: pl.Series, field: TypedField) -> object:
    """The first target that is not 0, 1 or -1, if any is."""
    is_label = to_numbers(cells, field)[0].is_in([0.0, 1.0, -1.0]).fill_null(False)
    odd = cells.filter(~is_label).drop_nulls()
    return odd[0] if len(odd) else None


def _negatives(encoder: DummyEncoder, batch: Batch) -> Array:
    cells, field = encoder.targets(batch), encoder.target_field(batch.schema)
    if (odd := _odd_label(cells, field)) is not None:
        raise InputError(
            f"neg_sample_rate needs labels 0, 1 and -1, or a positive_label, but a target is "
            f"{quoted(odd)}."
        )
    return (to_numbers(cells, field)[0] <= 0).fill_null(False).to_numpy()
