"""Categorify's options."""

from __future__ import annotations

from pydantic import Field

from ftops.artifacts.names import NameList
from ftops.artifacts.paths import Storage
from ftops.columns.batch import Batch
from ftops.columns.schema import Schema
from ftops.core.recall import Fits
from ftops.core.step import Fitted
from ftops.engines.base import Admission
from ftops.engines.table import Context, Table
from ftops.errors import InputError, quoted
from ftops.option_types import ColumnList
from ftops.transforms.categories.features import SourceColumn
from ftops.transforms.categories.growing import Grower
from ftops.transforms.categories.in_place import InPlaceTransform
from ftops.transforms.categories.indexed import WHEN_FULL, IndexedTransform
from ftops.transforms.categories.numbering import Numbering
from ftops.transforms.categorify.model import CategorifyModel, IdEncoder

MOST_IDS = 2**31


class Categorify(IndexedTransform, InPlaceTransform):
    """Replace each value by an int32: 0 for missing, 1 for rare or unseen, the rest from 2."""

    multi_value: ColumnList | None = Field(
        default=None, description="Columns to split at a vertical bar, which become lists."
    )
    max_features: int | None = Field(
        default=None, ge=1, description="Cap the values of each column, most frequent first."
    )

    extra_keys = ("cardinalities", *IndexedTransform.extra_keys)

    def reading(self, schema: Schema, storage: Storage) -> IdEncoder:
        split = set(schema.resolve(self.multi_value or ()))
        features = self.features(schema, lambda c: SourceColumn.of(c, schema, c in split))
        return IdEncoder(features, tuple(sorted(feature.name for feature in features)))

    def fit_after(self, table: Table[Batch], earlier: Fits) -> Fitted:
        plain = self.reading(table.schema, table.context.storage)
        grown = Grower(self, table, plain, earlier).grown()
        names = grown.encoder.feature_names
        numbering = Numbering.of(grown.index, names, table.context.engine.each)
        model = CategorifyModel(
            grown.encoder, grown.index, numbering, origin=grown.origin, growth=grown.growth
        )
        if max(model.cardinalities.values()) > MOST_IDS:
            raise InputError("A column has more values than an int32 holds. Pass max_features.")
        remarks, most = list(grown.remarks), self.max_features if self.learns else None
        if full := [
            own.name for own in plain.features if most and numbering.size(own.name) >= most
        ]:
            which = quoted(full[0]) + (f" and {len(full) - 1} more" if full[1:] else "")
            remarks.append(f"The index is full for {which}, at max_features={most}. {WHEN_FULL}")
        return Fitted(model, grown.keys, grown.result, remarks=remarks)

    def admission(self, encoder: IdEncoder, prior: NameList, context: Context) -> Admission:
        if self.max_features is None:
            return Admission(self.count_threshold)
        known = Numbering.of(prior, encoder.feature_names, context.engine.each)
        rooms = {n.prefix: self.max_features - known.size(n.feature.name) for n in encoder.namers}
        groups = {key: Admission(self.count_threshold, max(room, 0)) for key, room in rooms.items()}
        return Admission(groups=groups)
