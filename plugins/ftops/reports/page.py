"""A report as one HTML page, with no script and nothing loaded from outside."""

from __future__ import annotations

from functools import cache
from hashlib import sha256
from importlib.resources import files
from threading import Thread
from typing import Any

from ftops.report_model import Report, figure, percent

CONTENT_SECURITY_POLICY = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'"
CHART_WIDTH, CHART_HEIGHT = 144, 32


def stamp(run: str) -> bytes:
    """How a run's report starts. The web route serves no file that starts otherwise."""
    return f"<!doctype html><!-- ftops report {sha256(run.encode()).hexdigest()} -->\n".encode()


def bar_path(heights: list[float], top: float, inset: float = 0.0) -> str:
    """SVG path data for a row of bars."""
    step = min(CHART_WIDTH / max(len(heights), 1), CHART_WIDTH)
    gap = min(1.5, step / 4) + 2 * inset * step
    bars = (
        f"M{at * step + gap / 2:.1f} {CHART_HEIGHT}"
        f"v-{max(1.0, CHART_HEIGHT * height / top):.1f}h{step - gap:.1f}V{CHART_HEIGHT}z"
        for at, height in enumerate(heights)
        if height > 0
    )
    return "".join(bars)


@cache
def _template() -> Any:
    from jinja2 import Environment

    environment = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {
        "figure": figure,
        "percent": percent,
        "kind": lambda c: type(c).__name__,
    }
    environment.globals |= {"bar_path": bar_path, "width": CHART_WIDTH, "height": CHART_HEIGHT}
    return environment.from_string((files(__package__) / "page.html").read_text(encoding="utf-8"))


def prepare_page() -> None:
    """Compile the template beside the job, whose threads mostly wait outside Python."""
    Thread(target=_template, daemon=True).start()


def render_page(report: Report, run: str) -> bytes:
    page: str = _template().render(report=report, policy=CONTENT_SECURITY_POLICY)
    return stamp(run) + page.encode(errors="replace")
