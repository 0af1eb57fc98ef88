"""Reviewing one step of a model from its survey."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ftops.libs import Array, np
from ftops.report_model import Bars, Cell, Flagged, Section, Share, figure
from ftops.stats.surveys import Drift, NumberProfile, NumberSurvey, ValueSurvey
from ftops.transforms.base import Step

NOTABLE_PSI = 0.2
NOTABLE_UNSEEN = 0.1
NOTABLE_OUTSIDE = 0.05
NOTABLE_MISSING = 0.5
HISTOGRAM_BARS = 24
MOST_ROWS = 600
NAMED = 5


@dataclass(frozen=True)
class StepReview:
    step: Step
    survey: Any

    @cached_property
    def titles(self) -> tuple[list[str], list[str]]:
        return self.step.model.surveyed(self.step.schema)

    @cached_property
    def drifts(self) -> list[tuple[str, Drift]]:
        if self.step.profile is None or not self.survey.rows:
            return []
        return list(zip(self.titles[0], self.survey.drift(self.step.profile), strict=True))

    def attention(self) -> list[str]:
        survey, titles = self.survey, self.titles[0]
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
        elif isinstance(survey, NumberSurvey) and survey.rows and not self.step.schema.sparse:
            extremes = survey.extremes
            found["Constant"] = [titles[at] for at in np.flatnonzero(extremes.low == extremes.high)]
            gappy = np.flatnonzero(survey.missing > NOTABLE_MISSING)
            found["Mostly missing"] = [f"{titles[at]} ({survey.missing[at]:.0%})" for at in gappy]
        if isinstance(survey, ValueSurvey) and survey.rows:
            rates = survey.unseen / np.maximum(survey.uses, 1)
            often = [at for at in np.argsort(-rates, kind="stable") if rates[at] > NOTABLE_UNSEEN]
            found["Often left out, having no index"] = [
                f"{titles[n]} ({rates[n]:.0%})" for n in often
            ]
            found["Never has a value"] = [titles[at] for at in np.flatnonzero(survey.uses == 0)]
        return [f"{problem}: {listed(names)}." for problem, names in found.items() if names]

    def sections(self) -> list[Section]:
        own = self.step.model.sections(self.step.schema, self.survey)
        if isinstance(self.survey, ValueSurvey):
            own = [self._features(self.survey), *own]
        elif isinstance(self.survey, NumberSurvey) and self.survey.rows:
            own = [*self._columns(self.survey), *own]
        return [_shortened(section) for section in own if section.rows]

    def _order(self) -> list[int]:
        """Drifted columns first, and the rest as they come."""
        drifted = {at: d.psi for at, (_, d) in enumerate(self.drifts) if _shifted(d)}
        return sorted(range(len(self.titles[0])), key=lambda at: -drifted.get(at, 0))

    def _psi(self, at: int) -> Cell:
        drift = self.drifts[at][1]
        return Flagged(text=f"{drift.psi:.2f}") if _shifted(drift) else round(drift.psi, 3)

    def _columns(self, survey: NumberSurvey) -> list[Section]:
        before, after = self.titles
        in_place, order = before == after, self._order()
        profile: NumberProfile | None = self.step.profile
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
                outside = Share(fraction=self.drifts[at][1].outside or 0)
                row += [_by_decile(shares[at], profile.shares[at]), self._psi(at), outside]
            rows.append(row)
        columns = ["Column", "Before", *["After"] * in_place, "Missing"]
        note = f"Histograms are of {survey.before.shape[1]:,} rows."
        if profile:
            columns += ["By training decile", "PSI", "Outside range"]
            note += " Behind the deciles, in grey, is the training data."
        if len(order) > MOST_ROWS:
            note += f" The first {MOST_ROWS} of {len(order):,} columns are shown."
        sections = [Section(title="Columns", note=note, columns=columns, rows=rows)]
        if not in_place:
            results = [(t, histogram(row)) for t, row in zip(after, survey.after, strict=True)]
            sections.append(Section(title="Results", columns=["Column", "After"], rows=results))
        return sections

    def _features(self, survey: ValueSurvey) -> Section:
        rows, titles = [], self.titles[0]
        for at in self._order():
            top, uses = list(survey.leaders[at].items())[:12], max(int(survey.uses[at]), 1)
            named = (f"{n[len(titles[at]) + 1 :][:40]} {count / uses:.0%}" for n, count in top[:4])
            row: list[Cell] = [
                titles[at],
                Share(fraction=survey.empty[at] / max(survey.rows, 1)),
                Share(fraction=survey.unseen[at] / uses),
                Bars(heights=[count for _, count in top] + [0] * (12 - len(top))),
                " · ".join(named),
            ]
            rows.append([*row, self._psi(at)] if self.drifts else row)
        columns = ["Feature", "No value", "No index", "Top values", "Most frequent"]
        return Section(title="Features", columns=columns + ["PSI"] * bool(self.drifts), rows=rows)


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
