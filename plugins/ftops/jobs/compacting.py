"""A new index store without the features that have fallen out of use."""

from __future__ import annotations

import logging
from typing import Any

from pydantic import Field

from ftops.artifacts import last_uses
from ftops.artifacts import names as name_files
from ftops.artifacts.index_store import Compaction, IndexStore, Version, split_pin
from ftops.artifacts.last_uses import LastUses, is_dated, microseconds
from ftops.artifacts.lineage import digest
from ftops.artifacts.names import NameFile, NameList, NameWriter, parquet_bytes
from ftops.artifacts.paths import Folder, contains
from ftops.artifacts.run_counts import RunCounts
from ftops.engines.base import each_on_threads
from ftops.errors import InputError
from ftops.jobs.request import Request
from ftops.libs import Array, np, pl
from ftops.options import Job
from ftops.transforms import read_chain
from ftops.transforms.categories.meanings import KnownFeatures
from ftops.transforms.categories.numbering import FIRST_ID, Numbering
from ftops.transforms.categories.sealing import for_store

log = logging.getLogger(__name__)

DAY = 86_400_000_000  # microseconds


class CompactIndex(Job):
    """Write a new index store without the features that no recent run has used."""

    unused_days: int = Field(
        ge=1,
        le=100_000,
        description="Drop what no run used in so many days up to the newest `as_of`.",
    )

    @classmethod
    def result_keys(cls) -> tuple[str, ...]:
        return "index", "indexVersion", "numFeatures", "dropped", "mapping", "compactedFrom"


def compact(request: Request) -> dict[str, Any]:
    job = request.job
    assert isinstance(job, CompactIndex)
    if not isinstance(request.input, str):
        raise InputError("A compaction takes the path of one store.")
    if split_pin(request.input)[1] is not None or split_pin(request.output)[1] is not None:
        raise InputError(
            "A compaction reads a store's newest version, and writes the first of another. "
            "Leave the @version out."
        )
    old, new = (IndexStore(request.storage.path(own)) for own in (request.input, request.output))
    if contains(old.path, new.path) or contains(new.path, old.path):
        raise InputError(f"The new store {new.path} overlaps the old one. Choose another folder.")
    version = old.open(None)
    new.check_writable()
    source = f"{old.path}@{version.number}"
    first = None if new.is_one() else _written(old, version, new, job.unused_days, request.run)
    done = (first := first or new.version(1)).compaction
    if not done or (done.source, done.unused_days) != (source, job.unused_days):
        raise InputError(f"{new.path} is an index store already. Compact into a new folder.")
    new.mark(first)
    log.info(
        "Kept %s features of %s, and dropped %s", f"{first.size:,}", source, f"{done.dropped:,}"
    )
    return {
        "index": f"{new.path}@1",
        "indexVersion": 1,
        "numFeatures": first.size,
        "dropped": done.dropped,
        "mapping": str(new.path / "mapping" / done.mapping),
        "compactedFrom": source,
    }


def _written(
    old: IndexStore, version: Version, new: IndexStore, unused_days: int, run: str
) -> Version | None:
    """The new store's first version, unless another run was sooner. Until then it is no store."""
    counts, index = RunCounts(old.path), old.names(version)
    as_of, stamps = LastUses(old.path, version.origin).read(version.size)
    keep = ~is_dated(stamps)
    if unrecorded := np.count_nonzero(keep):
        log.warning("Features kept as no `as_of` tells of their last use: %s", f"{unrecorded:,}")
    if counts.newest:
        log.info("The newest `as_of` is %s", counts.newest.isoformat())
        keep |= as_of > microseconds(counts.newest) - unused_days * DAY
    else:
        keep[:] = True
    features = KnownFeatures.of(version.config)
    kept = _kept_names(index, keep, new.writer())
    names = for_store(kept, features, new, each_on_threads, len(kept))
    _write_mapping(index, keep, features, mapping := new.new_folder("mapping"))

    origin, positions = digest(mapping.path.name), np.flatnonzero(keep)
    for start in range(0, len(positions), last_uses.BLOCK):
        own = positions[start : start + last_uses.BLOCK]
        columns = {
            "position": np.arange(len(own)) + start,
            "as_of": as_of[own],
            "stamp": stamps[own],
        }
        LastUses(new.path, origin).write(pl.DataFrame(columns).filter(pl.col("stamp") > 0))
    counts.copy_to(new.path)
    fits = {}
    for name, keys in version.fits.items():
        read_chain(old.path / "fits" / name).write(
            folder := new.new_folder("fits"), each_on_threads
        )
        fits[folder.path.name] = keys

    compaction = Compaction(
        source=f"{old.path}@{version.number}",
        unused_days=unused_days,
        dropped=len(index) - len(names),
        mapping=mapping.path.name,
    )
    changes = {"config": version.config, "origin": origin, "fits": fits, "compaction": compaction}
    first = new.publish(None, names, run, changes)
    if first is None:
        mapping.discard()
    return first


def _kept_names(index: NameList, keep: Array, writer: NameWriter) -> NameList:
    size, files, waiting = name_files.CHUNK_NAMES, list[NameFile](), NameList().read()
    for start, file in index.with_starts():
        waiting = pl.concat([waiting, file.read().filter(keep[start : start + file.count])])
        while len(waiting) >= size:
            files.append(writer(len(files), waiting[:size]))
            waiting = waiting[size:]
    return NameList((*files, writer(len(files), waiting)) if len(waiting) else tuple(files))


def _write_mapping(index: NameList, keep: Array, features: KnownFeatures, folder: Folder) -> None:
    """Categorify's ids count within each column, and those below the first are the same in both."""
    positions, size = np.flatnonzero(keep), name_files.CHUNK_NAMES
    if not features.gives_ids:
        for number in range(max(-(-len(positions) // size), 1)):
            old = positions[number * size : (number + 1) * size]
            pairs = pl.DataFrame({"old": old, "new": np.arange(len(old)) + number * size})
            folder.write(f"part-{number:05}.parquet", parquet_bytes(pairs))
        return
    numbering = Numbering.of(index, features.feature_names, each_on_threads)
    for number, feature in enumerate(features.feature_names):
        old = np.flatnonzero(np.append(np.ones(FIRST_ID, bool), keep[numbering.positions(feature)]))
        pairs = pl.DataFrame({"old": old, "new": np.arange(len(old))})
        named = pairs.select(pl.lit(feature).alias("column"), "old", "new")
        folder.write(f"part-{number:05}.parquet", parquet_bytes(named))
