"""PCA: the k directions of greatest variance."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, ClassVar

from pydantic import Field

from ftops.artifacts.model_file import saved
from ftops.engines.table import Table
from ftops.errors import InputError
from ftops.formats.batch import Batch, DenseBatch
from ftops.formats.schema import Column, Schema
from ftops.formats.sparse import SparseBatch, check_fillable, find, offsets_of
from ftops.libs import Array, np, pl, sparse
from ftops.report_model import Bars, Cell, Section, Share
from ftops.stats.eigen import Covariance, block_krylov, top_eigenpairs
from ftops.stats.surveys import NumberProfile, NumberSurvey
from ftops.transforms.base import Model, RowFunction
from ftops.transforms.numeric import ColumnsTransform, NumericModel, extremes_of, matrices
from ftops.transforms.selection import Entries, Numbers, Selection

WIDEST_COVARIANCE = {"dense": 2_500, "sparse": 500}
FILLED_AT_ONCE = 2_000_000  # numbers


def _rows(entries: Entries, active: Array) -> Any:
    """The entries as a CSR matrix over the active columns."""
    at = find(active, entries.columns)
    known = at >= 0
    offsets = offsets_of(np.bincount(entries.rows[known], minlength=len(entries.batch)))
    shape = len(entries.batch), len(active)
    return sparse.csr_array((entries.values[known], at[known], offsets), shape)


@saved("pca")
@dataclass(frozen=True)
class PCAModel(NumericModel):
    components: Array
    """A row for each component, over the active columns."""
    explained_variance: Array
    total_variance: float
    mean: Array
    center: bool
    whiten: bool
    active: Array
    """The selected columns that hold a value: in dense data, all of them."""
    results: tuple[Column, ...]
    span: tuple[int, int]
    """The base and width of libsvm input."""
    appends: ClassVar[bool] = True

    @property
    def outputs(self) -> Sequence[Column]:
        return self.results

    @cached_property
    def _scales(self) -> Array:
        return np.sqrt(self.explained_variance)[:, None] if self.whiten else np.ones((1, 1))

    @cached_property
    def _loadings(self) -> Array:
        return np.ascontiguousarray(self.components.T)

    def map(self, values: Array) -> Array:
        centred = values - self.mean[:, None] if self.center else values
        return np.asarray(self.components @ centred / self._scales)

    def unmap(self, values: Array) -> Array:
        scores = values * self._scales
        if not self.center:
            scores = scores - (self.components @ self.mean)[:, None]
        return np.asarray(self.components.T @ scores + self.mean[:, None])

    def apply(self, prepared: Numbers | Entries, profile: NumberProfile | None = None) -> Batch:
        if isinstance(prepared, Numbers):
            return super().apply(prepared, profile)
        scores = (_rows(prepared, self.active) @ self._loadings).T
        if self.center:
            scores = scores - (self.components @ self.mean)[:, None]
        scores = scores / self._scales
        sampled, before = self.sparse_sample(prepared)
        survey = NumberSurvey.of(before, scores[:, sampled], 1, profile)

        others = prepared.batch.without(self.selection.indices)
        base, width = self.span
        stray = (others.indices < base) | (others.indices >= width)
        reason = f"PCA renumbers the other features, and only knows indices {base} to {width - 1}"
        kept = others.reject_entries(np.flatnonzero(stray), lambda _: reason)
        kept = replace(kept, indices=self.renumbered(kept.indices))
        scores = scores[:, np.isin(others.records, kept.records)]
        return kept.with_numbers(self.results, scores).observed(survey)

    @cached_property
    def _vacated(self) -> Array:
        selected = np.sort(np.array(self.selection.columns, np.int64))
        return np.asarray(selected[selected >= self.span[0]])

    def renumbered(self, indices: Array) -> Array:
        """Unselected libsvm indices, closed up over the selected ones."""
        return np.asarray(indices - np.searchsorted(self._vacated, indices))

    def restored(self, indices: Array) -> Array:
        gaps = self._vacated - np.arange(len(self._vacated))
        return np.asarray(indices + np.searchsorted(gaps, indices, side="right"))

    @property
    def inputs(self) -> Sequence[Column]:
        if self.selection.everything:
            return list(self.active.tolist())
        return [self.selection.columns[at] for at in self.active]

    def output_schema(self, schema: Schema) -> Schema:
        if not schema.sparse:
            if clash := set(self.results) & (set(schema.names) - set(self.selection.columns)):
                raise InputError(f"The input has a column {min(clash)}, which PCA would write.")
            return super().output_schema(schema)
        kept = set() if self.selection.everything else set(schema.binned) - set(self.needs)
        binned = tuple(self.renumbered(np.array(sorted(kept), np.int64)).tolist())
        return replace(schema, binned=binned, width=int(self.results[-1]) + 1)

    def inverse(self, schema: Schema) -> Model[Any]:
        if schema.sparse:
            check_fillable(len(self.active))
        return Reconstruction(Selection(self.results, complete=True), self, schema)

    def surveyed(self, schema: Schema) -> tuple[list[str], list[str]]:
        return super().surveyed(schema)[0], [f"pc{n + 1}" for n in range(len(self.results))]

    def sections(self, schema: Schema, survey: Any) -> list[Section]:
        shares, inputs = self.explained_variance / (self.total_variance or 1), self.inputs
        rows: list[list[Cell]] = []
        for at, loadings in enumerate(self.components):
            largest = np.argsort(-abs(loadings), kind="stable")[:5]
            named = " · ".join(f"{schema.title(inputs[n])} {loadings[n]:+.2f}" for n in largest)
            explained = [Share(fraction=shares[at]), Share(fraction=shares[: at + 1].sum())]
            sizes = Bars(heights=abs(loadings).tolist()) if len(loadings) <= 60 else None
            variance = float(self.explained_variance[at])
            rows.append([f"pc{at + 1}", variance, *explained, sizes, named])
        columns = ["Component", "Variance", "Explained", "So far", "Loadings", "Largest loadings"]
        return [Section(title="Components", columns=columns, rows=rows)]


@dataclass(frozen=True)
class Reconstruction(NumericModel):
    """The selected columns again, in their old places, as nearly as k components allow."""

    pca: PCAModel
    original: Schema

    @property
    def title(self) -> str:
        return "Inverse PCA"

    @property
    def outputs(self) -> Sequence[Column]:
        return self.pca.inputs

    def map(self, values: Array) -> Array:
        return self.pca.unmap(values)

    def place(self, batch: Batch, results: Array) -> Batch:
        if isinstance(batch, SparseBatch):
            batch = replace(batch, indices=self.pca.restored(batch.indices))
            return batch.with_numbers(self.outputs, results)
        assert isinstance(batch, DenseBatch)
        batch = batch.without(self.selection.columns).with_numbers(self.outputs, results)
        names = self._in_order(batch.frame.columns)
        return replace(batch, frame=pl.DataFrame([batch.cells(name) for name in names]))

    def _in_order(self, names: Sequence[str]) -> tuple[str, ...]:
        return tuple(sorted(names, key=lambda name: self.original.positions.get(name, math.inf)))

    def output_schema(self, schema: Schema) -> Schema:
        if schema.sparse:
            return self.original
        others = [name for name in schema.names if name not in self.selection.columns]
        return replace(schema, names=self._in_order([*others, *map(str, self.outputs)]))

    def row_function(self, schema: Schema) -> RowFunction | None:
        return None

    def surveyed(self, schema: Schema) -> tuple[list[str], list[str]]:
        return self.pca.surveyed(self.original)[1], list(map(self.original.title, self.outputs))


class PCA(ColumnsTransform):
    """Replace columns by their k principal components, which follow the unselected columns."""

    k: int = Field(ge=1, description="The number of components.")
    center: bool = Field(default=True, description="Off, project uncentred rows, as Spark ML does.")
    whiten: bool = Field(default=False, description="Scale each component to variance 1.")

    def select(self, schema: Schema) -> Selection:
        return self.whole_rows(schema)

    def learn(self, selection: Selection, table: Table[Any]) -> PCAModel:
        schema = table.schema
        frame = _sparse_frame(table) if selection.sparse else _dense_frame(table, selection)
        width, most = len(frame.active), min(len(frame.active), frame.rows - 1)
        if self.k > most:
            raise InputError(
                f"k is {self.k}, but {frame.rows:,} rows with values in {width:,} columns "
                f"have at most {max(most, 0):,} components."
            )
        if width <= WIDEST_COVARIANCE[schema.kind]:
            sums = frame.table.parts.reduce("fit", partial(_covariance, frame.origin, frame.unit))
            mean, total = sums.mean, np.trace(sums.scatter)
            scatters, components = top_eigenpairs(sums.scatter, self.k)
        else:
            mean, total, scatters, components = _by_passes(frame, self.k, table.context.seed)
        if self.whiten and scatters[-1] <= 1e-14 * scatters[0]:
            raise InputError(f"Component {self.k} has no variance to whiten by. Lower k.")
        to_variance = frame.unit / (frame.rows - 1) * frame.unit
        return PCAModel(
            selection,
            components=_signed(components),
            explained_variance=np.maximum(scatters, 0) * to_variance,
            total_variance=float(total * to_variance),
            mean=frame.origin + mean * frame.unit,
            center=self.center,
            whiten=self.whiten,
            active=frame.active,
            results=self._results(selection, schema),
            span=(schema.base, schema.width),
        )

    def _results(self, selection: Selection, schema: Schema) -> tuple[Column, ...]:
        if schema.sparse:
            selected = sum(schema.base <= int(c) < schema.width for c in selection.columns)
            first = schema.base if selection.everything else schema.width - selected
            return tuple(range(first, first + self.k))
        taken, prefix = set(schema.names) - set(selection.columns), "pc"
        while any(f"{prefix}{n + 1}" in taken for n in range(self.k)):
            prefix = f"{prefix}_"
        return tuple(f"{prefix}{n + 1}" for n in range(self.k))


@dataclass(frozen=True)
class Frame:
    """The data as matrices with a row for each data row, and how to bring them near 0 and 1."""

    table: Table[Any]
    rows: int
    active: Array
    origin: Array
    unit: float


def _dense_frame(table: Table[Numbers], selection: Selection) -> Frame:
    extremes = extremes_of(table, selection)
    unit = float(extremes.unit[extremes.magnitude.argmax()])
    rows, active = int(extremes.count[0]), np.arange(len(selection.columns))
    return Frame(matrices(table).map(np.transpose), rows, active, extremes.low, unit)


def _sparse_frame(table: Table[Entries]) -> Frame:
    rows, active = table.parts.reduce(
        "read",
        lambda entries: (len(entries.batch), np.unique(entries.columns)),
        lambda a, b: (a[0] + b[0], np.union1d(a[1], b[1])),
    )
    matrix = table.map(lambda entries: _rows(entries, active))
    return Frame(matrix, rows, active, np.zeros(len(active)), 1.0)


def _covariance(origin: Array, unit: float, rows: Any) -> Covariance:
    if isinstance(rows, np.ndarray):
        return Covariance.of((rows.T - origin[:, None]) / unit)
    step = FILLED_AT_ONCE // rows.shape[1]
    chunks = (rows[at : at + step].toarray().T for at in range(step, rows.shape[0], step))
    return sum(map(Covariance.of, chunks), Covariance.of(rows[:step].toarray().T))


def _by_passes(frame: Frame, k: int, seed: int) -> tuple[Array, float, Array, Array]:
    """The mean, total scatter, eigenvalues and components, with no d × d matrix."""
    origin, unit, rows = frame.origin, frame.unit, frame.rows
    parts = frame.table.parts.map(lambda x: (x - origin) / unit if origin.any() else x / unit)
    sums, squares = parts.reduce("fit", lambda x: np.array([x.sum(axis=0), (x * x).sum(axis=0)]))
    mean = sums / rows

    def multiply(block: Array) -> Array:
        columns, shift = np.ascontiguousarray(block.T), block @ mean
        product = parts.reduce("fit", lambda x: x.T @ (x @ columns - shift), _add_in_place)
        return np.asarray(product.T)  # The centred scores sum to 0, so x.T needs no centring.

    return mean, float((squares - sums * mean).sum()), *block_krylov(multiply, len(mean), k, seed)


def _add_in_place(first: Array, second: Array) -> Array:
    return np.asarray(np.add(first, second, out=first))


def _signed(components: Array) -> Array:
    """Make the first of each component's largest loadings positive."""
    sizes = abs(components)
    leading = (sizes >= sizes.max(axis=1, keepdims=True) - 1e-9).argmax(axis=1)
    signs = np.sign(components[np.arange(len(components)), leading])
    return np.ascontiguousarray(components * signs[:, None])
