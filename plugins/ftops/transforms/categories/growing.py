"""The options of a transform that keeps an index, and how a run grows that."""

from __future__ import annotations

import logging
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Generic, Literal, Self

from pydantic import Field, model_validator

from ftops.artifacts.index_store import IndexStore, split_pin
from ftops.artifacts.names import NameList, NameWriter
from ftops.columns.batch import Batch
from ftops.core.dividing import fitting_memory
from ftops.core.step import Transform
from ftops.engines.base import Admission, KeyTotals
from ftops.engines.table import Context, Table
from ftops.errors import InputError
from ftops.libs import np, pl
from ftops.transforms.categories.angel import find_angel_entries
from ftops.transforms.categories.encoder import Encoder
from ftops.transforms.categories.features import SourceColumn
from ftops.transforms.categories.keys import Keys
from ftops.transforms.categories.model import E
from ftops.transforms.categories.prior_index import (
    PriorIndex,
    meanings_of,
    merged_meanings,
    open_index,
    remembering,
    scratch_writer,
)
from ftops.transforms.categories.trained_values import HashedValues

log = logging.getLogger(__name__)

ALWAYS_ADMITTED = 1 << 50  # as a count
Hashed = Mapping[SourceColumn, HashedValues]


@dataclass(frozen=True)
class Grown(Generic[E]):
    encoder: E
    keys: Table[Keys]
    index: NameList
    result: dict[str, Any]

    @classmethod
    def of(cls, encoder: E, keys: Table[Keys], final: PriorIndex, added: int) -> Grown[E]:
        result: dict[str, Any] = {"newFeatures": added}
        if final.store and final.version:
            number = final.version.number
            result |= {"indexVersion": number, "index": f"{final.store.path}@{number}"}
        return cls(replace(encoder, spellings=()), keys, final.names, result)


class IndexedTransform(Transform):
    feature_index: str | None = Field(
        default=None,
        description="An earlier `featureIndexs`, or an index store (`store@7` pins a version).",
    )
    index_store: str | None = Field(
        default=None, description="A folder of versions that runs share."
    )
    mode: Literal["extend", "frozen"] | None = Field(
        default=None, description="Add new values, which is the default, or none."
    )
    count_threshold: int = Field(
        default=1, ge=1, description="Leave out new features in fewer rows."
    )

    path_options = ("feature_index", "index_store")
    extra_keys: ClassVar[tuple[str, ...]] = (
        "featureIndexs",
        "numFeatures",
        "newFeatures",
        "unseen",
        "index",
        "indexVersion",
    )

    @model_validator(mode="after")
    def _has_index(self) -> Self:
        if self.mode == "frozen" and self.feature_index is None and self.index_store is None:
            raise ValueError("frozen needs a feature_index or an index_store")
        if self.index_store and split_pin(self.index_store)[1] is not None:
            raise ValueError("index_store takes no @version; pin one with feature_index")
        return self

    @property
    def learns(self) -> bool:
        return self.mode != "frozen"

    @property
    def publishes(self) -> bool:
        return self.learns and self.index_store is not None

    @abstractmethod
    def admission(self, encoder: Any, prior: NameList, context: Context) -> Admission: ...

    def check_counted(self, keys: Table[Keys], encoder: Any) -> None:
        """The last chance to refuse a run's rows before the index grows."""

    def grown(self, table: Table[Batch], plain: E) -> Grown[E]:
        """`plain` is the encoder that knows nothing of any index."""
        context, given, store = table.context, None, None
        if self.feature_index is not None:
            given = open_index(self.feature_index, context, plain)
        if self.index_store is not None:
            store = IndexStore(context.storage.path(self.index_store))
        if self.mode == "frozen":
            prior = PriorIndex.of_version(store, store.open(None)) if store and not given else given
            assert prior
            encoder = matched(plain, table, prior)
            return Grown.of(encoder, fitting_memory(table, encoder).map(encoder.read), prior, 0)
        if store and not context.rehearses:
            return self._extend_store(table, plain, store, given)
        if store and (newest := store.newest()):
            given = PriorIndex.of_version(store, newest)
        prior = replace(given, store=None, version=None) if given else PriorIndex()
        encoder = matched(plain, table, prior)
        keys, counts, hashed = self._count(table, encoder)
        added = self._new_names(counts, encoder, prior, context, scratch_writer(context))
        final = PriorIndex(prior.names + added)
        return Grown.of(encoder.with_hashed(hashed), keys, final, len(added))

    def _count(self, table: Table[Batch], encoder: E) -> tuple[Table[Keys], KeyTotals, Hashed]:
        keys = fitting_memory(table, encoder).map(encoder.read)
        keys = keys if table.context.divides else keys.cache()
        counts = keys.parts.sum_by_key("count", partial(_with_reserved, encoder))
        self.check_counted(keys, encoder)
        if not any(source.hashed for source in encoder.sources):
            return keys, counts, {}
        return keys, counts, keys.parts.reduce("read", lambda own: own.hashed, _both)

    def _new_names(
        self, counts: KeyTotals, encoder: E, prior: PriorIndex, context: Context, writer: NameWriter
    ) -> NameList:
        return counts.new_names(prior.names, self.admission(encoder, prior.names, context), writer)

    def _extend_store(
        self, table: Table[Batch], plain: E, store: IndexStore, seed: PriorIndex | None
    ) -> Grown[E]:
        """Publish the next version. When another run gets there first, renumber on top of its."""
        context = table.context
        store.check_writable()
        counted: tuple[E, Table[Keys], KeyTotals, Hashed] | None = None
        while True:
            newest = PriorIndex.of_version(store, store.newest())
            if seed and newest.version:
                _check_seeded(newest, seed)
            prior = seed if seed and not newest.version else newest
            encoder = matched(plain, table, prior)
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
            added = self._new_names(counts, encoder, newest, context, store.writer())
            version = newest.version
            if not version or len(added) or meanings != version.config:
                version = store.publish(version, added, context.run, meanings)
            if version:
                store.mark(version)
                return Grown.of(encoder, keys, PriorIndex.of_version(store, version), len(added))


def matched(plain: E, table: Table[Any], prior: PriorIndex) -> E:
    """The encoder that gives this index's names for the values that it has."""
    schema, each = table.schema, table.context.engine.each
    encoder = remembering(plain, prior, schema)
    names = {*merged_meanings(prior, meanings_of(encoder, schema)), *prior.feature_names}
    encoder = replace(encoder, feature_names=tuple(sorted(names)))
    if not encoder.gives_ids:
        encoder = replace(encoder, angel=find_angel_entries(prior.names, encoder.namers, each))
    return encoder.matching(prior.names, schema, each)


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


def _with_reserved(encoder: Encoder, keys: Keys) -> pl.DataFrame:
    """The first part also brings the names that have an index whether they are used or not."""
    if keys.batch.ledger.part:
        return keys.keys
    hashed = (namer for namer in encoder.namers if namer.feature.buckets)
    slots = (n.slot_names(pl.Series(np.arange(n.feature.buckets or 0))) for n in hashed)
    names = pl.concat([pl.Series("name", encoder.reserved, pl.String), *slots])
    reserved = names.to_frame().with_columns(count=pl.lit(ALWAYS_ADMITTED, pl.Int64))
    return pl.concat([keys.keys, reserved])


def _both(first: Hashed, second: Hashed) -> Hashed:
    return {source: values + second[source] for source, values in first.items()}
