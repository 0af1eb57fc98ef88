"""Dummy's options, and how a run grows the index."""

from __future__ import annotations

import logging
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from ftops.artifacts.index_store import IndexStore, split_pin
from ftops.artifacts.names import NameList, NameWriter
from ftops.artifacts.paths import Storage
from ftops.columns.batch import Batch
from ftops.columns.fields import Field as TypedField
from ftops.columns.schema import TARGET, Column, Schema
from ftops.columns.values import NO_TARGET, to_numbers, unusable_ids
from ftops.core.dividing import fitting_memory
from ftops.core.runner import with_row_numbers
from ftops.core.step import Fitted, Transform
from ftops.engines.base import Admission, KeyTotals
from ftops.engines.table import Context, Table
from ftops.errors import InputError, quoted
from ftops.libs import Array, np, pl
from ftops.options import ConfigSource
from ftops.sampling.draws import sample
from ftops.transforms.categories.angel import find_angel_entries
from ftops.transforms.categories.encoder import Encoder
from ftops.transforms.categories.features import SourceColumn
from ftops.transforms.categories.keys import Keys
from ftops.transforms.categories.prior_index import (
    PriorIndex,
    meanings_of,
    merged_meanings,
    open_index,
    remembering,
    scratch_writer,
)
from ftops.transforms.categories.trained_values import HashedValues
from ftops.transforms.dummy.config import DummyConfig
from ftops.transforms.dummy.model import DummyModel

log = logging.getLogger(__name__)

ALWAYS_ADMITTED = 1 << 50  # as a count
Hashed = Mapping[SourceColumn, HashedValues]


