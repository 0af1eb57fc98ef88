"""The index that a run starts from, and whether today's config still means the same by it."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any
from uuid import uuid4

from upath import UPath

from ftops.artifacts.index_store import IndexStore, Version, split_pin
from ftops.artifacts.manifest import check_if_owned, read_manifest
from ftops.artifacts.names import NameList, NameWriter
from ftops.artifacts.output import published
from ftops.artifacts.paths import exists
from ftops.columns.schema import Schema
from ftops.engines.table import Context
from ftops.errors import InputError, quoted
from ftops.transforms import chain_beside
from ftops.transforms.categories.encoder import Encoder
from ftops.transforms.categories.features import SourceColumn
from ftops.transforms.categories.index_text import read_index
from ftops.transforms.categories.trained_values import HashedValues
from ftops.transforms.dummy.model import DummyModel

LARGEST_PARSED_INDEX = 1_000_000
Meanings = dict[str, Any]
"""By feature name: the columns that it is made from, their types, and its buckets."""


@dataclass(frozen=True)
class PriorIndex:
    names: NameList = field(default_factory=NameList)
    meanings: Meanings = field(default_factory=dict)
    store: IndexStore | None = None
    version: Version | None = None
    beside: Meanings = field(default_factory=dict)
    """Those of the model in whose output the index is. Only a store binds a config to them."""
    is_folded: bool = False
    """As that model's encoder has it."""

    @classmethod
    def of_version(cls, store: IndexStore, version: Version | None) -> PriorIndex:
        return cls(store.names(version), version.config if version else {}, store, version)


def scratch_writer(context: Context) -> NameWriter:
    if context.scratch is None:
        return NameWriter(UPath(), None, uuid4().hex)
    return NameWriter(context.scratch.path, context.scratch.put, uuid4().hex)


def open_index(location: str, context: Context) -> PriorIndex:
    """A store, a version of one, a Dummy output, a `featureIndexs` folder, or a file of lines."""
    unpinned, pin = split_pin(location)
    store = IndexStore(context.storage.path(unpinned))
    path = published(context.storage.path(location))
    if store.is_one() or (pin is not None and not exists(path)):
        return PriorIndex.of_version(store, store.open(pin))
    path = path / "featureIndexs" if read_manifest(path) else path
    check_if_owned(path)
    chain = chain_beside(path) if exists(path) else None
    stage = chain.stages[-1] if chain else None
    if not stage or not isinstance(model := stage.step, DummyModel):
        return PriorIndex(scratch_writer(context).all(read_index(path)))
    # A large index comes from the model, which spares parsing its text on the driver.
    whole = len(model.index) > LARGEST_PARSED_INDEX and path.name == "featureIndexs"
    names = model.index if whole else scratch_writer(context).all(read_index(path))
    return PriorIndex(
        names, beside=meanings_of(model.encoder, stage.schema), is_folded=model.encoder.is_folded
    )


def meanings_of(encoder: Encoder, schema: Schema) -> Meanings:
    hashed = {source: values and list(values) for source, values in encoder.hashed_values}
    return {
        feature.name: {
            "positions": [schema.position(source.column) for source in feature.sources],
            "names": [str(s.column).casefold() for s in feature.sources] if schema.header else None,
            "buckets": feature.buckets,
            "types": [source.read_as for source in feature.sources],
            "hashed_values": [hashed.get(source, []) for source in feature.sources],
        }
        for feature in encoder.features
    }


def remembering(encoder: Encoder, prior: PriorIndex, schema: Schema) -> Encoder:
    """The encoder with what the index knows of its values: their types, and hashed spellings."""
    features, hashed = [], dict[SourceColumn, HashedValues]()
    for feature in encoder.features:
        known, sources = (prior.beside | prior.meanings).get(feature.name, {}), []
        for at, source in enumerate(feature.sources):
            if len(known.get("types", ())) == len(feature.sources):
                untyped = source.read_as == "text" and not schema.field(source.column).declared
                if untyped or known["hashed_values"][at] is None:
                    source = replace(source, read_as=known["types"][at])
                recorded = HashedValues.recorded(known["hashed_values"][at])
                hashed[source] = hashed.get(source, HashedValues()) + recorded
            sources.append(source)
        features.append(replace(feature, sources=tuple(sources)))
    is_folded = prior.is_folded and all(own.name in prior.beside for own in features)
    return replace(encoder, features=tuple(features), is_folded=is_folded).with_hashed(hashed)


def merged_meanings(prior: PriorIndex, today: Meanings) -> Meanings:
    """Every feature that the index has had. Refuses a change in what existing names mean."""
    for name in today.keys() & prior.meanings.keys():
        before, now = prior.meanings[name], today[name]
        columns = "names" if before["names"] and now["names"] else "positions"
        for what, key in ("columns", columns), ("buckets", "buckets"):
            if before[key] != now[key]:
                raise InputError(
                    f"The index store has the feature {quoted(name)} with {what} {before[key]}, "
                    f"and this config has {now[key]}. That would change what its indices mean: "
                    "give the changed feature a new name."
                )
    for name in sorted(today.keys() - prior.meanings.keys()):
        _check_unclaimed(name, prior)
    merged = {**today, **prior.meanings}
    for name, now in today.items():
        typed = any(own != "text" for own in now["types"])
        if typed or any(values != [] for values in now["hashed_values"]):
            merged[name] = merged[name] | {key: now[key] for key in ("types", "hashed_values")}
    return merged


def _check_unclaimed(feature: str, prior: PriorIndex) -> None:
    """A new f1_f2 must not take over the name of an old value `f2_a_b` of f1."""
    prefix = f"{feature}_"
    if not any(prefix.startswith(f"{old}_") for old in prior.meanings):
        return
    longer = [f"{old}_" for old in prior.meanings if old.startswith(prefix)]
    for file in prior.names.files:
        names = file.read()
        names = names.filter(names.str.starts_with(prefix))
        for other in longer:
            names = names.filter(~names.str.starts_with(other))
        if len(names):
            raise InputError(
                f"The new feature {quoted(feature)} would take over the name {quoted(names[0])}, "
                "which the index store has for another. Give the new feature a different name."
            )
