"""A hash of names that is the same in every process and release, so that it can be saved.

It is the multilinear hash: a name's length and its 32-bit words, each times a fixed random number,
summed modulo 2**64. The high half of such a sum is strongly universal, and three give 96 bits.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from hashlib import shake_128
from itertools import pairwise

from ftops.artifacts.names import HASHES, NameFile, NameList
from ftops.engines.resources import on_threads
from ftops.libs import Array, np, pl

KEY_SEED = b"ftops names"
LOW_HALF = 0xFFFFFFFF
NAMES_AT_ONCE = 1 << 15  # Their words stay in the processor's cache.
FILTER_SLOTS = 32  # for each wanted name


@lru_cache(maxsize=256)
def _keys(words: int) -> Array:
    return np.frombuffer(shake_128(KEY_SEED).digest(24 * (words + 1)), "<u8").reshape(-1, 3)


def _summed(lengths: Array, words: Array) -> Array:
    keys = _keys(words.shape[1])
    return np.asarray((words @ keys[1:] + lengths[:, None] * keys[0]) >> 32, "<u4")


def hashes_of(names: pl.Series) -> Array:
    """A row of three 32-bit numbers for each name."""
    pieces = (_hashed(names[at : at + NAMES_AT_ONCE]) for at in range(0, len(names), NAMES_AT_ONCE))
    return np.concatenate([np.zeros((0, 3), "<u4"), *pieces])


def _hashed(names: pl.Series) -> Array:
    lengths = names.str.len_bytes().to_numpy()
    text = names.str.join("").cast(pl.Binary).item() + bytes(4)
    starts, order = lengths.cumsum(dtype=np.int64) - lengths, np.argsort(lengths, kind="stable")
    hashes, cuts = np.empty((len(names), 3), "<u4"), np.flatnonzero(np.diff(lengths[order])) + 1
    for first, last in pairwise([0, *cuts.tolist(), len(names)]):
        rows = order[first:last]
        length = int(lengths[rows[0]])
        width = 4 * (length // 4 + 1)
        windows = np.ndarray(len(text) - width + 1, f"V{width}", text, strides=(1,))
        words = windows[starts[rows]].view("<u4").reshape(len(rows), -1)
        words[:, -1] &= (1 << 8 * (length % 4)) - 1  # What follows is the next name.
        hashes[rows] = _summed(lengths[rows], words)
    return hashes


def hashes_of_few(names: Sequence[str]) -> Array:
    """The same, for the names of one row."""
    encoded = [name.encode() for name in names]
    lengths = list(map(len, encoded))
    words = max(lengths, default=0) // 4 + 1
    padded = np.array(encoded, f"S{4 * words}").view("<u4").reshape(-1, words)
    return _summed(np.array(lengths, np.uint32), padded)


def hashes_in(file: NameFile) -> Array:
    if not file.is_sealed:
        return hashes_of(file.read())
    return np.frombuffer(file.aids[HASHES].content(), "<u4").reshape(-1, 3)


def _checks(hashes: Array) -> Array:
    return np.asarray(hashes[:, 1:].view("<u8")[:, 0])


class HashTable:
    """Positions by hash, in 16 bytes a name. A binary search finds the first 32 bits."""

    def __init__(self, size: int) -> None:
        self._sorted = np.empty(size + 1, np.uint64)
        self._sorted[-1] = 2**64 - 1  # Every search ends at this one. No position is all ones.
        self._checks = np.zeros(size + 1, np.uint64)

    @classmethod
    def of(cls, hashes: Array) -> HashTable:
        table = cls(len(hashes))
        table._fill(0, hashes)
        table._sorted.sort()
        return table

    @classmethod
    def of_list(cls, names: NameList) -> HashTable:
        table = cls(len(names))
        on_threads(lambda own: table._fill(own[0], hashes_in(own[1])), names.with_starts())
        table._sorted.sort()
        return table

    def _fill(self, start: int, hashes: Array) -> None:
        stop = start + len(hashes)
        packed = np.left_shift(hashes[:, 0], 32, out=self._sorted[start:stop], dtype=np.uint64)
        packed |= np.arange(start, stop, dtype=np.uint32)
        self._checks[start:stop] = _checks(hashes)

    def find(self, hashes: Array) -> Array:
        """Each one's first position, or -1."""
        least, checks = hashes[:, 0].astype(np.uint64) << 32, _checks(hashes)
        found, pending = np.full(len(hashes), -1), np.arange(len(hashes))
        if len(hashes) > 1_000:  # In order, a search finds the last one's path in the cache.
            pending = least.argsort()
            least, checks = least[pending], checks[pending]
        slots = self._sorted.searchsorted(least)
        while True:  # Step through the entries that start alike. Nearly always there is one.
            positions = self._sorted.take(slots) - least
            alike = positions < LOW_HALF
            same = alike & (self._checks.take(positions.view(np.int64), mode="clip") == checks)
            found[pending[same]] = positions[same]
            if not (going := alike ^ same).any():
                return found
            pending, least, checks = pending[going], least[going], checks[going]
            slots = slots[going] + 1


def positions_in(index: NameList, wanted: pl.Series | Sequence[str]) -> Array:
    """Each wanted name's position, or -1. The index streams past, so it takes no memory."""
    wanted = pl.Series(values=wanted, dtype=pl.String)
    if not (len(wanted) and index.files):
        return np.full(len(wanted), -1)
    hashes, found = hashes_of(wanted), np.full(len(wanted) + 1, -1)
    table = HashTable.of(hashes)
    shift = max(32 - (FILTER_SLOTS * len(wanted)).bit_length(), 5)
    may_be_wanted = np.zeros(1 << 32 - shift, bool)
    may_be_wanted[hashes[:, 0] >> shift] = True

    def search(place: tuple[int, NameFile]) -> None:
        start, own = place[0], hashes_in(place[1])
        rows = np.flatnonzero(may_be_wanted.take(own[:, 0] >> shift))
        found[table.find(own[rows])] = start + rows

    on_threads(search, index.with_starts())
    return np.asarray(found[table.find(hashes)])
