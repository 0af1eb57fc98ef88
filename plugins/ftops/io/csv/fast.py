"""Delimited text in which every row has the right shape, which Polars parses rightly and fast."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ftops.io.parts import BYTE_ORDER_MARK, is_utf8
from ftops.libs import Array, np, pl

QUOTE, NEWLINE, RETURN = b'"\n\r'


def parse(
    data: bytes, sep: str, types: Mapping[str, Any], only: Sequence[int] | None = None
) -> pl.DataFrame | None:
    """None where Polars refuses the text. Reading `only` some cells, it lets long rows by."""
    # Polars would take some first bytes, such as "x^", for a compressed file.
    disguised = data.startswith((b"x", b"(", b"\x1f", BYTE_ORDER_MARK))
    try:
        return pl.read_csv(
            b"\n" + data if disguised else data,
            skip_lines=int(disguised),
            has_header=False,
            separator=sep,
            quote_char='"' if QUOTE in data else None,
            schema=types,
            columns=only,
            raise_if_empty=False,
        )
    except pl.exceptions.PolarsError:
        return None


def row_count(data: bytes, sep: str, width: int) -> int | None:
    """None unless the separators add up. Polars pads short rows, so this is what rules them out."""
    raw = _unquoted(data, sep)
    if raw is None:
        return None
    rows, separators = _count(raw, NEWLINE, ord(sep))
    return rows if separators == rows * (width - 1) else None


def whole_lines(data: bytes, sep: str, width: int) -> pl.Series | None:
    """Each row's text, if each is one line of `width` cells."""
    raw = _unquoted(data, sep)
    if raw is None or not is_utf8(data):
        return None
    marks = pl.Series(raw).filter(pl.Series((raw == ord(sep)) | (raw == NEWLINE))).to_numpy()
    (rows,) = _count(marks, NEWLINE)
    if len(marks) != rows * width or (marks[width - 1 :: width] != NEWLINE).any():
        return None
    lines = pl.Series([data]).cast(pl.String).str.split("\n").explode().head(-1)
    return lines.str.strip_suffix("\r") if len(lines) == rows else None


def single_spaced(data: bytes) -> bytes:
    """Space-separated text without runs of spaces, or spaces at the ends of lines."""
    raw = np.frombuffer(data, np.uint8)
    space = raw == ord(" ")
    gap = space | (raw == NEWLINE) | (raw == RETURN)
    if not (space[:-1] & gap[1:]).any() and not (space[1:] & gap[:-1]).any() and data[:1] != b" ":
        return data
    raw = raw[~(space & np.append(gap[1:], True))]
    return bytes(raw[~((raw == ord(" ")) & np.append(True, raw[:-1] == NEWLINE))])


def _unquoted(data: bytes, sep: str) -> Array | None:
    """The bytes outside quoted cells, or None if any quoting is irregular."""
    raw = np.frombuffer(data, np.uint8)
    if QUOTE not in data:
        return raw
    is_quote = raw == QUOTE
    quotes = np.flatnonzero(is_quote)
    if len(quotes) % 2:
        return None
    before, after = raw[quotes[::2] - 1], raw[quotes[1::2] + 1]  # raw[-1] is a newline.
    edges = [ord(sep), NEWLINE, QUOTE]
    if not (np.isin(before, edges).all() and np.isin(after, [*edges, RETURN]).all()):
        return None
    outside = pl.Series(raw).filter(~pl.Series(np.logical_xor.accumulate(is_quote))).to_numpy()
    if sep in "\t\x01 " and _count(outside, NEWLINE) != _count(raw, NEWLINE):
        return None  # Perhaps two stray quotes, rows apart.
    return outside


def _count(raw: Array, *wanted: int) -> list[int]:
    step, counts = 1 << 18, [0] * len(wanted)  # A block stays in the processor's cache.
    for start in range(0, len(raw), step):
        for at, byte in enumerate(wanted):
            counts[at] += int(np.count_nonzero(raw[start : start + step] == byte))
    return counts
