"""The head of a job's report, and the reports on models and index stores."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ftops.artifacts.index_store import IndexStore, Version
from ftops.report_model import Cell, Report, Section, Share
from ftops.stats.surveys import NumberProfile
from ftops.transforms.base import Step
from ftops.transforms.dummy.transform import growth

LISTED_VERSIONS = 20
RESULT_FIGURES = {
    "numFeatures": "Features",
    "newFeatures": "New features",
    "indexVersion": "Index version",
    "maxPsi": "Worst PSI",
}


def overview(
    title: str,
    source: str,
    rows: Mapping[str, int],
    result: Mapping[str, Any],
    seconds: Mapping[str, float],
) -> Report:
    figures: dict[str, int | float | str] = {
        "Rows in": rows["read"],
        "Rows out": rows["written"],
        "Sampled out": rows["sampled_out"],
        "Rejected": rows["rejected"],
    }
    figures |= {label: result[key] for key, label in RESULT_FIGURES.items() if key in result}
    attention = []
    if rows["rejected"]:
        attention.append(f"Bad rows set aside: {rows['rejected']:,}. See {result['rejected']}.")
    if rows["blank"]:
        attention.append(f"Blank rows skipped: {rows['blank']:,}.")
    times = {stage: round(time, 3) for stage, time in seconds.items()}
    return Report(title=title, subtitle=source, attention=attention, figures=figures, seconds=times)


def model_report(location: str, steps: Sequence[Step]) -> Report:
    sections = []
    for step in steps:
        profile, titles = step.profile, step.model.surveyed(step.schema)[0]
        rows: list[list[Cell]]
        if isinstance(profile, NumberProfile):
            columns = ["Column", "Least", "Median", "Greatest", "Missing"]
            ranges = zip(titles, profile.low, profile.deciles[:, 4], profile.high, strict=True)
            pairs = zip(ranges, profile.shares[:, -1], strict=True)
            rows = [[*own, Share(fraction=missing)] for own, missing in pairs]
        else:
            columns = ["Feature", "Most frequent"]
            rows = [[t, " · ".join(top[:5])] for t, top in zip(titles, profile.common, strict=True)]
        note = "The data that it was fitted on."
        sections.append(Section(title=step.model.title, note=note, columns=columns, rows=rows))
    return Report(title="Model", subtitle=location, sections=sections)


def store_report(store: IndexStore, version: Version) -> Report:
    numbers = range(version.number, max(version.number - LISTED_VERSIONS, 0), -1)
    rows = [(v.number, v.created, v.size, v.added, v.run) for v in map(store.version, numbers)]
    columns = ["Version", "Created", "Features", "Added", "Run"]
    return Report(
        title="Index store",
        subtitle=str(store.path),
        figures={"Version": version.number, "Features": version.size},
        sections=[
            growth(store, version.number),
            Section(title="Latest versions", columns=columns, rows=rows),
        ],
    )
