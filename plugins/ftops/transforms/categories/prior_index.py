"""The index that a run starts from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from uuid import uuid4

from upath import UPath

from ftops.artifacts import names as name_files
from ftops.artifacts.index_states import store_step
from ftops.artifacts.index_store import IndexStore, Version, split_pin
from ftops.artifacts.manifest import check_if_owned, owner, read_manifest
from ftops.artifacts.model_file import fingerprint
from ftops.artifacts.names import NameList, NameWriter
from ftops.artifacts.output import published
from ftops.artifacts.paths import Storage, exists, is_dir
from ftops.core.chain import Stage
from ftops.core.recall import Fits, fit_keys
from ftops.engines.table import Context
from ftops.transforms import chain_beside, read_chain
from ftops.transforms.categories.encoder import Encoder
from ftops.transforms.categories.index_text import read_index
from ftops.transforms.categories.meanings import Meanings, check_kind, meanings_of
from ftops.transforms.categories.model import FROM_TEXT, IndexedModel
from ftops.transforms.pipeline import PipelineConfig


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
    origin: str = ""
    growth: tuple[str, ...] = ()
    has_fits: bool = False

    @classmethod
    def of_version(cls, store: IndexStore, version: Version | None) -> PriorIndex:
        if version is None:
            return cls(store=store)
        return cls(
            store.names(version),
            version.config,
            store,
            version,
            origin=version.origin,
            growth=(*version.growth, store_step(version.size)),
            has_fits=bool(version.fits),
        )


def scratch_writer(context: Context) -> NameWriter:
    if context.scratch is None:
        return NameWriter(UPath(), None, uuid4().hex)
    return NameWriter(context.scratch.path, context.scratch.put, uuid4().hex)


def _located(location: str, storage: Storage) -> tuple[IndexStore, Version] | UPath:
    unpinned, pin = split_pin(location)
    store = IndexStore(storage.path(unpinned))
    path = published(storage.path(location))
    if store.is_one() or (pin is not None and not exists(path)):
        return store, store.open(pin)
    return path / "featureIndexs" if read_manifest(path) else path


def _stages_beside(path: UPath) -> tuple[Stage, ...]:
    """Of the model whose output holds this index, up to the stage that wrote it."""
    check_if_owned(path)
    chain = chain_beside(path) if exists(path) else None
    stages = chain.with_shapes().stages if chain else ()
    indexes = [at for at, stage in enumerate(stages) if stage.step.is_index]
    return stages[: indexes[-1] + 1] if indexes else ()


def stored_fits(store: IndexStore, version: Version | None, keys: Sequence[str]) -> list[Fits]:
    """Those that have any of these keys."""
    return [
        Fits(read_chain(store.path / "fits" / folder).stages, tuple(own))
        for folder, own in (version.fits.items() if version else ())
        if set(own).intersection(keys) - {""}
    ]


def fits_of_index(location: str, keys: Sequence[str], storage: Storage) -> list[Fits]:
    found = _located(location, storage)
    if isinstance(found, tuple):
        return stored_fits(*found, keys)
    stages = _stages_beside(found)[:-1]
    if any(stage.key for stage in stages):
        return [Fits(stages, tuple(stage.key for stage in stages))]
    output = owner(found if is_dir(found) else found.parent) if stages else None
    if not output or "config" not in output[0].options:
        return []
    # A model of 0.1.0 has no keys, but its manifest has the options.
    steps = PipelineConfig.model_validate(output[0].options["config"]).steps
    return [Fits(stages, fit_keys(steps[: len(stages)]))]


def open_index(location: str, context: Context, today: Encoder) -> PriorIndex:
    """A store, a version of one, an output, a `featureIndexs` folder, or a file of lines."""
    path = _located(location, context.storage)
    if isinstance(path, tuple):
        return PriorIndex.of_version(*path)
    stages = _stages_beside(path)
    model = stages[-1].step if stages else None

    def parsed(features: Sequence[str]) -> NameList:
        names = read_index(path, features if today.gives_ids else None)
        return scratch_writer(context).all(names)

    if not isinstance(model, IndexedModel):
        names = parsed(today.feature_names)
        return PriorIndex(names, origin=FROM_TEXT + fingerprint(names))
    encoder, beside = model.encoder, meanings_of(model.encoder, stages[-1].schema)
    check_kind(beside, today.gives_ids)
    # A large index comes from the model, which spares parsing its text on the driver.
    whole = len(model.index) >= name_files.CHUNK_NAMES and path.name == "featureIndexs"
    names = model.index if whole else parsed(encoder.feature_names)
    return PriorIndex(
        names,
        beside=beside,
        is_folded=encoder.is_folded,
        feature_names=encoder.feature_names,
        origin=model.origin,
        growth=model.growth,
        has_fits=any(stage.fitted_on for stage in stages[:-1]),
    )
