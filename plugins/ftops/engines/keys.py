"""Counting and looking up keys in one process's memory."""

from __future__ import annotations

from collections.abc import Iterable
from threading import Lock
from typing import Any

from ftops.artifacts.names import NameList, NameWriter
from ftops.engines.base import Admission, KeyCounts
from ftops.libs import Array, np, pl

SMALLEST_COMPACTION = 8_000_000  # keys


class Tally(KeyCounts):
    """Key counts, in memory that grows with the distinct keys and not with the rows."""

    def __init__(self, counts: Iterable[pl.DataFrame] = ()) -> None:
        self._frames = [pl.DataFrame(schema={"name": pl.String, "count": pl.Int64})]
        self._pending = 0
        for frame in counts:
            self.add(frame)

    @property
    def least_size(self) -> int:
        """There are at least this many distinct keys."""
        return self._frames[0].height

    def add(self, counts: pl.DataFrame) -> None:
        self._frames.append(counts)
        self._pending += counts.height
        if self._pending > max(SMALLEST_COMPACTION, self.least_size // 2):
            self.totals()

    def totals(self) -> pl.DataFrame:
        if len(self._frames) > 1:
            self._frames, self._pending = [_summed(pl.concat(self._frames))], 0
        return self._frames[0]

    def new_names(self, known: NameList, admission: Admission, writer: NameWriter) -> NameList:
        new = self.totals().filter(pl.col("count") >= admission.least_count)
        if known.files and new.height:
            # The index streams past today's keys, so a small day needs little memory.
            today, is_new = KeyIndex(new["name"]), np.ones(new.height + 1, bool)
            for file in known.files:
                is_new[today.find(file.read())] = False
            new = new.filter(is_new[:-1])
        if admission.room is not None and new.height > admission.room:
            new = new.sort("count", "name", descending=[True, False]).head(admission.room)
        return writer.all(new["name"].sort())


def _summed(counts: pl.DataFrame) -> pl.DataFrame:
    """Group by name. Grouping by its hash is far quicker, and a second hash shows if that erred."""
    name = pl.col("name")
    groups = (
        counts.lazy()
        .with_columns(hash=name.hash(1), check=name.hash(2))
        .group_by("hash")
        .agg(
            name.first(),
            pl.col("count").sum(),
            low=pl.col("check").min(),
            high=pl.col("check").max(),
        )
        .collect(engine="in-memory")
    )
    if (groups["low"] != groups["high"]).any():
        return counts.group_by("name").agg(pl.col("count").sum())
    return groups.select("name", "count")


class KeyIndex:
    """Finds the positions of names by binary search in their sorted hashes."""

    def __init__(self, names: pl.Series) -> None:
        self._names = names.rechunk()
        for self._seed in range(64):  # Until no two names share a hash.
            hashes = self._names.hash(self._seed).to_numpy()
            self._order = np.argsort(hashes)
            self._hashes = hashes[self._order]
            if (self._hashes[1:] != self._hashes[:-1]).all():
                return
        raise ValueError("The names of an index must be distinct.")

    def __reduce__(self) -> tuple[Any, ...]:
        return KeyIndex, (self._names,)  # Another process may hash differently.

    def find(self, names: pl.Series) -> Array:
        """Each name's position, or -1."""
        found = np.full(len(names), -1)
        if not len(self._names):
            return found
        hashes = names.hash(self._seed).to_numpy()
        order = np.argsort(hashes)  # Searching in order keeps the table in cache.
        wanted = hashes[order]
        slots = np.searchsorted(self._hashes, wanted).clip(max=len(self._hashes) - 1)
        hit = self._hashes[slots] == wanted
        found[order[hit]] = self._order[slots[hit]]
        candidates = np.flatnonzero(found >= 0)
        same = self._names.gather(found[candidates]) == names.gather(candidates)
        found[candidates[~same.to_numpy()]] = -1
        return found


class LoadedNames:
    """A name list that each process reads once, when it first needs it."""

    def __init__(self, names: NameList) -> None:
        self._list = names
        self._lock = Lock()
        self._series: pl.Series | None = None
        self._index: KeyIndex | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return LoadedNames, (self._list,)

    def series(self) -> pl.Series:
        with self._lock:
            if self._series is None:
                self._series = self._list.read().rechunk()
            return self._series

    def find(self, names: pl.Series) -> Array:
        series = self.series()
        with self._lock:
            if self._index is None:
                self._index = KeyIndex(series)
        return self._index.find(names)
