"""The index that a run starts from, and whether today's config still means the same by it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

from upath import UPath

from ftops.artifacts.index_store import IndexStore, Version, split_pin
from ftops.artifacts.manifest import owner, read_manifest
from ftops.artifacts.model_file import read_model
from ftops.artifacts.names import NameList, NameWriter
from ftops.artifacts.output import published
from ftops.artifacts.paths import walk
from ftops.engines.table import Context
from ftops.errors import InputError, quoted
from ftops.formats.schema import Schema
from ftops.transforms.dummy.config import Feature
from ftops.transforms.dummy.index_text import read_index

LARGEST_PARSED_INDEX = 1_000_000
Meanings = dict[str, Any]
"""By feature name: the columns that it is made from, and its buckets."""


@dataclass(frozen=True)
class PriorIndex:
    names: NameList = field(default_factory=NameList)
    meanings: Meanings = field(default_factory=dict)
    store: IndexStore | None = None
    version: Version | None = None

    @classmethod
    def of_version(cls, store: IndexStore, version: Version | None) -> PriorIndex:
        return cls(store.names(version), version.config if version else {}, store, version)


def scratch_writer(context: Context) -> NameWriter:
    return NameWriter(context.scratch.path, context.scratch.put, uuid4().hex)


def open_index(location: str, context: Context) -> PriorIndex:
    """A store, a version of one, a Dummy output, a `featureIndexs` folder, or a file of lines."""
    unpinned, pin = split_pin(location)
    store = IndexStore(context.storage.path(unpinned))
    path = published(context.storage.path(location))
    if store.numbers() or (pin is not None and not path.exists()):
        return PriorIndex.of_version(store, store.open(pin))
    path = path / "featureIndexs" if read_manifest(path) else path
    return PriorIndex(_from_model(path) or scratch_writer(context).all(read_index(path)))


def _from_model(path: UPath) -> NameList | None:
    """A large index from the model beside its text, which spares parsing it on the driver."""
    found = owner(path)
    if not found or found[0].result.get("numFeatures", 0) <= LARGEST_PARSED_INDEX:
        return None
    manifest, folder = found
    written = {name: size for name, size in manifest.files.items() if name.startswith(f"{folder}/")}
    present = {f"{folder}/{name}": file.size for name, file in walk(path).items()}
    if folder != "featureIndexs" or present != written or "model/model.json" not in manifest.files:
        return None
    names: NameList = read_model(path.parent / "model").steps[-1].model.index
    return names


def meanings_of(features: tuple[Feature, ...], schema: Schema) -> Meanings:
    return {
        feature.name: {
            "positions": [schema.position(source.column) for source in feature.sources],
            "names": [str(s.column).casefold() for s in feature.sources] if schema.header else None,
            "buckets": feature.buckets,
        }
        for feature in features
    }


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
    return {**today, **prior.meanings}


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
