"""Finding names by two independent hashes of each, over 90 bits in all.

That is several times quicker than comparing text. These hashes are Polars', which are the quickest,
and never leave the process: another version of Polars has others.
"""

from __future__ import annotations

from typing import Any

from ftops.libs import Array, np, pl


def quick_hashes(names: pl.Series) -> tuple[Array, Array]:
    return names.hash(1).to_numpy(), names.hash(2).to_numpy()


def sort_with_positions(hashes: Array) -> tuple[Array, Any]:
    """The hashes in order, each with its old position in its low bits, and those bits' mask."""
    mask = np.uint64((1 << len(hashes).bit_length()) - 1)
    packed = hashes & ~mask
    packed |= np.arange(len(hashes), dtype=np.uint32)
    packed.sort()
    return packed, mask


class KeyIndex:
    """Finds the positions of distinct names, and keeps none of their text."""

    def __init__(self, hashed: list[tuple[Array, Array]]) -> None:
        size = sum(len(hashes) for hashes, _ in hashed)
        self._entries = np.empty((size + 1, 2), np.uint64)
        self._entries[-1] = 2**64 - 1  # Every search ends at this one. No position is all ones.
        nothing = np.zeros(0, np.uint64)
        packed, self._mask = sort_with_positions(np.concatenate([nothing, *(h for h, _ in hashed)]))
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
        hashes, checks = quick_hashes(names)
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
