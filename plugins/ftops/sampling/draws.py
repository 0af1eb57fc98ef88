"""Random draws that depend on a key and a row's position, never on how the rows were cut up."""

from __future__ import annotations

from collections.abc import Callable

from ftops.artifacts.lineage import digest
from ftops.columns.batch import Batch
from ftops.columns.vectors import offsets_of
from ftops.engines.table import Table
from ftops.libs import Array, np

BLOCK = 1 << 16


def draw_key(table: Table[Batch], *purpose: object) -> int:
    """Differs by purpose and by earlier draws, so that no two draws pick the same rows."""
    return int(digest(table.context.seed, table.draws, *purpose), 16)


def mix(numbers: Array, key: int | Array) -> Array:
    """SplitMix64: 64 well-mixed bits for each number."""
    z = numbers.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + np.asarray(key, np.uint64)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.asarray(z ^ (z >> np.uint64(31)))


def sample(
    table: Table[Batch], rate: float, purpose: str, among: Callable[[Batch], Array] | None = None
) -> Table[Batch]:
    """Keep each row, or each of those that `among` marks, with this probability."""
    if rate == 1:
        return table
    table = table.cache()
    starts, key = offsets_of(np.array(table.parts.collect("read", len))), draw_key(table, purpose)

    def keep(batch: Batch) -> Batch:
        positions = starts[batch.ledger.part] + np.arange(len(batch))
        lucky = (mix(positions, key) >> np.uint64(11)) < rate * 2**53
        return batch.sampled(lucky if among is None else lucky | ~among(batch))

    return table.map(keep).drawn()


def shuffled(ordinals: Array, sizes: Array, keys: Array) -> Array:
    """Where a random permutation of range(size) puts each ordinal.

    A Feistel network permutes a power of four, and is reapplied to what lands outside the range.
    It needs no memory, so a split of any size gets exact counts from one counting pass.
    """
    half = np.maximum((np.frexp(sizes.astype(float))[1] + 1) // 2, 3).astype(np.uint64)
    result, limits = ordinals.astype(np.uint64), sizes.astype(np.uint64)
    pending = np.arange(len(result))
    while len(pending):
        bits, key = half[pending], keys[pending]
        mask = (np.uint64(1) << bits) - np.uint64(1)
        left, right = result[pending] >> bits, result[pending] & mask
        for round_number in range(4):
            left, right = right, left ^ (mix(right, key + np.uint64(round_number)) & mask)
        result[pending] = left << bits | right
        pending = pending[result[pending] >= limits[pending]]
    return result.astype(np.int64)


def times_drawn(ordinals: Array, size: int, key: int) -> Array:
    """How often `size` draws with replacement from range(size) hit each of a run of ordinals."""
    if not len(ordinals):
        return np.zeros(0, np.int64)
    widths = np.diff(np.append(np.arange(0, size, BLOCK), size))
    per_block = np.random.default_rng([key]).multinomial(size, widths / size)
    first, last = int(ordinals[0]) // BLOCK, int(ordinals[-1]) // BLOCK
    counts = [
        np.bincount(
            np.random.default_rng([key, 1 + block]).integers(widths[block], size=per_block[block]),
            minlength=widths[block],
        )
        for block in range(first, last + 1)
    ]
    return np.asarray(np.concatenate(counts)[ordinals - first * BLOCK])
