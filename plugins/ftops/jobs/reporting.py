"""A job's report, from what it was asked and what it made."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from ftops.io.input import Record
from ftops.io.locating import shown
from ftops.io.query import Query
from ftops.jobs.request import Outcome, Request
from ftops.jobs.transforming import Apply
from ftops.report_model import Flagged, Report, Section
from ftops.reports.overview import overview, skipped_lines

LONGEST_FACT = 2000


def heading(request: Request) -> Report:
    """All that is known before the job runs."""
    job, given = request.job, request.input
    facts = {"Run": request.run, "Input": given.sql if isinstance(given, Query) else shown(given)}
    title, subtitle = type(job).__name__, shown(given)
    if isinstance(job, Apply):
        title = "Apply, as an inverse" if job.inverse else title
        facts["Model undone" if job.inverse else "Model applied"] = job.model
    settings = job.model_dump(exclude_defaults=True, exclude={"model"})
    settings |= request.options.model_dump(exclude_defaults=True, exclude=set(spark_names(request)))
    listed = (f"{name}={_text(value)}" for name, value in settings.items())
    facts |= {"Output": request.output, "Settings": ", ".join(listed) or "The defaults"}
    cut = {
        name: text[:LONGEST_FACT] + "…" * bool(text[LONGEST_FACT:]) for name, text in facts.items()
    }
    return Report(title=title, subtitle=subtitle, facts=cut)


def _text(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def spark_names(request: Request) -> dict[str, Any]:
    """Spark's settings can hold secrets, so only their names are ever recorded."""
    master = request.options.spark_master
    return {
        "spark_conf": sorted(request.options.spark_conf),
        "spark_master": master and master.partition(";")[0],
    }


def full_report(
    request: Request,
    record: Record,
    outcome: Outcome,
    result: Mapping[str, Any],
    seconds: Mapping[str, float],
) -> Report:
    written, known = outcome.written, heading(request)
    subtitle = ", ".join(result.get("snapshots", ())) or known.subtitle
    report = overview(
        known.title, subtitle, {**written.counts, **written.account()}, result, seconds
    )
    report.facts = known.facts
    report.attention += record.remarks + outcome.attention
    report.sections = sorted(outcome.sections, key=_is_calm) + skipped_lines(written.skipped)
    if outcome.refusal:
        report.failure = f"{outcome.refusal} The output was not published."
    return report


def _is_calm(section: Section) -> bool:
    return not any(isinstance(cell, Flagged) for row in section.rows for cell in row)
