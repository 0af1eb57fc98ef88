"""The next version of an index store: its names, what they mean, and the fits before them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

from ftops.artifacts import names as name_files
from ftops.artifacts.index_store import IndexStore, Version
from ftops.artifacts.model_file import fingerprint
from ftops.artifacts.names import NameList
from ftops.core.chain import Chain
from ftops.core.recall import Fits
from ftops.engines.table import Context
from ftops.transforms.categories.encoder import Encoder
from ftops.transforms.categories.meanings import Meanings, differ
from ftops.transforms.categories.prior_index import PriorIndex
from ftops.transforms.categories.sealing import for_store


@dataclass(frozen=True)
class Draft:
    """Publishing gives None if another run has just published a version of this number."""

    store: IndexStore
    parent: Version | None
    encoder: Encoder
    meanings: Meanings
    earlier: Fits
    context: Context

    def publish_seed(self, seed: PriorIndex) -> Version | None:
        copy = seed.names.copied(self.store.writer(), partial(self.context.engine.each, "index"))
        return self._published(NameList(), copy, len(copy), origin=seed.origin, growth=seed.growth)

    def publish(self, known: NameList, added: NameList) -> Version | None:
        """A run that changes nothing gets the version that there is."""
        parent = self.parent
        lacks_aids = len(known) >= name_files.CHUNK_NAMES and not known.is_sealed
        is_news = len(added) or lacks_aids or self._fits_to_keep
        if parent and not (is_news or differ(self.meanings, parent.config)):
            return parent
        origin = parent.origin if parent else fingerprint(added)
        return self._published(known, added, len(known), origin=origin)

    @property
    def _fits_to_keep(self) -> int:
        """How many of the earlier stages it takes to have all that the store lacks."""
        kept = {key for keys in self.parent.fits.values() for key in keys} if self.parent else set()
        lacking = (n for n, key in enumerate(self.earlier.keys, 1) if key and key not in kept)
        return max(lacking, default=0)

    def _published(
        self, known: NameList, added: NameList, new_from: int, **changes: Any
    ) -> Version | None:
        store, each, folder = self.store, self.context.engine.each, None
        changes["config"] = self.meanings
        if count := self._fits_to_keep:
            Chain(self.earlier.stages[:count]).write(folder := store.new_folder("fits"), each)
            fits = self.parent.fits if self.parent else {}
            changes["fits"] = {**fits, folder.path.name: list(self.earlier.keys[:count])}
        names = for_store(known + added, self.encoder, store, each, new_from)
        store.discard(added, names)
        version = store.publish(self.parent, names, self.context.run, changes)
        if folder and not version:
            folder.discard()
        return version
