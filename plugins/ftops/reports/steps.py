"""Reviewing one step of a model from its survey."""

from __future__ import annotations

import unicodedata
from dataclasses import dataclass
from functools import cached_property

from ftops.core.runner import StageRun
from ftops.libs import Array, np
from ftops.monitoring.surveys import Drift, NumberProfile, NumberSurvey, Survey, ValueSurvey
from ftops.report_model import Bars, Cell, Flagged, Section, Share, figure, intervals, percent
from ftops.reports.parameters import parameters

NOTABLE_PSI = 0.2
NOTABLE_UNSEEN = 0.1
NOTABLE_OUTSIDE = 0.05
NOTABLE_MISSING = 0.5
HISTOGRAM_BARS = 24
MOST_ROWS = 600
NAMED = 5
TOP_VALUES, LONGEST_VALUE, FREQUENT_SHARE = 12, 40, 0.005
PSI_NOTE = (
    "PSI says how far a distribution has moved from training: under 0.1 is steady, "
    "and over 0.2 has drifted."
)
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

    @cached_property
    def results(self) -> list[tuple[str, Array]]:
        """The title and the sorted sample of each numeric result."""
        titles = map(self.run.stage.output_schema.title, self.run.watched_results)
        return (
            list(zip(titles, self.survey.numbers.after, strict=True)) if self.survey.numbers else []
        )

    def attention(self) -> list[str]:
        numbers, values = self.survey.numbers, self.survey.values
        found: dict[str, list[str]] = {}
        if self.drifts:
            worst_first = sorted(self.drifts, key=lambda pair: -pair[1].psi)
            shifted = [f"{title} (PSI {d.psi:.2f})" for title, d in worst_first if _shifted(d)]
            found["Drifted from the training data"] = shifted
            found["Often outside the training range"] = [
                f"{title} ({drift.outside:.0%})" for title, drift in self.drifts if _strays(drift)
            ]
        elif numbers and numbers.rows and not self.run.stage.schema.sparse:
            titles, extremes = self.number_titles, numbers.extremes
            found["Constant"] = [titles[at] for at in np.flatnonzero(extremes.low == extremes.high)]
            gappy = np.flatnonzero(numbers.missing > NOTABLE_MISSING)
            found["Mostly missing"] = [
                f"{titles[at]} ({percent(numbers.missing[at])})" for at in gappy
            ]
            results = [own for own in self.results if own[0] not in titles]
            found["Comes out constant"] = [t for t, row in results if _is_constant(row)]
            found["Comes out mostly missing"] = [
                f"{title} ({percent(share)})"
                for title, row in results
                if (share := float(np.isnan(row).mean())) > NOTABLE_MISSING
            ]
        if values and values.rows:
            titles, rates = self.value_titles, np.array(values.unseen_rates)
            often = [at for at in np.argsort(-rates, kind="stable") if rates[at] > NOTABLE_UNSEEN]
            found["Often left out, having no index"] = [
                f"{titles[n]} ({rates[n]:.0%})" for n in often
            ]
            found["A category here, but a gap to pandas unless keep_default_na=False"] = [
                f"{title} ({word})"
                for title, top in zip(titles, values.leaders, strict=True)
                for word in GAPS_TO_PANDAS
                if f"{title}_{word}" in top and not self.drifts
            ]
            skipped = np.minimum(values.skipped, values.empty) / values.rows
            found["Most rows are lost to skip_values, which with a config are 0 and -1"] = [
                f"{titles[at]} ({skipped[at]:.0%})" for at in np.flatnonzero(skipped > 0.5)
            ]
            alike = map(_lookalikes, titles, values.leaders, values.uses, strict=True)
            found["Values that differ only in letter case or Unicode form"] = [*filter(None, alike)]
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
            row: dict[str, Cell] = {"Column": before[at]}
            if profile:
                row |= {"PSI": _psi(drifts[at]), "Outside range": _outside(drifts[at])}
            row["Missing in input"] = Share(fraction=survey.missing[at])
            if profile and shares is not None:
                row["By training decile"] = _by_decile(shares[at], profile, at)
            row["Before"] = chart
            row |= {"After": histogram(survey.after[at], bars)} if in_place else {}
            rows.append(row)
        note = f"Histograms are of {survey.before.shape[1]:,} rows. Open a row for its charts."
        if profile:
            note += f" {PSI_NOTE} Behind the deciles, in grey, is the training data."
        if len(order) > MOST_ROWS:
            note += f" The first {MOST_ROWS} of {len(order):,} columns are shown."
        sections = [_section("Columns", note, rows)]
        if not in_place and len(survey.after):
            results = [
                (title, Share(fraction=np.isnan(row).mean()), histogram(row))
                for title, row in self.results
            ]
            columns = ["Column", "Missing", "After"]
            sections.append(Section(title="Results", columns=columns, rows=results))
        return sections

    def _features(self, survey: ValueSurvey) -> Section:
        rows, titles, drifts = [], self.value_titles, self.value_drifts
        for at in _order(len(titles), drifts):
            top, uses = list(survey.leaders[at].items())[:TOP_VALUES], max(int(survey.uses[at]), 1)
            names = [name.removeprefix(f"{titles[at]}_")[:LONGEST_VALUE] for name, _ in top]
            shares = [count / uses for _, count in top]
            row: dict[str, Cell] = {"Feature": titles[at]}
            row |= {"PSI": _psi(drifts[at])} if drifts else {}
            row["No value in input"] = Share(fraction=survey.empty[at] / max(survey.rows, 1))
            if self.run.stage.step.lookup:
                row["Unseen"] = Share(fraction=survey.unseen[at] / uses)
            padding = [0.0] * (TOP_VALUES - len(top))
            row["Top values"] = Bars(heights=shares + padding, labels=names, unit="share")
            row["Most frequent"] = f"{names[0]} ({percent(shares[0])})" if top else None
            rows.append(row)
        note = "An unseen value has no entry of its own: it is new, or too rare."
        note = f"{note * bool(self.run.stage.step.lookup)} Open a row for its top values."
        return _section("Features", f"{note} {PSI_NOTE * bool(drifts)}".strip(), rows)


