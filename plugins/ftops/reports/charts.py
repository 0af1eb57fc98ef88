"""The geometry of a chart on the page."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from ftops.report_model import Bars, distinct_figures

WIDTH, HEIGHT = 144, 32
TICKS = 4


def bar_path(bars: Bars, heights: Sequence[float], inset: float = 0.0) -> str:
    """SVG path data for the small chart. Signed bars start from its middle."""
    step = WIDTH / max(len(heights), 1)
    gap = min(1.5, step / 4) + 2 * inset * step
    base = HEIGHT / 2 if bars.is_signed else HEIGHT
    paths = []
    for at, height in enumerate(heights):
        if height:
            length = max(1.0, base * abs(height) / bars.scale) * (-1 if height > 0 else 1)
            paths.append(f"M{at * step + gap / 2:.1f} {base}v{length:.1f}h{step - gap:.1f}V{base}z")
    return "".join(paths)


def _edges(bars: Bars) -> list[str]:
    assert bars.span
    (low, high), count = bars.span, len(bars.heights)
    if bars.whole:
        return distinct_figures([low + at for at in range(count)])
    inner = (low * (1 - n / count) + high * (n / count) for n in range(1, count))
    nothing = 1e-9 * high - 1e-9 * low  # So near to 0, an edge is only rounding.
    return distinct_figures([low, *(own if abs(own) > nothing else 0.0 for own in inner), high])


def histogram_labels(bars: Bars) -> tuple[list[str], list[tuple[float, str]]]:
    """What each bar covers, and the axis's ticks, each with its place in percent."""
    edges, count = _edges(bars), len(bars.heights)
    names = edges if bars.whole else [f"{low} to {high}" for low, high in pairwise(edges)]
    chosen = sorted({round(n * (len(edges) - 1) / TICKS) for n in range(TICKS + 1)})
    return names, [(100 * (at + bars.whole / 2) / max(count, 1), edges[at]) for at in chosen]
