"""What a report shows of each kind of step: the parameters that its fit found."""

from __future__ import annotations

from functools import singledispatch
from typing import Any

from ftops.columns.schema import Schema
from ftops.libs import Array, np
from ftops.monitoring.surveys import Survey
from ftops.report_model import Bars, Cell, Section, Share, figure
from ftops.transforms.derive.model import DeriveModel
from ftops.transforms.discrete import DiscreteModel
from ftops.transforms.drop import DropModel
from ftops.transforms.impute.model import ImputeModel
from ftops.transforms.pca import PCAModel
from ftops.transforms.power import PowerModel
from ftops.transforms.scaler import ScalerModel
from ftops.transforms.select.transform import SelectModel
from ftops.transforms.target_encode.transform import TargetEncodeModel

LISTED_BINS = 20


@singledispatch
def parameters(step: Any, schema: Schema, survey: Survey) -> list[Section]:
    return []


@parameters.register
def _scaling(step: ScalerModel, schema: Schema, survey: Survey) -> list[Section]:
    affine = step.affine
    centres = ((affine.origin + affine.offset) * affine.unit).tolist()
    with np.errstate(over="ignore"):
        divisors = (affine.spread * affine.unit).tolist()
    rows = zip(map(schema.title, step.reading.watched_numbers), centres, divisors, strict=False)
    return [Section(title="Scaling", columns=["Column", "Subtracted", "Divided by"], rows=[*rows])]


@parameters.register
def _powers(step: PowerModel, schema: Schema, survey: Survey) -> list[Section]:
    rows = [
        (schema.title(c), curve.power) for c, curve in zip(step.outputs, step.curves, strict=True)
    ]
    return [Section(title="Powers", columns=["Column", "λ"], rows=rows)]


@parameters.register
def _bins(step: DiscreteModel, schema: Schema, survey: Survey) -> list[Section]:
    tallies = np.split(survey.tally, np.cumsum([len(own) + 1 for own in step.bounds])[:-1])
    rows = [
        (schema.title(column), len(counts), _chart(counts), _listed(bounds), _listed(counts))
        for column, bounds, counts in zip(step.outputs, step.bounds, tallies, strict=True)
    ]
    columns = ["Column", "Bins", "Rows per bin", "Bounds", "Counts"]
    note = "A value on a bound is in the lower bin."
    return [Section(title="Bins", note=note, columns=columns, rows=rows)]


def _chart(counts: Array) -> Bars:
    heights = [int(group.sum()) for group in np.array_split(counts, min(len(counts), 50))]
    return Bars(heights=heights, first="0", last=str(len(counts) - 1))


def _listed(numbers: Array) -> str:
    shown = " · ".join(map(figure, numbers[:LISTED_BINS].tolist()))
    return f"{shown} …" if len(numbers) > LISTED_BINS else shown


@parameters.register
def _fills(step: ImputeModel, schema: Schema, survey: Survey) -> list[Section]:
    fills = [*step.averages.tolist(), *(fill.text for fill in step.fills)]
    gaps = (survey.numbers.rows - survey.numbers.extremes.count).tolist() if survey.numbers else []
    gaps += survey.values.empty.tolist() if survey.values else []
    rows = zip(map(schema.title, step.outputs), fills, gaps, strict=True)
    return [Section(title="Fills", columns=["Column", "Filled with", "Cells filled"], rows=[*rows])]


@parameters.register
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


@parameters.register
def _dropped(step: DropModel, schema: Schema, survey: Survey) -> list[Section]:
    rows = [[schema.title(column)] for column in step.dropped]
    return [Section(title="Dropped", columns=["Column"], rows=rows)]


@parameters.register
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


@parameters.register
def _scores(step: SelectModel, schema: Schema, survey: Survey) -> list[Section]:
    best_first = step.table().sort("score", descending=True, maintain_order=True)
    rows = [(name, score, "kept" if kept else "dropped") for name, score, kept in best_first.rows()]
    return [Section(title="Scores", columns=["Column", step.method, "Verdict"], rows=rows)]


@parameters.register
def _components(step: PCAModel, schema: Schema, survey: Survey) -> list[Section]:
    shares, inputs = step.explained_variance / (step.total_variance or 1), step.inputs
    rows: list[list[Cell]] = []
    for at, loadings in enumerate(step.components):
        largest = np.argsort(-abs(loadings), kind="stable")[:5]
        named = " · ".join(f"{schema.title(inputs[n])} {loadings[n]:+.2f}" for n in largest)
        explained = [Share(fraction=shares[at]), Share(fraction=shares[: at + 1].sum())]
        sizes = Bars(heights=abs(loadings).tolist()) if len(loadings) <= 60 else None
        rows.append([f"pc{at + 1}", float(step.explained_variance[at]), *explained, sizes, named])
    columns = ["Component", "Variance", "Explained", "So far", "Loadings", "Largest loadings"]
    return [Section(title="Components", columns=columns, rows=rows)]
