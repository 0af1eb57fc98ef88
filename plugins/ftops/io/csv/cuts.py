"""Cutting delimited text between records, although a quoted cell may hold line breaks."""

from __future__ import annotations

import re

from ftops import limits
from ftops.artifacts.paths import read_range
from ftops.io.csv.dialect import Dialect
from ftops.io.parts import Segment, line_start, too_long

LOOK_BACK_BYTES = 1 << 20


def may_start_in_quotes(segment: Segment, sep: str) -> bool:
    """False where the last lone quote above the segment cannot be one that opens a cell."""
    end = line_start(segment, segment.start)
    for stop in range(end, max(end - limits.RECORD_BYTES, 0), -LOOK_BACK_BYTES):
        above = read_range(segment.file.path, max(stop - LOOK_BACK_BYTES, 0), stop)
        if b'"' in above:
            # Backwards: an odd run of quotes, and whatever stands before it.
            found = re.search(
                rb'(?<!")(?:"")*"(?!")( *)(.?)', above[above.rindex(b'"') :: -1], re.S
            )
            if above.endswith(b'"') or (not found and above.startswith(b'"')):
                return True  # The run may go on in the next window.
            if found:
                opens = (
                    b"",
                    b"\n",
                    b"\xbf",
                    sep.encode()[-1:],
                    b"\t",
                )  # 0xBF ends a byte-order mark.
                return found[2] in opens or (sep == " " and bool(found[1]))
    return False


def exact_cuts(
    whole: Segment, dialect: Dialect, part_bytes: int, most: int | None = None
) -> list[int]:
    """Cuts found by reading a file record by record, or just its first `most` pieces."""
    file, cuts = whole.file, [0]
    while file.size - cuts[-1] > part_bytes:
        end = min(cuts[-1] + part_bytes + limits.RECORD_BYTES, file.size)
        data = read_range(file.path, cuts[-1], end)
        data = data + b"\n" if end == file.size else data[: data.rfind(b"\n") + 1]
        records = dialect.records(data)
        cut = next((record.end for record in records if record.end >= part_bytes), None)
        if cut is None:
            raise too_long(whole.shown)
        cuts.append(min(cuts[-1] + cut, file.size))
        if len(cuts) - 1 == most:
            return cuts
    return cuts if cuts[-1] == file.size else [*cuts, file.size]
