"""Parsing JSON lines by the types of the first few, where those provably hold for all.

To find the types from every line takes twice as long as to parse them.
"""

from __future__ import annotations

import json
from contextlib import suppress

from ftops.io.parts import is_utf8
from ftops.libs import np, pl

FIRST_LINES = 500
BLOCK_BYTES = 1 << 18  # A block stays in the processor's cache.
SURROGATE = r"\\u[dD][89a-fA-F]"


def parsed_by_guess(data: bytes) -> pl.DataFrame | None:
    """None unless each line is one flat object, and has nothing that the first ones lack."""
    if not (data.startswith(b"{") and is_utf8(data)):
        return None
    with suppress(pl.exceptions.PolarsError):
        types = pl.scan_ndjson(data, infer_schema_length=FIRST_LINES).collect_schema()
        if not types or any(own.is_nested() for own in types.values()):
            return None
        lines, objects, keys = _counts(data)
        if objects != lines or (b"\\" in data and _matches(data, SURROGATE)):
            return None
        # Polars refuses a value that does not fit its type, but passes over a key that it lacks.
        frame = pl.read_ndjson(data, schema=types)
        unread = keys - sum(cells.count() for cells in frame)
        if frame.height == lines and (not unread or unread == _matches(data, _null_in(frame))):
            return frame.rechunk()
    return None


def _counts(data: bytes) -> tuple[int, int, int]:
    """The lines, those that start an object, and a bound on the keys."""
    raw = np.frombuffer(data, np.uint8)
    lines, objects, keys = 1, 1, 0
    for start in range(0, len(raw), BLOCK_BYTES):
        block = raw[start : start + BLOCK_BYTES + 1]
        before, after = block[:-1], block[1:]
        firsts = after[before == ord("\n")]
        lines += len(firsts)
        objects += int(np.count_nonzero(firsts == ord("{")))
        # A key's colon follows a quote or white space, which comes earlier in ASCII.
        keys += int(np.count_nonzero((after == ord(":")) & (before <= ord('"'))))
    return lines, objects, keys


def _null_in(frame: pl.DataFrame) -> str:
    """The pattern of one of the frame's keys with the value `null`."""
    names = (cells.name for cells in frame if cells.has_nulls())
    keys = "|".join(pl.escape_regex(json.dumps(name, ensure_ascii=False)) for name in names)
    return rf"[{{,]\s*(?:{keys})\s*:\s*null"


def _matches(data: bytes, pattern: str) -> int:
    return int(pl.Series([data]).cast(pl.String).str.count_matches(pattern).item())
