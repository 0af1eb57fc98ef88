"""The index that a run starts from, and whether today's config still means the same by it."""

from __future__ import annotations

from collections.abc import Sequence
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
from ftops.transforms.categories.features import Feature, SourceColumn
from ftops.transforms.categories.index_text import read_index
from ftops.transforms.categories.model import E, IndexedModel
from ftops.transforms.categories.naming import NUMERIC_MARK
from ftops.transforms.categories.trained_values import HashedValues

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
    feature_names: tuple[str, ...] = ()
    """These two are as that model's encoder has them."""

    @classmethod
    def of_version(cls, store: IndexStore, version: Version | None) -> PriorIndex:
        return cls(store.names(version), version.config if version else {}, store, version)


def scratch_writer(context: Context) -> NameWriter:
    if context.scratch is None:
        return NameWriter(UPath(), None, uuid4().hex)
    return NameWriter(context.scratch.path, context.scratch.put, uuid4().hex)


def open_index(location: str, context: Context, today: Encoder) -> PriorIndex:
    """A store, a version of one, an output, a `featureIndexs` folder, or a file of lines."""
    unpinned, pin = split_pin(location)
    store = IndexStore(context.storage.path(unpinned))
    path = published(context.storage.path(location))
    if store.is_one() or (pin is not None and not exists(path)):
        return PriorIndex.of_version(store, store.open(pin))
    path = path / "featureIndexs" if read_manifest(path) else path
    check_if_owned(path)
    chain = chain_beside(path) if exists(path) else None
    stages = [s for s in chain.stages if s.step.exports == IndexedModel.exports] if chain else []
    model = stages[-1].step if stages else None

    def parsed(features: Sequence[str]) -> NameList:
        names = read_index(path, features if today.gives_ids else None)
        return scratch_writer(context).all(names)

    if not isinstance(model, IndexedModel):
        return PriorIndex(parsed(today.feature_names))
    encoder, beside = model.encoder, meanings_of(model.encoder, stages[-1].schema)
    _check_kind(beside, today.gives_ids)
    # A large index comes from the model, which spares parsing its text on the driver.
    whole = len(model.index) > LARGEST_PARSED_INDEX and path.name == "featureIndexs"
    names = model.index if whole else parsed(encoder.feature_names)
    return PriorIndex(
        names, beside=beside, is_folded=encoder.is_folded, feature_names=encoder.feature_names
    )


def gives_ids(meanings: Meanings) -> bool:
    """Whether the index is Categorify's."""
    return any(own.get("ids") for own in meanings.values())


def _check_kind(meanings: Meanings, ids_wanted: bool) -> None:
    if meanings and gives_ids(meanings) != ids_wanted:
        theirs, ours = ("Dummy", "Categorify") if ids_wanted else ("Categorify", "Dummy")
        raise InputError(f"The index is {theirs}'s, and {ours} numbers otherwise. Give it its own.")


def meanings_of(encoder: Encoder, schema: Schema) -> Meanings:
    hashed = {source: values and list(values) for source, values in encoder.hashed_values}

    def meaning(feature: Feature) -> dict[str, Any]:
        return {
            "positions": [schema.position(source.column) for source in feature.sources],
            "names": [str(s.column).casefold() for s in feature.sources] if schema.header else None,
            "buckets": feature.buckets,
            "types": [source.read_as for source in feature.sources],
            "hashed_values": [hashed.get(source, []) for source in feature.sources],
        } | ({"ids": True} if encoder.gives_ids else {})

    numeric = (Feature(NUMERIC_MARK + name, ()) for name in encoder.numeric_names)
    return {feature.name: meaning(feature) for feature in (*encoder.features, *numeric)}


def remembering(encoder: E, prior: PriorIndex, schema: Schema) -> E:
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
    _check_kind(prior.meanings, gives_ids(today))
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
    known = [*prior.meanings, *prior.feature_names]
    for name in sorted(today.keys() - known):
        _check_unclaimed(name, known, prior.names)
    merged = {**today, **prior.meanings}
    for name, now in today.items():
        typed = any(own != "text" for own in now["types"])
        if typed or any(values != [] for values in now["hashed_values"]):
            merged[name] = merged[name] | {key: now[key] for key in ("types", "hashed_values")}
    return merged


def _check_unclaimed(feature: str, known: Sequence[str], index: NameList) -> None:
    """A new f1_f2 must not take over the name of an old value `f2_a_b` of f1."""
    is_numeric, name = feature.startswith(NUMERIC_MARK), feature.removeprefix(NUMERIC_MARK)
    prefix = f"{name}_"
    if not any(name.startswith(f"{old}_") for old in known):
        return
    longer = [f"{old}_" for old in known if old.startswith(prefix)]
    numeric = [old.removeprefix(NUMERIC_MARK) for old in known if old.startswith(NUMERIC_MARK)]
    for file in index.files:
        names = file.read()
        names = names.filter(names == name if is_numeric else names.str.starts_with(prefix))
        for other in longer:
            names = names.filter(~names.str.starts_with(other))
        for taken in names.filter(~names.is_in(numeric)).head(1):
            raise InputError(
                f"The new feature {quoted(name)} would take over the name {quoted(taken)}, "
                "which the index has for another. Give the new feature a different name."
            )