def _section(title: str, note: str, rows: list[dict[str, Cell]]) -> Section:
    cells = [list(row.values()) for row in rows]
    return Section(title=title, note=note, columns=list(rows[0]) if rows else [], rows=cells)


def _lookalikes(title: str, counts: dict[str, int], uses: int) -> str | None:
    """Two frequent values that differ only in letter case or Unicode form."""
    seen: dict[str, str] = {}
    for name in (name for name, count in counts.items() if count >= FREQUENT_SHARE * uses):
        value = name.removeprefix(f"{title}_")[:LONGEST_VALUE]
        first = seen.setdefault(unicodedata.normalize("NFKC", name).casefold(), value)
        if first != value:
            return f"{title} ({first}, {value})"
    return None


def _is_constant(ordered: Array) -> bool:
    return bool(len(ordered) > 1 and ordered[0] == ordered[-1])


def _outside(drift: Drift) -> Cell:
    share = drift.outside or 0
    return Flagged(text=percent(share)) if _strays(drift) else Share(fraction=share)


def _strays(drift: Drift) -> bool:
    return (drift.outside or 0) > NOTABLE_OUTSIDE + drift.noise / 10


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
    whole = low == high or (high - low < HISTOGRAM_BARS and (values == np.rint(values)).all())
    if whole:
        edges = np.arange(high - low) + low + 0.5  # A bar for each whole number.
    else:
        edges = np.maximum.accumulate(low * (1 - steps) + high * steps)
    heights = np.diff([0, *np.searchsorted(values, edges), len(values)])
    return Bars(
        heights=heights.tolist(),
        first=figure(low),
        last=figure(high),
        span=(low, high),
        whole=bool(whole),
    )


def _by_decile(actual: Array, profile: NumberProfile, at: int) -> Bars:
    """Equal deciles make one bar, not one and several that are empty."""
    bounds, first = np.unique(profile.deciles[at], return_index=True)

    def merged(shares: Array) -> list[float]:
        by_decile = np.append(shares[:-1], 0).reshape(-1, 2).sum(axis=1)
        return list(by_decile[[*first, -1]].round(4).tolist())

    heights, behind, labels = merged(actual), merged(profile.shares[at]), intervals(bounds.tolist())
    count = len(labels) - (not heights[-1] and not behind[-1])
    return Bars(
        heights=heights[:count],
        behind=behind[:count],
        labels=labels[:count],
        unit="share",
        first="low",
        last="high",
    )
