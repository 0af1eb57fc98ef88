"""Class balance across the parts of a split or a resampling."""

from __future__ import annotations

from ftops.libs import Array, np
from ftops.report_model import Bars, Cell, Section, Share
from ftops.reports.steps import LONGEST_VALUE, listed

CHARTED_CLASSES = 30
NAMED_CLASSES = 6
WARNED_PARTS = 10


def balance(
    parts: list[str], classes: list[str], before: Array, rows: Array
) -> tuple[list[str], list[Section]]:
    """What needs attention, and the table. `rows` is by part and class."""
    labels = [name[:LONGEST_VALUE] or "(empty)" for name in classes]
    common = np.argsort(-before, kind="stable")
    table: list[list[Cell]] = []
    for name, counts in [("input", before), *zip(parts, rows, strict=True)]:
        total = int(counts.sum())
        row: list[Cell] = [name, total, Share(fraction=total / before.sum())]
        if len(classes) > 1:
            shares = counts / max(total, 1)
            named = (
                f"{labels[n]}: {counts[n]:,} ({shares[n]:.0%})" for n in common[:NAMED_CLASSES]
            )
            shown = common[:CHARTED_CLASSES]
            chart = Bars(
                heights=shares[shown].tolist(),
                labels=[labels[n] for n in shown],
                unit="share",
                top=1,
            )
            row += [chart, " · ".join(named)]
        table.append(row)
    attention = [
        f"{name} lacks the class {listed([labels[at] for at in np.flatnonzero(counts == 0)])}."
        if counts.any()
        else f"{name} has no rows."
        for name, counts in zip(parts, rows, strict=True)
        if not counts.all()
    ]
    columns = ["Part", "Rows", "Of the input", "Balance", "Classes"][: len(table[0])]
    return attention[:WARNED_PARTS], [Section(title="Parts", columns=columns, rows=table)]
