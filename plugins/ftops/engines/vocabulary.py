"""Summing by key, and looking keys up, in one process's memory.

Both go by two independent hashes of each name, over 90 bits in all, which is several times quicker
than comparing text. Hashes never leave the process: another version of Polars has others.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from threading import Lock
from typing import Any

from ftops.artifacts.names import NameList, NameWriter
from ftops.engines.base import Admission, KeyTotals
from ftops.engines.resources import on_threads
from ftops.libs import Array, np, pl

LAST_TEXT = "\U0010ffff" * 4
FEW_PREFIXES = 60  # for which a scan each is quicker than one sort
SHARD_BITS = 4
SMALLEST_COMPACTION = 600_000  # sums in a shard


def _hashes(names: pl.Series) -> tuple[Array, Array]:
    return names.hash(1).to_numpy(), names.hash(2).to_numpy()


def _sort_with_positions(hashes: Array) -> tuple[Array, Any]:
    """The hashes in order, each with its old position in its low bits, and those bits' mask."""
    mask = np.uint64((1 << len(hashes).bit_length()) - 1)
    packed = hashes & ~mask
    packed |= np.arange(len(hashes), dtype=np.uint32)
    packed.sort()
    return packed, mask


class _Shard:
    def __init__(self) -> None:
        self.frames: list[pl.DataFrame] = []
        self.distinct = self._pending = 0
        self._lock = Lock()

    def add(self, counts: pl.DataFrame) -> None:
        with self._lock:
            self.frames.append(counts)
            self._pending += counts.height
            if self._pending > max(SMALLEST_COMPACTION // (counts.width - 3), self.distinct):
                self.totals()
                # Adding "" copies the text, which lets go of the buffers of every part so far.
                self.frames = [self.frames[0].with_columns(pl.col("name") + "")]

    def totals(self) -> pl.DataFrame:
        if self._pending:
            self.frames = [_summed(pl.concat(self.frames))]
            self.distinct, self._pending = self.frames[0].height, 0
        return self.frames[0].drop("hash", "check")


def _summed(counts: pl.DataFrame) -> pl.DataFrame:
    packed, mask = _sort_with_positions(counts["hash"].to_numpy())
    rows = (packed & mask).view(np.int64)
    starts = np.flatnonzero(np.append(True, packed[1:] ^ packed[:-1] > mask))
    checks = counts["check"].to_numpy()[rows]
    alike = checks == np.repeat(checks[starts], np.diff(starts, append=len(rows)))
    firsts = rows[starts]
    is_first, sums = np.zeros(counts.height, bool), {}
    is_first[firsts] = True
    for column in counts.drop("name", "hash", "check"):
        sums[column.name] = totals = np.zeros(counts.height, np.int64)
        totals[firsts] = np.add.reduceat(column.to_numpy()[rows] * alike, starts)
    summed = counts.with_columns(**sums).filter(is_first)
    # The few names that sorted beside another by chance are summed among themselves.
    return summed if alike.all() else pl.concat([summed, _summed(counts[rows[~alike]])])


class Tally(KeyTotals):
    """Totals by key, in memory that grows with the distinct keys and not with the rows.

    Several threads may add at once. Shards keep the work parallel and its arrays small.
    """

    def __init__(self, counts: Iterable[pl.DataFrame] = ()) -> None:
        self._empty = pl.DataFrame(schema={"name": pl.String, "count": pl.Int64})
        self._shards = [_Shard() for _ in range(1 << SHARD_BITS)]
        on_threads(self.add, counts)

    @property
    def least_size(self) -> int:
        """There are at least this many distinct keys."""
        return sum(shard.distinct for shard in self._shards)

    def add(self, counts: pl.DataFrame) -> None:
        self._empty = counts.clear()
        hashes, checks = _hashes(counts["name"])
        shards = checks.astype(np.uint8) >> (8 - SHARD_BITS)
        ordered = counts.with_columns(hash=hashes, check=checks)[np.argsort(shards, kind="stable")]
        start = 0
        for shard, size in zip(self._shards, np.bincount(shards).tolist(), strict=False):
            if size:
                shard.add(ordered.slice(start, size))
            start += size

    def totals(self) -> pl.DataFrame:
        filled = (shard for shard in self._shards if shard.frames)
        return pl.concat([self._empty, *on_threads(_Shard.totals, filled)])

    def new_names(self, known: NameList, admission: Admission, writer: NameWriter) -> NameList:
        new = self.totals()
        if admission.lowest_count > 1:
            new = new.filter(pl.col("count") >= admission.lowest_count)
        if known.files and new.height:
            # The index streams past today's keys, so a small day needs little memory.
            today, is_new = KeyIndex([_hashes(new["name"])]), np.ones(new.height + 1, bool)
            on_threads(lambda file: is_new.put(today.find(file.read()), False), known.files)
            new = new.filter(is_new[:-1])
        if admission.groups:
            new = _admitted_by_group(new, admission.groups)
        if admission.room is not None and new.height > admission.room:
            new = new.sort("count", "name", descending=[True, False]).head(admission.room)
        return writer.all(new["name"].sort(), on_threads)


def _admitted_by_group(keys: pl.DataFrame, groups: Mapping[str, Admission]) -> pl.DataFrame:
    rules, group = groups.values(), owners(keys["name"], list(groups))
    least = np.array([*(own.least_count for own in rules), 1])[group]
    room = np.array([*(len(keys) if own.room is None else own.room for own in rules), len(keys)])
    keys = keys.with_columns(group=group, room=room[group]).filter(
        keys["count"].to_numpy() >= least
    )
    if all(own.room is None for own in rules):
        return keys
    ordered = keys.sort("count", "name", descending=[True, False])
    return ordered.filter(pl.int_range(pl.len()).over("group") < pl.col("room"))


def owners(names: pl.Series, prefixes: Sequence[str]) -> Array:
    """For each name, the position of the longest prefix that it has, or -1."""
    found = np.full(len(names), -1)
    shortest_first = sorted(range(len(prefixes)), key=lambda at: len(prefixes[at]))
    if len(prefixes) <= FEW_PREFIXES:
        matches = on_threads(lambda at: names.str.starts_with(prefixes[at]), shortest_first)
        for at, own in zip(shortest_first, matches, strict=True):
            found[own.arg_true().to_numpy()] = at
        return found
    order = names.arg_sort()
    ordered, rows = names.gather(order), order.to_numpy()
    for at in shortest_first:
        start, stop = (ordered.search_sorted(prefixes[at] + end, "left") for end in ("", LAST_TEXT))
        found[rows[start:stop]] = at
    return found


class KeyIndex:
    """Finds the positions of distinct names, and keeps none of their text."""

    def __init__(self, hashed: list[tuple[Array, Array]]) -> None:
        size = sum(len(hashes) for hashes, _ in hashed)
        self._entries = np.empty((size + 1, 2), np.uint64)
        self._entries[-1] = 2**64 - 1  # Every search ends at this one. No position is all ones.
        nothing = np.zeros(0, np.uint64)
        packed, self._mask = _sort_with_positions(
            np.concatenate([nothing, *(h for h, _ in hashed)])
        )
        self._entries[:-1, 0] = packed
        checks = np.concatenate([nothing, *(checks for _, checks in hashed)])
        hashed.clear()
        self._entries[:-1, 1] = checks[(packed & self._mask).view(np.int64)]
        bits = max(size.bit_length(), 1)
        self._shift = np.uint64(64 - bits)
        packed >>= self._shift
        self._starts = np.zeros((1 << bits) + 1, np.uint32)
        np.cumsum(np.bincount(packed.view(np.int64), minlength=1 << bits), out=self._starts[1:])

    def find(self, names: pl.Series) -> Array:
        """Each name's position, or -1."""
        hashes, checks = _hashes(names)
        found, pending = np.full(len(names), -1), np.arange(len(names))
        slots = self._starts.take((hashes >> self._shift).view(np.int64)).astype(np.int64)
        while len(pending):  # Step through each name's bucket, which holds about one entry.
            packed, check = self._entries.take(slots, axis=0).T
            same = (check == checks) & (packed ^ hashes <= self._mask)
            hits = np.flatnonzero(same)
            found[pending[hits]] = packed[hits] & self._mask
            going = np.flatnonzero(~same & (packed < hashes | self._mask))
            pending, hashes, checks = pending[going], hashes[going], checks[going]
            slots = slots[going] + 1
        return found


class Lookup:
    """Names that each process reads and hashes once, when it first needs them."""

    def __init__(self, names: NameList | pl.Series) -> None:
        self.names = names
        self._lock = Lock()
        self._series: pl.Series | None = None
        self._index: KeyIndex | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Lookup, (self.names,)

    def series(self) -> pl.Series:
        with self._lock:
            if self._series is None:
                names = self.names
                self._series = names.read().rechunk() if isinstance(names, NameList) else names
            return self._series

    def find(self, wanted: pl.Series) -> Array:
        """Each wanted name's position, or -1."""
        with self._lock:
            if self._index is None:
                if isinstance(names := self.names, NameList):
                    self._index = KeyIndex(on_threads(lambda f: _hashes(f.read()), names.files))
                else:
                    self._index = KeyIndex([_hashes(names)])
        return self._index.find(wanted)


def counted(values: pl.Series) -> pl.DataFrame:
    """What `sum_by_key` takes, to count values. Nulls are left out."""
    return values.drop_nulls().alias("name").value_counts().cast({"count": pl.Int64})


def numbered(number: int | Array, names: pl.Series) -> pl.Series:
    """Keys that keep apart the names of several columns, parts or classes."""
    return pl.select(name=pl.format("{}:{}", pl.lit(number), names)).to_series()


def unnumbered(totals: pl.DataFrame) -> pl.DataFrame:
    """Totals by `numbered` keys, with each key as its `number` and `name` again."""
    halves = pl.col("name").str.splitn(":", 2).struct
    return totals.with_columns(number=halves[0].cast(pl.Int64), name=halves[1])
