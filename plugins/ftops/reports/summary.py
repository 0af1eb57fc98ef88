"""A report as bounded, compressed text, to travel with its task instance."""

from __future__ import annotations

import base64
import zlib

from ftops.report_model import Bars, Report, Section

MOST_CHARACTERS = 256_000
MOST_UNPACKED_BYTES = 8 << 20
MOST_MARKS = 200_000
MOST_TEXT, MOST_LISTED = 4000, 200
SHORTENED = (
    "This copy has only the first rows of each table. The output's report.html has them all."
)


def packed(report: Report) -> str:
    attention = [own[:MOST_TEXT] for own in report.attention[:MOST_LISTED]]
    report = report.model_copy(
        update={"failure": report.failure[:MOST_TEXT], "attention": attention}
    )
    most, whole = max((len(own.rows) for own in report.sections), default=0), report
    while True:
        content = report.model_dump_json(exclude_defaults=True).encode()
        text = base64.b64encode(zlib.compress(content, 9)).decode()
        fits = len(text) <= MOST_CHARACTERS and len(content) <= MOST_UNPACKED_BYTES
        if not report.sections or (fits and sum(map(_marks, report.sections)) <= MOST_MARKS):
            return text
        most = 2 * most // 3
        sections = [own.model_copy(update={"rows": own.rows[:most]}) for own in whole.sections]
        changes = {"sections": sections if most else [], "attention": [*attention, SHORTENED]}
        report = whole.model_copy(update=changes)


def unpacked(text: object) -> Report | None:
    """Any task can write any XCom, so this trusts nothing in it."""
    if not isinstance(text, str) or len(text) > 2 * MOST_CHARACTERS:
        return None
    try:
        content = zlib.decompressobj().decompress(base64.b64decode(text), MOST_UNPACKED_BYTES)
        report = Report.model_validate_json(content)
    except ValueError, zlib.error:
        return None
    return report if sum(map(_marks, report.sections)) <= MOST_MARKS else None


def _marks(section: Section) -> int:
    """About how many things there are to draw."""
    cells = (cell for row in section.rows for cell in (None, *row))
    return sum(
        1 + len(own.heights) + len(own.behind) if isinstance(own, Bars) else 1 for own in cells
    ) + 10 * (1 + len(section.columns))
