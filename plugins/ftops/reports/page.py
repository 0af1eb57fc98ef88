"""A report as one HTML page, with no script and nothing loaded from outside."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from threading import Thread
from typing import Any

from ftops.report_model import Bars, Report, figure, percent
from ftops.reports import charts

CONTENT_SECURITY_POLICY = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'"
TRENDS = ("Rows out", "New features", "Worst PSI", "Seconds")


@dataclass(frozen=True)
class PastRun:
    """One line of a task's history."""

    label: str
    url: str
    state: str
    figures: dict[str, float]
    """Some of the TRENDS."""
    is_shown: bool


@cache
def _template() -> Any:
    from jinja2 import Environment, FileSystemBytecodeCache, PackageLoader

    environment = Environment(
        loader=PackageLoader(__package__, "templates"),
        bytecode_cache=FileSystemBytecodeCache(),  # In a private temporary folder.
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"figure": figure, "percent": percent}
    environment.tests["cell"] = lambda cell, kind: type(cell).__name__ == kind
    environment.globals |= {"charts": charts, "zip": zip, "policy": CONTENT_SECURITY_POLICY}
    return environment.get_template("page.html")


def prepare_page() -> None:
    """Compile the template beside the job, whose threads mostly wait outside Python."""
    Thread(target=_template, daemon=True).start()


def render_page(report: Report, history: Sequence[PastRun] = ()) -> bytes:
    """`history` runs from new to old."""
    trends = {
        name: Bars(heights=[run.figures.get(name, 0) for run in reversed(history)])
        for name in TRENDS
        if any(name in run.figures for run in history)
    }
    page: str = _template().render(report=report, history=history, trends=trends)
    return page.encode(errors="replace")


def render_untrusted(report: Report, history: Sequence[PastRun]) -> bytes:
    """For a report that ftops may not have written, whose numbers need not make a chart."""
    try:
        return render_page(report, history)
    except ArithmeticError, LookupError, ValueError:
        return render_page(Report(title=report.title, subtitle="It cannot be drawn."), history)
