"""Reviewing one step of a model from its survey."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from ftops.core.runner import StageRun
from ftops.libs import Array, np
from ftops.monitoring.surveys import Drift, NumberSurvey, Survey, ValueSurvey
from ftops.report_model import Bars, Cell, Flagged, Section, Share, figure
from ftops.reports.parameters import parameters

NOTABLE_PSI = 0.2
NOTABLE_UNSEEN = 0.1
NOTABLE_OUTSIDE = 0.05
NOTABLE_MISSING = 0.5
HISTOGRAM_BARS = 24
MOST_ROWS = 600
NAMED = 5
GAPS_TO_PANDAS = ("NA", "N/A", "n/a", "NaN", "nan", "None", "null", "NULL")


@dataclass(frozen=True)
class StepReview:
    run: StageRun
    survey: Survey

    @cached_property
    def number_titles(self) -> list[str]:
        return [self.run.stage.schema.title(column) for column in self.run.reading.watched_numbers]

    @cached_property
    def value_titles(self) -> list[str]:
        return self.run.reading.watched_values(self.run.stage.schema)

    @cached_property
    def number_drifts(self) -> list[Drift]:
        survey, profile = self.survey.numbers, self.run.stage.profile
        trained = profile and profile.numbers
        return survey.drift(trained) if survey and survey.rows and trained else []

    @cached_property
    def value_drifts(self) -> list[Drift]:
        survey, profile = self.survey.values, self.run.stage.profile
        trained = profile and profile.values
        return survey.drift(trained) if survey and survey.rows and trained else []

    @cached_property
    def drifts(self) -> list[tuple[str, Drift]]:
        numbers = zip(self.number_titles, self.number_drifts, strict=False)
        return [*numbers, *zip(self.value_titles, self.value_drifts, strict=False)]

    def attention(self) -> list[str]:
        numbers, values = self.survey.numbers, self.survey.values
        found: dict[str, list[str]] = {}
        if self.drifts:
            worst_first = sorted(self.drifts, key=lambda pair: -pair[1].psi)
            shifted = [f"{title} (PSI {d.psi:.2f})" for title, d in worst_first if _shifted(d)]
            found["Drifted from the training data"] = shifted
            found["Often outside the training range"] = [
                f"{title} ({drift.outside:.0%})"
                for title, drift in self.drifts
                if (drift.outside or 0) > NOTABLE_OUTSIDE + drift.noise / 10
            ]
        elif numbers and numbers.rows and not self.run.stage.schema.sparse:
            titles, extremes = self.number_titles, numbers.extremes
            found["Constant"] = [titles[at] for at in np.flatnonzero(extremes.low == extremes.high)]
            gappy = np.flatnonzero(numbers.missing > NOTABLE_MISSING)
            found["Mostly missing"] = [f"{titles[at]} ({numbers.missing[at]:.0%})" for at in gappy]
        if values and values.rows:
            titles, rates = self.value_titles, np.array(values.unseen_rates)
            often = [at for at in np.argsort(-rates, kind="stable") if rates[at] > NOTABLE_UNSEEN]
            found["Often left out, having no index"] = [
                f"{titles[n]} ({rates[n]:.0%})" for n in often
            ]
            found["A category here, but a gap to pandas"] = [
                f"{title} ({word})"
                for title, top in zip(titles, values.leaders, strict=True)
                for word in GAPS_TO_PANDAS
                if f"{title}_{word}" in top and not self.drifts
            ]
            found["Never has a value"] = [titles[at] for at in np.flatnonzero(values.uses == 0)]
        stage = self.run.stage
        problems = [f"{problem}: {listed(names)}." for problem, names in found.items() if names]
        return stage.step.remarks(stage.output_schema, self.survey.tally) + problems

    def sections(self) -> list[Section]:
        numbers, values, stage = self.survey.numbers, self.survey.values, self.run.stage
        sections = self._columns(numbers) if numbers and numbers.rows else []
        sections += [self._features(values)] if values else []
        sections += parameters(stage.step, stage.schema, self.survey)
        return [_shortened(section) for section in sections if section.rows]

    def _columns(self, survey: NumberSurvey) -> list[Section]:
        before, drifts, stage = self.number_titles, self.number_drifts, self.run.stage
        in_place = tuple(self.run.watched_results) == tuple(self.run.reading.watched_numbers)
        order, profile = _order(len(before), drifts), stage.profile and stage.profile.numbers
        shares = survey.shares(profile.deciles) if profile else None
        rows = []
        for at in order[:MOST_ROWS]:
            chart = histogram(survey.before[at])
            # As many bars after as before, or a few scaled whole numbers would look like a comb.
            bars = len(chart.heights) if chart else HISTOGRAM_BARS
            row: list[Cell] = [before[at], chart]
            row += [histogram(survey.after[at], bars)] if in_place else []
            row.append(Share(fraction=survey.missing[at]))
            if profile and shares is not None:
                outside = Share(fraction=drifts[at].outside or 0)
                row += [_by_decile(shares[at], profile.shares[at]), _psi(drifts[at]), outside]
            rows.append(row)
        columns = ["Column", "Before", *["After"] * in_place, "Missing"]
        note = f"Histograms are of {survey.before.shape[1]:,} rows."
        if profile:
            columns += ["By training decile", "PSI", "Outside range"]
            note += " Behind the deciles, in grey, is the training data."
        if len(order) > MOST_ROWS:
            note += f" The first {MOST_ROWS} of {len(order):,} columns are shown."
        sections = [Section(title="Columns", note=note, columns=columns, rows=rows)]
        if not in_place and len(survey.after):
            after = map(stage.output_schema.title, self.run.watched_results)
            results = [(t, histogram(row)) for t, row in zip(after, survey.after, strict=True)]
            sections.append(Section(title="Results", columns=["Column", "After"], rows=results))
        return sections

    def _features(self, survey: ValueSurvey) -> Section:
        rows, titles, drifts = [], self.value_titles, self.value_drifts
        for at in _order(len(titles), drifts):
            top, uses = list(survey.leaders[at].items())[:12], max(int(survey.uses[at]), 1)
            named = (f"{n.removeprefix(f'{titles[at]}_')[:40]} {c / uses:.0%}" for n, c in top[:4])
            row: list[Cell] = [
                titles[at],
                Share(fraction=survey.empty[at] / max(survey.rows, 1)),
                Share(fraction=survey.unseen[at] / uses),
                Bars(heights=[count for _, count in top] + [0] * (12 - len(top))),
                " · ".join(named),
            ]
            rows.append([*row, _psi(drifts[at])] if drifts else row)
        columns = ["Feature", "No value", "No index", "Top values", "Most frequent"]
        return Section(
            title="Features", columns=[*columns, "PSI"] if drifts else columns, rows=rows
        )


def _order(count: int, drifts: list[Drift]) -> list[int]:
    """Drifted columns first, and the rest as they come."""
    drifted = {at: drift.psi for at, drift in enumerate(drifts) if _shifted(drift)}
    return sorted(range(count), key=lambda at: -drifted.get(at, 0))


def _psi(drift: Drift) -> Cell:
    return Flagged(text=f"{drift.psi:.2f}") if _shifted(drift) else round(drift.psi, 3)


def _shifted(drift: Drift) -> bool:
    return drift.psi > NOTABLE_PSI + drift.noise


def listed(names: list[str]) -> str:
    return ", ".join(names[:NAMED]) + f" and {len(names) - NAMED:,} more" * (len(names) > NAMED)


def _shortened(section: Section) -> Section:
    if len(section.rows) <= MOST_ROWS:
        return section
    note = f"{section.note} The first {MOST_ROWS} of {len(section.rows):,} are shown."
    return section.model_copy(update={"rows": section.rows[:MOST_ROWS], "note": note.strip()})


def histogram(ordered: Array, bars: int = HISTOGRAM_BARS) -> Bars | None:
    """Of sorted values, with NaN last."""
    values = ordered[np.isfinite(ordered)]
    if not len(values):
        return None
    low, high = float(values[0]), float(values[-1])
    steps = np.arange(1, bars) / bars
    if high - low < HISTOGRAM_BARS and (values == np.rint(values)).all():
        edges = np.arange(high - low) + low + 0.5  # A bar for each whole number.
    else:
        edges = np.maximum.accumulate(low * (1 - steps) + high * steps)
    heights = np.diff([0, *np.searchsorted(values, edges), len(values)])
    return Bars(heights=heights.tolist(), first=figure(low), last=figure(high))


def _by_decile(actual: Array, expected: Array) -> Bars:
    def deciles(shares: Array) -> list[float]:
        return list(np.append(shares[:-1], 0).reshape(-1, 2).sum(axis=1).round(4).tolist())

    return Bars(heights=deciles(actual), behind=deciles(expected), first="low", last="high")
