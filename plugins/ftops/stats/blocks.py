"""Working through a matrix in pieces that stay in the processor's cache."""

from __future__ import annotations

from ftops.libs import Array

BLOCK_VALUES = 1 << 16


def row_blocks(values: Array) -> list[slice]:
    """Several steps on one block at a time cost about what one step on the whole does."""
    step = max(BLOCK_VALUES // max(values.shape[1], 1), 1)
    return [slice(start, start + step) for start in range(0, len(values), step)]
