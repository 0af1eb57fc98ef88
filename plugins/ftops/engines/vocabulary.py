"""Summing by key, in one process's memory."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from threading import Lock

from upath import UPath

from ftops.artifacts.names import CHUNK_NAMES, NameList, NameWriter
from ftops.artifacts.run_counts import read_counts
from ftops.engines.base import Admission, Growth, KeyTotals
from ftops.engines.key_index import KeyIndex, quick_hashes, sort_with_positions
from ftops.engines.name_hashes import positions_in
from ftops.engines.resources import on_threads
from ftops.libs import Array, np, pl

LAST_TEXT = "\U0010ffff" * 4
FEW_PREFIXES = 60  # for which a scan each is quicker than one sort
SHARD_BITS = 4
SMALLEST_COMPACTION = 600_000  # sums in a shard


class _Shard:
    def __init__(self) -> None:
        self.frames: list[pl.DataFrame] = []
        self.distinct = self._pending = 0
        self._lock = Lock()

    def add(self, counts: pl.DataFrame) -> None:
        with self._lock:
            self.frames.append(counts)
            self._pending += counts.height
            sums = counts.drop("name", "hash", "check").width
            if self._pending > max(SMALLEST_COMPACTION // sums, self.distinct):
                self.totals()
                # Adding "" copies the text, which lets go of the buffers of every part so far.
                self.frames = [self.frames[0].with_columns(pl.col("name") + "")]

    def totals(self) -> pl.DataFrame:
        if self._pending:
            self.frames = [_summed(pl.concat(self.frames))]
            self.distinct, self._pending = self.frames[0].height, 0
        return self.frames[0].drop("hash", "check")


def _summed(counts: pl.DataFrame) -> pl.DataFrame:
    packed, mask = sort_with_positions(counts["hash"].to_numpy())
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
        hashes, checks = quick_hashes(counts["name"])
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

    def growth(self, known: NameList, admission: Admission, writer: NameWriter) -> Growth:
        totals = self.totals()
        positions = positions_in(known, totals["name"])
        new = unknown = totals.filter(positions < 0) if known.files else totals
        if admission.earlier and new.height:
            new = _with_earlier(new, admission.earlier)
        if admission.lowest_count > 1:
            new = new.filter(pl.col("count") >= admission.lowest_count)
        if admission.groups:
            new = _admitted_by_group(new, admission.groups)
        if admission.room is not None and new.height > admission.room:
            new = new.sort("count", "name", descending=[True, False]).head(admission.room)

        def write_waiting(write: Callable[[int, pl.DataFrame], None]) -> None:
            if new.height < unknown.height:
                is_left = KeyIndex([quick_hashes(new["name"])]).find(unknown["name"]) < 0
                pieces = enumerate(unknown.filter(is_left).iter_slices(CHUNK_NAMES))
                on_threads(lambda piece: write(*piece), pieces)

        added = writer.all(new["name"].sort(), on_threads)
        return Growth(added, lambda write: write(positions[positions >= 0]), write_waiting)


def _with_earlier(keys: pl.DataFrame, files: Sequence[UPath]) -> pl.DataFrame:
    today, lock = KeyIndex([quick_hashes(keys["name"])]), Lock()
    counts = np.append(keys["count"].to_numpy(), 0)  # The last takes those that today lacks.

    def add(file: UPath) -> None:
        earlier = read_counts(file)
        found = today.find(earlier["name"])
        with lock:
            counts[found] += earlier["count"].to_numpy()

    on_threads(add, files)
    return keys.with_columns(count=counts[:-1])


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
