"""Cutting an input into parts. The cuts depend on the input alone, never on the engine."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from upath import UPath

from ftops import limits
from ftops.artifacts.paths import File, read_range
from ftops.engines.base import Each
from ftops.errors import InputChanged, InputError

PART_BYTES = 32 << 20
SAMPLED_PIECES, SAMPLED_PIECE_BYTES = 16, 1 << 20
BYTE_ORDER_MARK = b"\xef\xbb\xbf"
NOT_UTF8 = "the row is not valid text in the stated encoding (UTF-8 unless `encoding` is given)"


@dataclass(frozen=True)
class Segment:
    """A range of one file: bytes of text, or row groups of Parquet."""

    file: File
    shown: str
    """The file's name in messages; an unpacked copy goes by its original's."""
    start: int
    end: int
    weight: int
    """About how many bytes this is."""
    first_line: int | None = None
    """The line or row that the segment starts on, where that is known."""


@dataclass(frozen=True)
class Part:
    number: int
    segments: tuple[Segment, ...]
    share: float = 1.0
    """About what fraction of the input this is."""


def part_bytes(input_bytes: int) -> int:
    """Large parts repeat fewer keys, and small ones let a small input fill the cores."""
    return min(max(input_bytes // 16, PART_BYTES // 8), PART_BYTES)


def spread[T](items: Sequence[T], most: int = SAMPLED_PIECES) -> list[T]:
    """At most this many, evenly apart, with the first and the last among them."""
    steps = range(min(most, len(items)))
    return [items[step * (len(items) - 1) // max(len(steps) - 1, 1)] for step in steps]


def whole(file: File, shown: str) -> Segment:
    return Segment(file, shown, 0, file.size, file.size, 1)


def pieces(text: Segment, cuts: list[int]) -> list[Segment]:
    spans = pairwise(cuts)
    return [Segment(text.file, text.shown, a, b, b - a, None if a else 1) for a, b in spans]


def even_pieces(text: Segment, part_bytes: int) -> list[Segment]:
    count = max(1, -(-text.end // part_bytes))
    return pieces(text, [text.end * piece // count for piece in range(count + 1)])


def group(segments: Iterable[Segment], part_bytes: int) -> list[Part]:
    """Gather neighbouring small segments into one part."""
    groups: list[list[Segment]] = []
    room = 0
    for segment in segments:
        if not groups or segment.weight > room:
            groups.append([])
            room = part_bytes
        groups[-1].append(segment)
        room -= segment.weight
    weights = [sum(segment.weight for segment in members) for members in groups]
    total = sum(weights) or 1
    return [Part(n, tuple(members), weights[n] / total) for n, members in enumerate(groups)]


def line_start(segment: Segment, offset: int) -> int:
    """The first offset at or after this one where a line starts."""
    file = segment.file
    if offset <= 0 or offset >= file.size:
        return offset
    for window in (1 << 14, 1 << 20, limits.RECORD_BYTES):
        ahead = read_range(file.path, offset - 1, min(offset - 1 + window, file.size))
        if (newline := ahead.find(b"\n")) >= 0:
            return offset + newline
        if len(ahead) < window:
            return file.size
    raise too_long(segment.shown)


def too_long(shown: str) -> InputError:
    return InputError(f"{shown} has a line of more than {limits.RECORD_BYTES >> 20} MB.")


def read_lines(segment: Segment) -> bytes:
    """The lines that start within a segment, each ending in a newline."""
    start, end = line_start(segment, segment.start), line_start(segment, segment.end)
    data = read_range(segment.file.path, start, end)
    if len(data) != max(end - start, 0):
        raise changed(segment.shown)
    if start == 0:
        data = data.removeprefix(BYTE_ORDER_MARK)
    return data if not data or data.endswith(b"\n") else data + b"\n"


def is_utf8(text: bytes) -> bool:
    return text.isascii() or text.decode(errors="ignore").encode() == text


def changed(shown: object) -> InputError:
    return InputChanged(
        f"{shown} changed while the job was reading it. Run it again once it rests."
    )


def first_line(segment: Segment) -> int:
    if segment.first_line is not None:
        return segment.first_line
    return 1 + _newlines(segment.file.path, 0, line_start(segment, segment.start))


def _newlines(path: UPath, start: int, end: int) -> int:
    starts = range(start, end, PART_BYTES)
    return sum(read_range(path, at, min(at + PART_BYTES, end)).count(b"\n") for at in starts)


def with_line_numbers(parts: list[Part], each: Each) -> list[Part]:
    """Count lines once, so that many bad rows need not each count from the top of their file."""
    segments = [segment for part in parts for segment in part.segments]
    cut = {segment.file for segment in segments if segment.first_line is None}
    if not cut:
        return parts
    uncounted = [segment for segment in segments if segment.file in cut]
    counts = iter(each("read", lambda segment: read_lines(segment).count(b"\n"), uncounted))
    line, numbered = 1, []
    for part in parts:
        members = []
        for segment in part.segments:
            line = segment.first_line or line
            members.append(replace(segment, first_line=line))
            line += next(counts) if segment.file in cut else 0
        numbered.append(replace(part, segments=tuple(members)))
    return numbered