class Dummy(Transform):
    """Cross features, then one-hot them by an index that never shifts."""

    config: DummyConfig | ConfigSource = Field(description="A JSON file, or its content.")
    feature_index: str | None = Field(
        default=None,
        description="An earlier `featureIndexs`, or an index store (`store@7` pins a version).",
    )
    index_store: str | None = Field(
        default=None, description="A folder of versions that runs share."
    )
    mode: Literal["extend", "frozen"] | None = Field(
        default=None,
        description="Add new features, or none. Default: extend, if the targets are labels.",
    )
    neg_sample_rate: float = Field(
        default=1.0, gt=0, le=1, description="The share of rows with target 0 or -1 to keep."
    )
    count_threshold: int = Field(
        default=1, ge=1, description="Leave out new features in fewer rows."
    )
    max_features: int | None = Field(
        default=None, ge=1, description="Cap the index, most frequent first."
    )
    path_options = ("feature_index", "index_store")
    comes_last = True
    operator_stem = "DummyEncode"
    extra_keys = (
        "instances", "featureIndexs", "featureCount", "numFeatures", "newFeatures", "unseen",
        "index", "indexVersion",
    )  # fmt: skip

    @model_validator(mode="after")
    def _has_index(self) -> Self:
        if self.mode == "frozen" and self.feature_index is None and self.index_store is None:
            raise ValueError("frozen needs a feature_index or an index_store")
        if self.index_store and split_pin(self.index_store)[1] is not None:
            raise ValueError("index_store takes no @version; pin one with feature_index")
        return self

    @property
    def settings(self) -> DummyConfig:
        assert isinstance(self.config, DummyConfig)
        return self.config

    @property
    def learns(self) -> bool:
        return self.mode != "frozen"

    def column_items(self) -> list[str]:
        fields = self.settings.fields
        return [*(f.column for f in fields), *(f.name for f in fields if f.column.isdigit())]

    def reading(self, schema: Schema, storage: Storage) -> Encoder:
        features = self.settings.features(schema)
        names = tuple(sorted(feature.name for feature in features))
        target = self.settings.target(schema) if self._has_target(schema) else TARGET
        return Encoder(target, features, names)

    def check(self, table: Table[Batch]) -> Callable[[Batch], Batch]:
        if not self._has_target(table.schema):
            return lambda batch: batch
        encoder = self.reading(table.schema, table.context.storage)
        return lambda batch: encoder.without_crowded(_with_targets(batch, encoder.target))

    def _has_target(self, schema: Schema) -> bool:
        named = schema.header and self.mode == "frozen"
        return not named or TARGET in dict(self.settings.field_names(schema))

    def fit(self, table: Table[Batch]) -> Fitted:
        context = table.context
        if not self._has_target(table.schema):
            table = with_row_numbers(table, self.settings.target_field.column)
        target = self.settings.target(table.schema)
        given = None if self.feature_index is None else open_index(self.feature_index, context)
        store = None
        if self.index_store is not None:
            store = IndexStore(context.storage.path(self.index_store))
        if self.mode == "frozen":
            prior = PriorIndex.of_version(store, store.open(None)) if store and not given else given
            assert prior
            encoder = self._encoder(table, prior)
            table = fitting_memory(table.map(lambda batch: _with_targets(batch, target)), encoder)
            keys = table.map(encoder.read)
            return self._fitted(encoder, keys, prior, 0)

        table = sample(table, self.neg_sample_rate, "negatives", lambda b: _negatives(b, target))
        table = table.map(lambda batch: _with_targets(batch, target))
        if store:
            return self._extend_store(table, store, given)
        prior = replace(given, store=None, version=None) if given else PriorIndex()
        encoder = self._encoder(table, prior)
        keys, counts, hashed = self._count(table, encoder)
        added = self._new_names(counts, encoder, prior, scratch_writer(context))
        final = PriorIndex(prior.names + added)
        return self._fitted(encoder.with_hashed(hashed), keys, final, len(added))

    def _encoder(self, table: Table[Batch], prior: PriorIndex) -> Encoder:
        schema, each = table.schema, table.context.engine.each
        encoder = remembering(self.reading(schema, table.context.storage), prior, schema)
        names = merged_meanings(prior, meanings_of(encoder, schema))
        encoder = replace(encoder, feature_names=tuple(sorted(names)))
        encoder = replace(encoder, angel=find_angel_entries(prior.names, encoder.namers, each))
        return encoder.matching(prior.names, schema, each)

    def _count(
        self, table: Table[Batch], encoder: Encoder
    ) -> tuple[Table[Keys], KeyTotals, Hashed]:
        keys = fitting_memory(table, encoder).map(encoder.read)
        keys = keys if table.context.divides else keys.cache()
        counts = keys.parts.sum_by_key("count", lambda own: _with_slots(own, encoder))
        if self.mode is None and (self.feature_index or self.index_store):
            field = table.schema.field(encoder.target)
            odd = keys.parts.reduce(
                "read", lambda k: _odd_label(k.batch.cells(TARGET), field), _first
            )
            if odd is not None:
                raise InputError(
                    f"The target {quoted(odd)} is not 0, 1 or -1, so this may be prediction data. "
                    'Pass mode="frozen" to encode it with the index as it is, or mode="extend" '
                    "to add its features."
                )
        if not any(source.hashed for source in encoder.sources):
            return keys, counts, {}
        return keys, counts, keys.parts.reduce("read", lambda own: own.hashed, _both)

    def _new_names(
        self, counts: KeyTotals, encoder: Encoder, prior: PriorIndex, writer: NameWriter
    ) -> NameList:
        room = None
        if self.max_features is not None:
            if (slots := sum(own.buckets or 0 for own in encoder.features)) > self.max_features:
                raise InputError(f"max_features leaves no room for the config's {slots:,} buckets.")
            room = max(self.max_features - len(prior.names), 0)
        return counts.new_names(prior.names, Admission(self.count_threshold, room), writer)

    def _extend_store(
        self, table: Table[Batch], store: IndexStore, seed: PriorIndex | None
    ) -> Fitted:
        """Publish the next version. When another run gets there first, renumber on top of its."""
        context = table.context
        store.check_writable()
        counted: tuple[Encoder, Table[Keys], KeyTotals, Hashed] | None = None
        while True:
            newest = PriorIndex.of_version(store, store.newest())
            if seed and newest.version:
                _check_seeded(newest, seed)
            prior = seed if seed and not newest.version else newest
            encoder = self._encoder(table, prior)
            if counted is None or not _same_names(counted[0], encoder):
                counted = encoder, *self._count(table, encoder)
            _, keys, counts, hashed = counted
            encoder = encoder.with_hashed(hashed)
            meanings = merged_meanings(prior, meanings_of(encoder, table.schema))
            if not newest.version:
                log.warning("*** Creating a NEW index store at %s ***", store.path)
            if prior is seed:
                store.publish(None, _copied(seed.names, store, context), context.run, meanings)
                continue
            added = self._new_names(counts, encoder, newest, store.writer())
            version = newest.version
            if not version or len(added) or meanings != version.config:
                version = store.publish(version, added, context.run, meanings)
            if version:
                store.mark(version)
                return self._fitted(
                    encoder, keys, PriorIndex.of_version(store, version), len(added)
                )

    def _fitted(self, encoder: Encoder, keys: Table[Keys], final: PriorIndex, added: int) -> Fitted:
        result: dict[str, Any] = {"newFeatures": added}
        if final.store and final.version:
            number = final.version.number
            result |= {"indexVersion": number, "index": f"{final.store.path}@{number}"}
        names = self.settings.field_names(keys.schema)
        return Fitted(DummyModel(replace(encoder, spellings=()), final.names, names), keys, result)


