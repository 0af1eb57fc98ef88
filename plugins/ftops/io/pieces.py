"""Long text from few distinct pieces.

Gathering the pieces as padded 8-byte words and squeezing the padding out is several times quicker
than gathering or formatting strings.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import IO

from ftops.columns.vectors import offsets_of, ranges
from ftops.libs import Array, np, pl

PADDING = 0xFF  # UTF-8 never has this byte.
BLOCK_PIECES = 1 << 18


@cache
def _four_digits() -> tuple[Array, Array]:
    """0 to 9999 in four bytes: with leading zeros, and with padding in their place."""
    numbers, places = np.arange(10_000)[:, None], np.array([1000, 100, 10, 1])
    digits = (numbers // places % 10 + ord("0")).astype(np.uint8)
    leading = np.where(numbers < places, np.uint8(PADDING), digits)
    return digits.view(np.uint32).ravel(), leading.view(np.uint32).ravel()


@dataclass(frozen=True)
class Pieces:
    words: Array
    sizes: Array
    """How many words each piece takes."""

    @classmethod
    def of_text(cls, pieces: pl.Series) -> Pieces:
        """None may be empty."""
        lengths = pieces.str.len_bytes().to_numpy().astype(np.int64)
        sizes = (lengths + 7) >> 3
        used = np.full(sizes.sum(), 8, np.uint8)
        used[sizes.cumsum() - 1] = ((lengths - 1) & 7) + 1
        words = np.full((len(used), 8), PADDING, np.uint8)
        text = np.frombuffer(pieces.str.join("").cast(pl.Binary).item(), np.uint8)
        words[np.arange(8, dtype=np.uint8) < used[:, None]] = text
        return cls(words.view(np.uint64).ravel(), sizes)

    @classmethod
    def of_numbers(cls, prefix: str, numbers: Array) -> Pieces:
        """Each number after a prefix."""
        short = not len(numbers) or 0 <= numbers.min() <= numbers.max() < 10**7
        if not short or len(prefix.encode()) > 1:
            return cls.of_text(prefix + pl.Series(numbers).cast(pl.String))
        (padded_with_zeros, bare), (high, low) = _four_digits(), np.divmod(numbers, 10_000)
        halves = [bare[high], np.where(high > 0, padded_with_zeros[low], bare[low])]
        words = np.column_stack(halves).view(np.uint8)
        words[:, 0] = ord(prefix)
        words[numbers == 0, 7] = ord("0")
        return cls(words.view(np.uint64).ravel(), np.ones(len(numbers), np.int64))

    def __add__(self, other: Pieces) -> Pieces:
        return Pieces(np.append(self.words, other.words), np.append(self.sizes, other.sizes))

    def concatenated(self, order: Array) -> Iterator[Array]:
        """The bytes of the pieces in this order, in blocks that fit the processor's cache."""
        starts = offsets_of(self.sizes) if len(self.words) > len(self.sizes) else None
        for at in range(0, len(order), BLOCK_PIECES):
            block = order[at : at + BLOCK_PIECES]
            if starts is not None:
                block = ranges(starts[block], self.sizes[block])
            padded = pl.Series(self.words.take(block, mode="clip").view(np.uint8))
            yield padded.filter(padded != PADDING).to_numpy()


def write_rows(
    heads: pl.Series, items: Pieces, codes: Array, lengths: Array, file: IO[bytes]
) -> None:
    """A line for each head, followed by as many of the coded items as its length says."""
    firsts = len(items.sizes) + np.arange(len(heads))
    order = np.insert(codes, offsets_of(lengths)[:-1], firsts)
    for number, block in enumerate((items + Pieces.of_text("\n" + heads)).concatenated(order)):
        file.write((block if number else block[1:]).data)  # No newline above the first row.
    file.write(b"\n")
