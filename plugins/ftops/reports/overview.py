"""The head of a job's report, and the reports on models and index stores."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ftops.artifacts.index_store import IndexStore, Version, split_pin
from ftops.artifacts.paths import Storage
from ftops.core.chain import Stage
from ftops.libs import np
from ftops.report_model import Bars, Cell, Report, Section, Share, figure

LISTED_VERSIONS = 20
CHARTED_VERSIONS = 30
RESULT_FIGURES = {
    "numFeatures": "Features",
    "newFeatures": "New features",
    "unseen": "Unseen",
    "indexVersion": "Index version",
    "countedRuns": "Runs counted",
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
    figures |= {"Copies added": rows["copies"]} if rows.get("copies") else {}
    figures |= {label: result[key] for key, label in RESULT_FIGURES.items() if key in result}
    attention = []
    if rows["rejected"]:
        attention.append(f"Bad rows set aside: {rows['rejected']:,}. See {result['rejected']}.")
    if rows["skipped_lines"]:
        figures["Lines skipped"] = rows["skipped_lines"]
        attention.append(f"Blank lines, titles and remarks skipped: {rows['skipped_lines']:,}.")
    if unknown := rows.get("unknown_entries"):
        attention.append(f"Entries left out, at an index that the fit never saw: {unknown:,}.")
    if gaps := rows.get("libsvm_gaps"):
        attention.append(
            f"Missing values written as NaN: {gaps:,}. XGBoost cannot load such libsvm. "
            "Fill them with Impute first."
        )
    times = {stage: round(time, 3) for stage, time in seconds.items()}
    return Report(title=title, subtitle=source, attention=attention, figures=figures, seconds=times)


def skipped_lines(lines: Sequence[str]) -> list[Section]:
    note, rows = "The first that are not blank.", [[line] for line in lines]
    return [Section(title="Skipped lines", note=note, columns=["Line"], rows=rows)] if rows else []


def model_report(location: str, stages: Sequence[Stage]) -> Report:
    sections = []
    for stage in stages:
        reading, profile = stage.step.reading, stage.profile
        about = {"title": stage.step.title, "note": "The data that it was fitted on."}
        rows: list[list[Cell]]
        if profile and (numbers := profile.numbers):
            titles = map(stage.schema.title, reading.watched_numbers)
            ranges = zip(titles, numbers.low, numbers.deciles[:, 4], numbers.high, strict=False)
            pairs = zip(ranges, numbers.shares[:, -1], strict=True)
            rows = [[*own, Share(fraction=missing)] for own, missing in pairs]
            columns = ["Column", "Least", "Median", "Greatest", "Missing"]
            sections.append(Section(**about, columns=columns, rows=rows))
        if profile and profile.values:
            tops = zip(reading.watched_values(stage.schema), profile.values.common, strict=True)
            rows = [[title, " · ".join(top[:5])] for title, top in tops]
            sections.append(Section(**about, columns=["Feature", "Most frequent"], rows=rows))
    return Report(title="Model", subtitle=location, sections=sections)


def index_growth(pinned: str, storage: Storage) -> Section:
    path, number = split_pin(pinned)
    return _growth(IndexStore(storage.path(path)), number or 1)


def _growth(store: IndexStore, newest: int) -> Section:
    numbers = np.unique(np.linspace(1, newest, CHARTED_VERSIONS).round().astype(int)).tolist()
    sizes = [store.version(number).size for number in numbers]
    labels = [f"version {number}" for number in numbers]
    chart = Bars(heights=sizes, labels=labels, first=figure(sizes[0]), last=figure(sizes[-1]))
    columns = ["Version", "Features", "Added since version 1", "Features by version"]
    row: list[Cell] = [newest, sizes[-1], sizes[-1] - sizes[0], chart]
    return Section(title="Index growth", columns=columns, rows=[row])


def store_report(store: IndexStore, version: Version) -> Report:
    numbers = range(version.number, max(version.number - LISTED_VERSIONS, 0), -1)
    rows = [(v.number, v.created, v.size, v.added, v.run) for v in map(store.version, numbers)]
    columns = ["Version", "Created", "Features", "Added", "Run"]
    return Report(
        title="Index store",
        subtitle=str(store.path),
        figures={"Version": version.number, "Features": version.size},
        sections=[
            _growth(store, version.number),
            Section(title="Latest versions", columns=columns, rows=rows),
        ],
    )