def _same_names(first: Encoder, second: Encoder) -> bool:
    """Whether counts taken under one hold for the other. Spellings are never taken for equal."""
    alike = first.namers == second.namers and first.spellings == second.spellings
    return alike and (first.angel is None) == (second.angel is None)


def _copied(names: NameList, store: IndexStore, context: Context) -> NameList:
    writer = store.writer()
    files = context.engine.each("index", lambda n: names.write_chunk(n, writer), names.chunks())
    return NameList(tuple(files))


def _check_seeded(newest: PriorIndex, seed: PriorIndex) -> None:
    for start, file in seed.names.with_starts():
        if not newest.names.read(start, start + file.count).equals(file.read()):
            raise InputError(
                "The index store does not start with the entries of feature_index, which can "
                "only seed an empty store. Leave feature_index out, or use a new store."
            )


def _with_slots(keys: Keys, encoder: Encoder) -> pl.DataFrame:
    """The first part also brings every bucket, so that each has an index whether used or not."""
    hashed = [namer for namer in encoder.namers if namer.feature.buckets]
    if keys.batch.ledger.part or not hashed:
        return keys.keys
    slots = pl.concat([n.slot_names(pl.Series(np.arange(n.feature.buckets or 0))) for n in hashed])
    reserved = slots.to_frame("name").with_columns(count=pl.lit(ALWAYS_ADMITTED, pl.Int64))
    return pl.concat([keys.keys, reserved])


def _first(first: object, second: object) -> Any:
    return second if first is None else first


def _both(first: Hashed, second: Hashed) -> Hashed:
    return {source: values + second[source] for source, values in first.items()}


def _with_targets(batch: Batch, target: str) -> Batch:
    cells = batch.cells(target)
    if batch.schema.field(target).missing is not None or cells.dtype.is_float():
        cells = batch.values(target)
    return batch.reject(unusable_ids(cells), lambda _: (target, NO_TARGET))


def _odd_label(cells: pl.Series, field: TypedField) -> object:
    """The first target that is not 0, 1 or -1, if any is."""
    is_label = to_numbers(cells, field)[0].is_in([0.0, 1.0, -1.0]).fill_null(False)
    odd = cells.filter(~is_label).drop_nulls()
    return odd[0] if len(odd) else None


def _negatives(batch: Batch, target: Column) -> Array:
    cells, field = batch.cells(target), batch.schema.field(target)
    if (odd := _odd_label(cells, field)) is not None:
        raise InputError(
            f"neg_sample_rate needs labels 0, 1 and -1, but a target is {quoted(odd)}."
        )
    return (to_numbers(cells, field)[0] <= 0).fill_null(False).to_numpy()
