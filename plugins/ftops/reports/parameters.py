"""What a report shows of each kind of step: the parameters that its fit found."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ftops.columns.schema import Schema
from ftops.libs import Array, np
from ftops.monitoring.surveys import Survey
from ftops.report_model import Bars, Cell, Section, Share, distinct_figures, figure, intervals

if TYPE_CHECKING:
    from ftops.transforms.derive.model import DeriveModel
    from ftops.transforms.discrete import DiscreteModel
    from ftops.transforms.drop import DropModel
    from ftops.transforms.impute.model import ImputeModel
    from ftops.transforms.pca import PCAModel
    from ftops.transforms.power import PowerModel
    from ftops.transforms.scaler import ScalerModel
    from ftops.transforms.select.transform import SelectModel
    from ftops.transforms.target_encode.transform import TargetEncodeModel

LISTED_BINS, CHARTED_BINS, CHARTED_LOADINGS = 10, 50, 30


def parameters(step: Any, schema: Schema, survey: Survey) -> list[Section]:
    describe = DESCRIBED.get(type(step).__name__)
    return describe(step, schema, survey) if describe else []


def _scaling(step: ScalerModel, schema: Schema, survey: Survey) -> list[Section]:
    affine = step.affine
    with np.errstate(all="ignore"):
        divisors = affine.spread * affine.unit / (affine.ceiling - affine.floor)
        zeros = (affine.origin + affine.offset) * affine.unit - affine.floor * divisors
    rows: list[list[Cell]] = []
    for at, column in enumerate(step.reading.watched_numbers):
        low, high = figure(float(affine.floor[at])), figure(float(affine.ceiling[at]))
        formula: list[Cell] = [float(zeros[at]), float(divisors[at])]
        remark = f"clipped to {low} … {high}" if affine.clip[at] else None
        if not affine.spread[at]:
            formula, remark = [None, None], f"constant in training, so always {low}"
        rows.append([schema.title(column), *formula, remark])
    columns = ["Column", "Subtracted", "Divided by", "Also"][: 3 + any(row[3] for row in rows)]
    note, rows = "Output = (input − subtracted) / divided by.", [r[: len(columns)] for r in rows]
    return [Section(title="Scaling", note=note, columns=columns, rows=rows)]


def _powers(step: PowerModel, schema: Schema, survey: Survey) -> list[Section]:
    rows = [
        (schema.title(c), curve.power) for c, curve in zip(step.outputs, step.curves, strict=True)
    ]
    return [Section(title="Powers", columns=["Column", "λ"], rows=rows)]


def _bins(step: DiscreteModel, schema: Schema, survey: Survey) -> list[Section]:
    tallies = np.split(survey.tally, np.cumsum([len(own) + 1 for own in step.bounds])[:-1])
    rows = [
        (schema.title(column), len(counts), _chart(counts, bounds), _listed(bounds))
        for column, bounds, counts in zip(step.outputs, step.bounds, tallies, strict=True)
    ]
    columns = ["Column", "Bins", "Rows per bin", "Bounds"]
    note = "A value on a bound is in the lower bin. Open a row for each bin's range and count."
    return [Section(title="Bins", note=note, columns=columns, rows=rows)]


def _chart(counts: Array, bounds: Array) -> Bars:
    """Where there are many bins, a bar has several."""
    groups = np.array_split(np.arange(len(counts)), min(len(counts), CHARTED_BINS))
    ranges = intervals([float(bounds[own[-1]]) for own in groups[:-1]])
    numbers = (f"{own[0]}" + f" to {own[-1]}" * (len(own) > 1) for own in groups)
    return Bars(
        heights=[int(counts[own].sum()) for own in groups],
        labels=[f"bin {n}: {own}" for n, own in zip(numbers, ranges, strict=True)],
        first="0",
        last=str(len(counts) - 1),
    )


def _listed(numbers: Array) -> str:
    shown = " · ".join(distinct_figures(numbers[:LISTED_BINS].tolist()))
    return f"{shown} …" if len(numbers) > LISTED_BINS else shown


def _fills(step: ImputeModel, schema: Schema, survey: Survey) -> list[Section]:
    fills = [*step.averages.tolist(), *(fill.text for fill in step.fills)]
    gaps = (survey.numbers.rows - survey.numbers.extremes.count).tolist() if survey.numbers else []
    gaps += survey.values.empty.tolist() if survey.values else []
    rows = zip(map(schema.title, step.outputs), fills, gaps, strict=True)
    return [Section(title="Fills", columns=["Column", "Filled with", "Cells filled"], rows=[*rows])]


def _expressions(step: DeriveModel, schema: Schema, survey: Survey) -> list[Section]:
    texts = {column: own.expression for own in step.formulas.formulas for column in own.outputs}
    rows = [
        (schema.title(column), texts[column], value.type, count)
        for (column, value), count in zip(
            step.formulas.program.results.items(), survey.tally.tolist(), strict=True
        )
    ]
    columns = ["Column", "Expression", "Type", "Infinite or NaN, now missing"]
    return [Section(title="Expressions", columns=columns, rows=rows)]


def _dropped(step: DropModel, schema: Schema, survey: Survey) -> list[Section]:
    rows = [[schema.title(column)] for column in step.dropped]
    return [Section(title="Dropped", columns=["Column"], rows=rows)]


def _encodings(step: TargetEncodeModel, schema: Schema, survey: Survey) -> list[Section]:
    titled = list(zip(map(schema.title, step.outputs), step.summaries, strict=True))
    rows = [(title, own.values, own.information_value) for title, own in titled]
    by_bin = [(title, *bin) for title, own in titled for bin in own.bins]
    encoding = "Weight of evidence" if step.method == "woe" else "Smoothed mean"
    note = f"Unseen values get {figure(step.statistics.item(-1))}."
    return [
        Section(
            title="Encodings",
            note=note,
            columns=["Column", "Values", "Information value"],
            rows=rows,
        ),
        Section(
            title=f"{encoding} by bin", columns=["Column", "Bin", "Rows", encoding], rows=by_bin
        ),
    ]


def _scores(step: SelectModel, schema: Schema, survey: Survey) -> list[Section]:
    best_first = step.table().sort("score", descending=True, maintain_order=True)
    rows = [(name, score, "kept" if kept else "dropped") for name, score, kept in best_first.rows()]
    return [Section(title="Scores", columns=["Column", step.method, "Verdict"], rows=rows)]


def _components(step: PCAModel, schema: Schema, survey: Survey) -> list[Section]:
    shares, inputs = step.explained_variance / (step.total_variance or 1), step.inputs
    rows: list[list[Cell]] = []
    top = float(abs(step.components).max())
    for at, loadings in enumerate(step.components):
        largest = np.argsort(-abs(loadings), kind="stable")[:CHARTED_LOADINGS]
        named = " · ".join(f"{schema.title(inputs[n])} {loadings[n]:+z.2f}" for n in largest[:3])
        explained = [Share(fraction=shares[at]), Share(fraction=shares[: at + 1].sum())]
        shown = np.sort(largest)
        labels = [schema.title(inputs[n]) for n in shown]
        sizes = Bars(
            heights=loadings[shown].round(4).tolist(), labels=labels, unit="number", top=top
        )
        rows.append([f"pc{at + 1}", float(step.explained_variance[at]), *explained, sizes, named])
    columns = ["Component", "Variance", "Explained", "So far", "Loadings", "Largest loadings"]
    note = f"All loadings share one scale. Open a row for up to {CHARTED_LOADINGS} of the largest."
    return [Section(title="Components", note=note, columns=columns, rows=rows)]


# By name, as importing every transform would slow each job.
DESCRIBED: dict[str, Callable[[Any, Schema, Survey], list[Section]]] = {
    "ScalerModel": _scaling,
    "PowerModel": _powers,
    "DiscreteModel": _bins,
    "ImputeModel": _fills,
    "DeriveModel": _expressions,
    "DropModel": _dropped,
    "TargetEncodeModel": _encodings,
    "SelectModel": _scores,
    "PCAModel": _components,
}
