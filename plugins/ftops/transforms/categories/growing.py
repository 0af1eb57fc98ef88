"""How a run grows an index."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from upath import UPath

from ftops.artifacts.index_store import IndexStore, Version
from ftops.artifacts.last_uses import LastUses
from ftops.artifacts.model_file import fingerprint
from ftops.artifacts.names import NameList
from ftops.artifacts.run_counts import RunCounts
from ftops.columns.batch import Batch
from ftops.core.dividing import fitting_memory
from ftops.core.recall import Fits, Overtaken
from ftops.engines.base import Growth, KeyTotals
from ftops.engines.table import Table
from ftops.errors import InputError
from ftops.libs import np, pl
from ftops.transforms.categories.angel import find_angel_entries
from ftops.transforms.categories.draft import Draft
from ftops.transforms.categories.encoder import Encoder
from ftops.transforms.categories.features import SourceColumn
from ftops.transforms.categories.indexed import IndexedTransform
from ftops.transforms.categories.keys import Keys
from ftops.transforms.categories.meanings import (
    check_shapes,
    meanings_of,
    merged_meanings,
    remembering,
)
from ftops.transforms.categories.prior_index import PriorIndex, open_index, scratch_writer
from ftops.transforms.categories.sealing import sealed
from ftops.transforms.categories.trained_values import HashedValues

log = logging.getLogger(__name__)

ALWAYS_ADMITTED = 1 << 50  # as a count
Hashed = Mapping[SourceColumn, HashedValues]


@dataclass(frozen=True)
class Grown[E: Encoder]:
    encoder: E
    keys: Table[Keys]
    index: NameList
    result: dict[str, Any]
    remarks: list[str]
    origin: str
    growth: tuple[str, ...]


@dataclass(frozen=True)
class Counted[E: Encoder]:
    encoder: E
    keys: Table[Keys]
    totals: KeyTotals
    hashed: Hashed


class Grower[E: Encoder]:
    """`plain` is the encoder that knows nothing of any index."""

    def __init__(self, job: IndexedTransform, table: Table[Batch], plain: E, earlier: Fits) -> None:
        self._job, self._table, self._plain, self._earlier = job, table, plain, earlier
        self._context = table.context
        self._remarks: list[str] = []
        self._result: dict[str, Any] = {}

    def grown(self) -> Grown[E]:
        job, context, given = self._job, self._context, None
        if job.learns and job.count_days > 1 and not job.as_of:
            raise InputError("count_days needs as_of: the date or time that the data belongs to.")
        if job.feature_index is not None:
            given = open_index(job.feature_index, context, self._plain)
        store = IndexStore(context.storage.path(job.index_store)) if job.index_store else None
        if not job.learns:
            prior = self._opened(store, store.open(None)) if store and not given else given
            assert prior
            encoder = self._matched(prior)
            keys = fitting_memory(self._table, encoder).map(encoder.read)
            return self._finished(encoder, keys, prior, NameList())
        if store and not context.rehearses:
            return self._extend_store(store, given)
        if store and (newest := store.newest()):
            given = self._opened(store, newest)
        prior = replace(given, store=None, version=None) if given else PriorIndex()
        counted = self._counted(self._matched(prior))
        admission = job.admission(counted.encoder, prior.names, context)
        added = counted.totals.growth(prior.names, admission, scratch_writer(context)).added
        if not given:
            prior = replace(prior, origin=fingerprint(added))
        elif len(added):
            prior = replace(prior, growth=(*prior.growth, fingerprint(added)))
        return self._finished(
            counted.encoder.with_hashed(counted.hashed), counted.keys, prior, added
        )

    def _opened(self, store: IndexStore, version: Version | None) -> PriorIndex:
        if version and any(self._earlier.fresh.intersection(own) for own in version.fits.values()):
            raise Overtaken
        return PriorIndex.of_version(store, version)

    def _matched(self, prior: PriorIndex) -> E:
        """The encoder that gives this index's names for the values that it has."""
        schema, each = self._table.schema, self._context.engine.each
        encoder = remembering(self._plain, prior, schema)
        today = meanings_of(encoder, schema)
        names = {*merged_meanings(prior, today), *prior.feature_names}
        self._remarks = check_shapes(prior, today) if self._job.has_index else []
        encoder = replace(encoder, feature_names=tuple(sorted(names)))
        if not encoder.gives_ids:
            encoder = replace(encoder, angel=find_angel_entries(prior.names, encoder.namers, each))
        return encoder.matching(prior.names, schema, each)

    def _counted(self, encoder: E) -> Counted[E]:
        keys = fitting_memory(self._table, encoder).map(encoder.read)
        keys = keys if self._context.divides else keys.cache()
        totals = keys.parts.sum_by_key("count", partial(_with_reserved, encoder))
        self._job.check_counted(keys, encoder)
        is_hashed = any(source.hashed for source in encoder.sources)
        hashed = keys.parts.reduce("read", lambda own: own.hashed, _both) if is_hashed else {}
        return Counted(encoder, keys, totals, hashed)

    def _finished(
        self, encoder: E, keys: Table[Keys], prior: PriorIndex, added: NameList
    ) -> Grown[E]:
        writer, each = scratch_writer(self._context), self._context.engine.each
        names = sealed(prior.names + added, encoder, writer, each, len(prior.names))
        result = {"newFeatures": len(added), **self._result}
        if prior.store and prior.version:
            number = prior.version.number
            result |= {"indexVersion": number, "index": f"{prior.store.path}@{number}"}
        encoder = replace(encoder, spellings=())
        return Grown(encoder, keys, names, result, self._remarks, prior.origin, prior.growth)

    def _extend_store(self, store: IndexStore, seed: PriorIndex | None) -> Grown[E]:
        """Publish the next version. When another run gets there first, renumber on top of its."""
        job, context = self._job, self._context
        store.check_writable()
        counted: Counted[E] | None = None
        while True:
            newest = self._opened(store, store.newest())
            if seed and newest.version:
                _check_seeded(newest, seed)
            prior = seed if seed and not newest.version else newest
            encoder = self._matched(prior)
            if counted is None or not _same_names(counted.encoder, encoder):
                counted = self._counted(encoder)
            encoder = encoder.with_hashed(counted.hashed)
            meanings = merged_meanings(prior, meanings_of(encoder, self._table.schema))
            draft = Draft(store, newest.version, encoder, meanings, self._earlier, context)
            if not newest.version:
                log.warning("*** Creating a NEW index store at %s ***", store.path)
            if prior is seed:
                if draft.publish_seed(seed):
                    self._earlier = replace(self._earlier, fresh=frozenset())
                continue
            admission = job.admission(encoder, newest.names, context)
            admission = replace(admission, earlier=self._window(store))
            growth = counted.totals.growth(newest.names, admission, store.writer())
            if version := draft.publish(newest.names, growth.added):
                store.mark(version)
                self._record(store, version, growth)
                self._result["newFeatures"] = len(growth.added)
                final = PriorIndex.of_version(store, version)
                return self._finished(encoder, counted.keys, final, NameList())

    def _window(self, store: IndexStore) -> list[UPath]:
        """The counts of the other runs that the threshold takes in."""
        if not (as_of := self._job.moment):
            return []
        counts, days = RunCounts(store.path), self._job.count_days
        runs = counts.before(as_of, days)
        self._result["countedRuns"] = len(runs) + 1
        if len(runs) + 1 < days and counts.may_have_pruned(as_of, days):
            self._remarks.append(
                f"Runs counted for these {days} days: {len(runs) + 1}. The store keeps no counts "
                "from so far back, so rerun the earlier days first if they are to count."
            )
        return counts.files(runs)

    def _record(self, store: IndexStore, version: Version, growth: Growth) -> None:
        """Keep what the run used, for a compaction, and what it counted, for later runs."""
        counts, uses = RunCounts(store.path), LastUses(store.path, version.origin)
        as_of = self._job.moment
        if not (as_of or counts.turn):
            return
        writer = counts.writer(as_of, self._job.count_days) if as_of else None
        note = partial(uses.note, as_of, writer.run.turn if writer else counts.turn)
        growth.write_known(note)
        note(np.arange(version.size - len(growth.added), version.size))
        if writer:
            growth.write_waiting(writer)
            writer.finish()
            counts.prune()
        uses.merge()


def _same_names(first: Encoder, second: Encoder) -> bool:
    """Whether counts taken under one hold for the other. Spellings are never taken for equal."""
    alike = first.namers == second.namers and first.spellings == second.spellings
    return alike and (first.angel is None) == (second.angel is None)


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
